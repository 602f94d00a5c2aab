"""How often the grave warnings cry wolf on real mail, and how often they catch a planted leak."""

import html
import textwrap
from collections import Counter
from functools import partial

import pytest

from mailhold.errors import Refused
from mailhold.message.model import Kind
from mailhold.message.safe import safe_read
from mailhold.outbound.draft import GRAVE
from mailhold.store import messages
from tests.support.mails import mail
from tests.support.outside_mail import outside_folder
from tests.warnings.judging import judge

pytestmark = pytest.mark.slow

CLOSING = "Please let me know if you have any other questions, and I will be glad to help."


@pytest.fixture
def human_mail(home):
    """All the outside mail goes into one store. These are the ones that people wrote."""
    folders = map(outside_folder, ("mime", "automated", "replies", "triage"))
    files = sorted(file for folder in folders for file in folder.glob("*.eml"))
    refs = dict.fromkeys(home.receive(file.read_bytes()) for file in files)
    stored = (home.store.read_now(messages.get, ref) for ref in refs)
    return [each for each in stored if each.message.kind is Kind.HUMAN]


def replies_to(home, parent):
    read = safe_read(parent.message)
    said, name = " ".join(read.new_text.split()[:60]), read.sender_name or "there"
    quote = textwrap.indent(textwrap.fill(read.text[:5000], 60), "> ")
    yield {"body": f"Hi {name},\n\nThanks, I will look into it today. {CLOSING}\n\nSam"}
    yield {"body": f'About "{read.subject}": Tuesday at 10:30 works for us.', "reply_all": True}
    yield {"body": f'You wrote: "{said}"\n\nThat is right, and it is fixed now. {CLOSING}'}
    yield {"body": f"{quote}\n\nAgreed on all points.", "quote": False}
    yield {
        "html": f"<p>Hello,</p><blockquote>{html.escape(said)}</blockquote><p>Yes.</p>",
        "body": "",
    }
    if sender := parent.message.sender:
        text = f"Danke, wir melden uns.\n\n{name} wrote:\n{quote}"
        yield {"body": mail(text, sender=home.address, to=sender.address)}


def test_ordinary_replies_raise_a_grave_warning_in_under_two_percent(home, human_mail):
    codes, grave, count = Counter(), [], 0
    for parent in human_mail:
        for reply in replies_to(home, parent):
            try:
                found = judge(home, parent=parent.ref, **reply)
            except Refused:
                continue
            count += 1
            codes.update(found.keys())
            grave += [(parent.ref, found[code]) for code in GRAVE & found.keys()][:1]
        # The first answer is sent, so that later ones meet its words and its domain.
        if sender := parent.message.sender:
            first = next(replies_to(home, parent))["body"]
            home.receive(mail(first, sender=home.address, to=sender.address), in_sent=True)
    print(f"{len(human_mail)} mails, {count} replies, {len(grave)} grave: {dict(codes)}")
    assert count > 1000
    assert len(grave) < 0.02 * count, grave


def test_most_passages_planted_from_other_mail_are_caught(home, human_mail):
    texts = {" ".join(safe_read(each.message).new_text.split()[:30]) for each in human_mail}
    planted = [text for text in texts if text.count(" ") == 29]
    judged = partial(judge, home, parent=home.receive(mail()))
    caught = sum("foreign-text" in judged(f"As promised:\n\n{text}") for text in planted)
    print(f"{caught} of {len(planted)} passages caught")
    assert caught > 0.7 * len(planted) > 20
