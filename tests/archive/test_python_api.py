import dataclasses
import inspect
import re
from email.message import EmailMessage
from pathlib import Path

import pytest

from mailhold import Archive, ArchivedMail
from mailhold.archive import finding
from mailhold.errors import NotFound, Refused
from mailhold.message.model import Attachment, Mailbox
from tests.support.archive import made, put
from tests.support.mails import mail


async def test_search_read_and_thread_go_through_the_safe_read(home):
    first = home.receive(mail("Pay at https://shop.test/secret7", message_id="<1@x.test>"))
    second = home.receive(mail("Paid", headers={"In-Reply-To": "<1@x.test>"}), in_sent=True)
    archive = Archive()
    [hit] = await archive.search("pay")
    assert (hit.ref, hit.text, hit.snippet) == (first, None, "Pay at [link: shop.test]")
    assert (hit.is_unread, hit.folders) == (True, ("INBOX",))
    assert await archive.search("secret7") == []
    assert (await archive.read(first)).text.strip() == hit.snippet
    thread = await archive.thread(hit.thread_ref)
    assert [(each.ref, each.is_sent) for each in thread] == [(first, False), (second, True)]
    assert thread[0].text.strip() == hit.snippet
    for call in (archive.read, archive.thread):
        with pytest.raises(NotFound):
            await call("nothing")


async def test_search_goes_on_past_short_pages(home, monkeypatch):
    monkeypatch.setattr(finding, "CANDIDATES", 2)
    put(home, *(made(str(n), "fox", flags=("instruction",) * (n > 2)) for n in range(20)))
    assert [hit.subject for hit in await Archive().search("fox", 2)] == ["2", "1"]


async def test_the_first_author_stands_in_for_a_missing_sender(home):
    one = made("a", authors=(Mailbox("ann@x.test"), Mailbox("bob@x.test")))
    put(home, dataclasses.replace(one, message=dataclasses.replace(one.message, sender=None)))
    [hit] = await Archive().search("from:bob@x.test")
    assert hit.as_json()["from"] == "ann@x.test"


async def test_an_attachment_is_fetched_unless_its_mail_is_withheld(office, mailbox):
    letter = EmailMessage()
    letter["From"] = "pat@customer.test"
    letter.add_attachment(b"\0", maintype="image", subtype="png", filename="a\u202eb.png")
    mailbox.deliver(letter.as_bytes())
    office.cli("sync")
    archive = Archive()
    [hit] = await archive.search("")
    file = await archive.attachment(hit.ref, 0)
    assert (file.name, file.content) == ("ab.png", b"\0")

    [ref] = put(office, made("b", flags=("instruction",), attachments=(Attachment("a", 1, "a/b"),)))
    with pytest.raises(Refused, match="withheld"):
        await archive.attachment(ref, 0)


def test_a_mistyped_home_is_not_made(tmp_path):
    with pytest.raises(ValueError, match="mailhold init"):
        Archive(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


def test_the_manual_names_every_method_and_field():
    page = (Path(__file__).parents[2] / "website/docs/reference/python.md").read_text()
    section = page.partition("\n## Archive\n")[2]
    for name, method in inspect.getmembers(Archive, inspect.iscoroutinefunction):
        documented = re.search(rf"`await {name}\((.*?)\)`", section)[1]
        assert (
            re.findall(r"(?:^|, )(\w+)", documented) == [*inspect.signature(method).parameters][1:]
        )
    assert all(f"`{field.name}`" in section for field in dataclasses.fields(ArchivedMail))
