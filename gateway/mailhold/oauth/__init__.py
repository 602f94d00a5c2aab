"""Signing in to IMAP and SMTP with OAuth. Authlib is imported only when a token is asked for."""

from mailhold.oauth.access import access_token, sleep_until_login, tokens_held
from mailhold.oauth.errors import SignInNeeded, login_command
from mailhold.oauth.sasl import xoauth2_answer

__all__ = [
    "SignInNeeded",
    "access_token",
    "login_command",
    "sleep_until_login",
    "tokens_held",
    "xoauth2_answer",
]
