"""Mail as other programs export it."""

import mailbox
import re
import tempfile
from pathlib import Path

from mailhold.store import messages
from tests.cli.conftest import cli

__all__ = ["MBOXES", "SEPARATOR", "cli", "lf", "mboxrd", "stored", "takeout"]

SEPARATOR = b"From pat@customer.test Mon Jan  1 10:00:00 2024"


def lf(raw):
    return raw.replace(b"\r\n", b"\n")


def mboxrd(raws, ends=b"\n", top=SEPARATOR):
    escaped = (re.sub(rb"(?m)^>*From ", rb">\g<0>", lf(raw)) for raw in raws)
    return b"".join(b"%b\n%b\n" % (top, raw) for raw in escaped).replace(b"\n", ends)


def takeout(raws, ends=b"\r\n", labels="Inbox"):
    top = b"From 17@xxx Mon Jan 01 11:00:00 +0100 2024\nX-GM-THRID: 17\nX-Gmail-Labels: "
    return mboxrd(raws, ends, top + labels.encode())


def _thunderbird(separator):
    top = separator + b"\nX-Mozilla-Status: 0001\nX-Mozilla-Status2: 00000000\nX-Mozilla-Keys:  "
    return lambda raws, ends: mboxrd(raws, ends, top)


def _unescaped(raws, ends):
    return b"".join(b"%b\n%b\n" % (SEPARATOR, lf(raw)) for raw in raws).replace(b"\n", ends)


def _mutt(raws, ends):
    entries = []
    for raw in raws:
        header, _, body = lf(raw).partition(b"\n\n")
        added = b"Status: RO\nContent-Length: %d\nLines: 1" % len(body.replace(b"\n", ends))
        entries.append(b"%b\n%b\n\n%b" % (header, added, body))
    return _unescaped(entries, ends)


def _python(raws, ends):
    with tempfile.TemporaryDirectory() as folder:
        box = mailbox.mbox(Path(folder, "box"))
        for raw in raws:
            box.add(lf(raw))
        box.close()
        return Path(folder, "box").read_bytes().replace(b"\n", ends)


MBOXES = {
    "mboxrd": mboxrd,
    "takeout": takeout,
    "thunderbird": _thunderbird(b"From - Mon Jan 01 10:00:00 2024"),
    "thunderbird-undated": _thunderbird(b"From "),
    "unescaped": _unescaped,
    "mutt": _mutt,
    "python": _python,
}


def stored(home):
    """All mail in the store, by subject."""
    store = home.store
    refs = [ref for (ref,) in home.tamper("SELECT ref FROM messages")]
    found = store.read_now(messages.by_refs, refs).values()
    assert len({each.message.subject for each in found}) == len(refs)
    return {each.message.subject: each for each in found}
