"""XOAUTH2, the form in which IMAP and SMTP servers take a token."""

from base64 import b64encode


def xoauth2_answer(user: str, token: str) -> str:
    return b64encode(f"user={user}\1auth=Bearer {token}\1\1".encode()).decode()
