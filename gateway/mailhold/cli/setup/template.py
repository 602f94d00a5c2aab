"""The config.yaml that `init` writes."""

from collections.abc import Mapping
from typing import Any

import yaml

PASSWORD_FILE = "secrets/default"

_CONFIG = """\
# mailhold's settings. Variables in the environment, and in a .env file here, win over them.
# `mailhold config show` prints what is in force, and `mailhold doctor` tests it.

platforms:
  email:
    # The switch. While it is true, the agent's mail is held for a person.
    # It is the one key that no variable can override: if any source says on, it is on.
    suppress_outbound: true

    # What becomes of an approved mail:
    #   smtp    mailhold sends it
    #   drafts  it is put in the Drafts folder, for you to send
    #   none    nothing can be approved, and no SMTP connection is ever made
    release: {release}

    # Whose mail the agent is handed: ['ann@example.com', '@example.com'], or ['*'] for anyone.
    # A list needs authserv_id, the server that vouches for senders. `mailhold doctor` suggests it.
{email}

{account}

# To approve in a chat, run `mailhold init --chat telegram`, or slack, discord or matrix.
approvals:
  # How long an approved mail waits, so that you can undo the approval.
  undo_seconds: 10
  # How long a draft waits for a decision.
  expire_hours: 72
  # The review page. `mailhold open` gives a login link.
  web:
    host: 127.0.0.1
    port: 8760

# With no agent of your own, a language model can draft the replies. Name one on any
# OpenAI-compatible server, remove the # signs, and run `mailhold doctor`.
# models:
#   - base_url: http://127.0.0.1:11434/v1
#     name: qwen3
# responder: {{}}
"""
_NO_ACCOUNT = f"""\
    # Fill in your account, remove the # signs, and put the password in {PASSWORD_FILE}.
    # accounts:
    #   - name: default
    #     address: you@example.com
    #     password: {{file: {PASSWORD_FILE}}}
    #     imap: {{host: imap.example.com, port: 993, security: tls}}
    #     smtp: {{host: smtp.example.com, port: 587, security: starttls}}"""


def config_text(given: Mapping[str, Any], has_secret: bool) -> str:
    email = [f"allowed_senders: {_scalar(given.get('allowed_senders', []))}"]
    email += _lines(given, "authserv_id", "trust_from_header", "ca_file", "poll_interval")
    return _CONFIG.format(
        release=given["release"],
        email="\n".join(f"    {line}" for line in email),
        account=_account(given, has_secret) if "address" in given else _NO_ACCOUNT,
    )


def _account(given: Mapping[str, Any], has_secret: bool) -> str:
    lines = _lines(given, "address", "display_name", "provider", "username")
    if client := _lines(given, "oauth.client_id"):
        client += [f"client_secret: {{file: {PASSWORD_FILE}}}"] * has_secret
        lines += ["oauth:", *(f"  {line}" for line in client)]
    else:
        lines.append(f"password: {{file: {PASSWORD_FILE}}}")
    for protocol in ("imap", "smtp"):
        keys = (f"{protocol}.{key}" for key in ("host", "port", "security"))
        if server := _lines(given, *keys):
            lines += [f"{protocol}:", *(f"  {line}" for line in server)]
    lines += ["# signature: 'The support team'", "# aliases: ['help@example.com']"]
    # Under this name, EMAIL_ variables change this account and do not add a second one.
    return "\n".join(["    accounts:", "      - name: default", *(f"        {x}" for x in lines)])


def _lines(given: Mapping[str, Any], *keys: str) -> list[str]:
    return [f"{key.rpartition('.')[2]}: {_scalar(given[key])}" for key in keys if key in given]


def _scalar(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_scalar, value))}]"
    if isinstance(value, int | float):
        return str(value).lower()
    return yaml.safe_dump(str(value), default_style="'", allow_unicode=True, width=2**30).strip()
