"""Imported mail beside synced mail, arrivals and drafts."""

import asyncio

import pytest

from mailhold.store import drafts
from tests.support.exports import MBOXES, SEPARATOR, cli, mboxrd, stored
from tests.support.mails import mail

__all__ = ["cli"]

BODY = "Hello.\n\nFrom here on, it is free.\n\n"


def arrivals(home):
    query = "SELECT subject FROM events JOIN messages USING (ref) WHERE refusal IS NULL"
    return [subject for (subject,) in home.tamper(query)]


@pytest.mark.parametrize("import_first", [True, False])
def test_one_copy_in_either_order(cli, office, mailbox, tmp_path, import_first):
    office.configure(limits={"max_incoming_bytes": 2000})
    (tmp_path / "export").mkdir()
    everything = []
    for form, export in MBOXES.items():
        for ends in (b"\n", b"\r\n"):
            name = f"{form} {len(ends)}"
            raws = [
                mail(BODY, subject=name),
                mail(BODY, subject=f"{name} with no id", headers={"Message-ID": None}),
                mail(BODY * 100, subject=f"{name} oversize"),
            ]
            (tmp_path / "export" / name).write_bytes(export(raws, ends))
            everything += raws
    mailbox.deliver_all(everything)
    steps = [("import", tmp_path / "export"), ("sync", "--all")][:: 1 if import_first else -1]
    assert [cli(*step, "--json").json["new"] for step in steps] == [len(everything), 0]
    assert "limits.max_incoming_bytes" in stored(office)["mutt 1 oversize"].message.problem
    assert arrivals(office) == []


def test_what_saving_put_before_a_mail_makes_no_second_copy(cli, office, mailbox, tmp_path):
    lead_ins = [b" " * 255 + b"\r\n", b"\xef\xbb\xbf", SEPARATOR + b"\r\n"]
    raws = [lead_in + mail(subject=str(n)) for n, lead_in in enumerate(lead_ins)]
    mailbox.deliver_all(raws)
    cli("sync")
    (tmp_path / "export").mkdir()
    for number, raw in enumerate(raws):
        (tmp_path / "export" / f"{number}.eml").write_bytes(raw)
    for form in ("takeout", "thunderbird"):
        (tmp_path / "export" / form).write_bytes(MBOXES[form](raws[2:], b"\r\n"))
    result = cli("import", tmp_path / "export", "--json").json
    assert (result["new"], result["known"]) == (0, 5)


def test_imported_mail_is_not_answered_and_hides_no_arrival(cli, office, mailbox, tmp_path):
    cli("sync")
    arriving = mail(subject="Arriving")
    mailbox.deliver(arriving)
    (tmp_path / "box").write_bytes(mboxrd([arriving, mail(subject="Only in the file")]))
    cli("import", tmp_path / "box")
    assert office.tamper("SELECT * FROM events") == []
    assert cli("sync", "--json").json["new"] == 0
    assert arrivals(office) == ["Arriving"]


def test_a_file_does_not_turn_sent_mail_into_received_mail(cli, home, tmp_path):
    (tmp_path / "a.eml").write_bytes(mail(sender=home.address))
    assert cli("import", tmp_path / "a.eml", "--sent", "--json").json["new"] == 1
    cli("import", tmp_path / "a.eml")
    [each] = stored(home).values()
    assert (each.is_sent, each.is_received) == (True, False)


def test_a_file_is_no_proof_that_a_draft_was_sent(cli, home, tmp_path):
    draft = asyncio.run(home.hold())
    home.tamper("UPDATE drafts SET state = 'unknown', route = 'smtp', released_at = created_at")
    raw = home.store.read_now(drafts.raw, draft.id)
    (tmp_path / "Sent").write_bytes(mboxrd([raw]))
    assert cli("import", tmp_path / "Sent", "--json").json["new"] == 1
    assert home.tamper("SELECT state, sent_ref FROM drafts") == [("unknown", None)]
    home.receive(raw, in_sent=True)
    assert home.tamper("SELECT state FROM drafts") == [("sent",)]


def test_the_providers_copy_of_what_we_sent_is_known(cli, home, smtp, tmp_path):
    async def send():
        async with home.courier():
            draft = await home.hold()
            await home.approve(draft)
            return await home.reaches(draft, "sent")

    copy = mail("Rewritten", sender=home.address, message_id=asyncio.run(send()).message_id)
    (tmp_path / "Sent").write_bytes(mboxrd([copy]))
    assert cli("import", tmp_path / "Sent", "--json").json["known"] == 1
    assert len(stored(home)) == 1
