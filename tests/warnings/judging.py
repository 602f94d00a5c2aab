"""Asks for a draft's warnings without storing the draft."""

from mailhold import clock
from mailhold.message.compose import Letter, compose
from mailhold.message.readymade import freeze_mime
from mailhold.outbound.warnings import warnings_for
from mailhold.store import messages

PAT = "pat@customer.test"
# In pieces, so that no scanner takes this file for a leak.
AWS_KEY = "AKIA" + "J4QX7RM2ZP5WT3NB"


def judge(home, body="Thanks, we will look.", parent=None, **letter):
    """The warnings by code. `body` may be ready-made MIME, and `parent` is a ref."""
    account, now = home.settings.account(), clock.now()
    stored = home.store.read_now(messages.get, parent) if parent else None
    if isinstance(body, bytes):
        frozen = freeze_mime(body, account.identities, now=now)
    else:
        written = Letter(body=body, **({} if parent else {"to": PAT, "subject": "Hello"}) | letter)
        frozen = compose(written, account.identities, parent=stored and stored.message, now=now)
    found = home.store.read_now(
        warnings_for,
        home.settings,
        frozen,
        account=account.name,
        parent=stored,
        is_forward=letter.get("forwards", False),
    )
    return {warning.code: warning for warning in found}


def misjudged(code, judged, *, risky=(), harmless=()):
    """The risky cases that `judged` does not give that warning, and the harmless that it does."""
    return [case for case in risky if code not in judged(case)] + [
        case for case in harmless if code in judged(case)
    ]
