"""Mail that has waited long enough to be open, and obligations judged from it."""

from datetime import timedelta
from email.utils import format_datetime

from mailhold import clock
from mailhold.followups import obligations
from mailhold.store import folders
from mailhold.store.tables import accounts
from tests.support.mails import mail


def synced(home, account=None):
    name, now = home.settings.account(account).name, clock.now()
    row = {"name": name, "address": "", "login": "", "baseline_at": now, "synced_at": now}
    home.store.write_now(lambda tx: tx.execute(accounts.insert(), row))
    sent = folders.Folder(name, "Sent", folders.Role.SENT, uidvalidity=1)
    home.store.write_now(folders.restart, sent, None)


def earlier(home, body="Can you confirm?", *, days=5, ours=False, account=None, **fields):
    """Stores a mail from that many days ago, and returns its ref."""
    at, own = clock.now() - timedelta(days=days), home.settings.account(account).address
    parties = {"sender": own, "to": "pat@customer.test"} if ours else {"to": own}
    headers = {"Date": format_datetime(at), **fields.pop("headers", {})}
    raw = mail(body, **parties | fields, headers=headers)
    return home.receive(raw, in_sent=ours, account=account, received_at=at)


def envelope(taken, titles):
    """Makes an obligation of each ref in `titles`, in that order, and skips the rest."""
    decisions = [
        {
            "source_id": ref,
            "decision": "CREATE",
            "rank": rank,
            "intent_gated": False,
            "title": title,
        }
        for rank, (ref, title) in enumerate(titles.items(), 1)
    ]
    rest = [item["source_id"] for item in taken["slice"] if item["source_id"] not in titles]
    decisions += [{"source_id": ref, "decision": "SKIP"} for ref in rest]
    return {"version": 1, "pass": "intake", "decisions": decisions}


async def judge(home, titles):
    owner = (home.settings, home.store, obligations.OWNER)
    await obligations.apply_envelope(*owner, envelope(await obligations.take_slice(*owner), titles))
