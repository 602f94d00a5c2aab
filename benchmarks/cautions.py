"""What the warnings add to a draft, beside composing it: `python -m benchmarks.cautions`."""

import random
import statistics
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

from benchmarks.mailgen import OWNER, generate
from mailhold import clock
from mailhold.config import Settings, load_settings
from mailhold.message.compose import Letter, compose
from mailhold.message.incoming import RawMail, read_mail
from mailhold.message.model import File
from mailhold.outbound.warnings import warnings_for
from mailhold.store import Store, messages
from mailhold.store.messages import StoredMail

MAILS = 20_000
LARGE = 18_000_000
CONFIG = f"""
platforms:
  email:
    suppress_outbound: true
    accounts:
      - {{name: main, address: {OWNER}, password: not-in-use, imap: {{host: imap.example.test}}}}
"""
REPLY = (
    "Hello,\n\nThanks for your note about the delivery. The parcel left our warehouse on Monday "
    "and should be with you by Thursday. If it is not, we will send a replacement at no cost to "
    "you. Please let me know if you have any other questions.\n\nBest regards,\nAnn"
)


def fill(store: Store, count: int) -> list[StoredMail]:
    """Returns some of the conversations' received mail."""
    mails, refs = generate(count), []
    while batch := list(islice(mails, 500)):
        for folder in ("INBOX", "Sent"):
            read = [(m, read_mail(RawMail(m.raw, m.date))) for m in batch if m.folder == folder]
            added = [mail for _, mail in read]
            store.write_now(messages.add, "main", added, sent=folder == "Sent", on_server=True)
            if folder == "INBOX":
                talk = (mail for made, mail in read if made.kind == "conversation")
                refs += (messages.ref_of("main", mail.identity) for mail in talk)
    chosen = random.Random(1).sample(refs, min(300, len(refs)))
    return list(store.read_now(messages.by_refs, chosen).values())


def measure(
    name: str, settings: Settings, store: Store, letter: Letter, parents: list[StoredMail | None]
) -> None:
    composing, judging, identities = [], [], settings.account().identities
    for parent in parents:
        start = time.thread_time()
        mail = compose(letter, identities, parent=parent and parent.message, now=clock.now())
        middle = time.thread_time()
        store.read_now(
            warnings_for, settings, mail, account="main", parent=parent, is_forward=False
        )
        composing.append(middle - start)
        judging.append(time.thread_time() - middle)
    ms = [1000 * statistics.median(times) for times in (composing, judging)]
    print(f"{name:32} composing {ms[0]:8.2f} ms   warnings {ms[1]:8.2f} ms", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(CONFIG)
        settings = load_settings(Path(folder))
        store = Store(settings.store_path)
        new = partial(Letter, to="pat@customer.test", subject="Delivery")
        measure("new mail, empty store", settings, store, new(body=REPLY), [None] * 300)
        parents = fill(store, MAILS)
        measure(f"reply, {MAILS:,} mails", settings, store, Letter(body=REPLY), [*parents])
        words = random.Random(1).choices(" ".join(p.message.text for p in parents).split(), k=80)
        fresh = Letter(body=" ".join(words))
        measure("reply in the mailbox's words", settings, store, fresh, [*parents])
        copied = Letter(body=parents[0].message.text[:2000])
        measure("reply that copies a mail", settings, store, copied, [*parents[1:50]])
        for name, unit in {"prose": REPLY, "digits": "4111 ", "cues": "password: [sk-"}.items():
            text = unit * (LARGE // len(unit))
            measure(f"18 MB of {name}", settings, store, new(body=text), [None])
        photo = File("photo.jpg", random.Random(1).randbytes(LARGE))
        measure("18 MB attachment", settings, store, new(files=[photo]), [None])
        store.close()


if __name__ == "__main__":
    main()
