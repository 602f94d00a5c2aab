"""Fuzzes our own parsers. Not part of CI; what it finds becomes a test.

    pip install atheris && python fuzz/fuzz.py TARGET -max_total_time=20 [CORPUS_FOLDER]

TARGET is addresses, quotes, message, imap or query.
"""

import json
import sys
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime

import atheris

with atheris.instrument_imports(include=["mailhold"]):
    from mailhold.archive.query import parse_query
    from mailhold.errors import Refused
    from mailhold.imap import responses
    from mailhold.imap.reader import Reader
    from mailhold.message import parse
    from mailhold.message.addresses import checked_addresses, read_author, read_mailboxes
    from mailhold.message.characters import is_plain
    from mailhold.message.identity import identity_of
    from mailhold.message.model import Message
    from mailhold.message.quotes import new_text


def addresses(data):
    text = data.decode(errors="replace")
    found = read_mailboxes([text])
    assert all("@" in box.address and is_plain(box.address) for box in found)
    if author := read_author([text]):
        assert [box.address.lower() for box in found] == [author.address.lower()]
    try:
        checked = checked_addresses(text)
    except Refused:
        return
    assert checked_addresses(checked) == checked


def quotes(data):
    text = "Yes, it is.\n" + data.decode(errors="replace")
    for subject in ("Re: Plan", "Fwd: Plan", "Plan"):
        found = new_text(Message(subject=subject, text=text))
        assert found.startswith("Yes, it is.")
        assert all(line in text for line in found.split("\n"))


def message(data):
    identity_of(data)
    # Not parse_message, which turns any exception into a problem.
    found = parse._parse(data, None)
    json.dumps(asdict(found), ensure_ascii=False, default=str).encode()
    assert "\x00" not in found.text + found.subject
    for index, listed in enumerate(found.attachments):
        assert len(parse.attachment_of(data, index).content) == listed.size


def imap(data):
    whole, reader, half = list(Reader().feed(data)), Reader(), len(data) // 2
    assert [*reader.feed(data[:half]), *reader.feed(data[half:])] == whole
    responses.capabilities(whole)
    responses.examined_counts(whole)
    responses.status_counts(whole)
    responses.searched(whole)
    for folder, _ in responses.listed(whole):
        folder.name.encode()
    for uid, items in responses.fetched(whole).items():
        responses.entry(uid, items)
        responses.flags(items)
        responses.content(items)


def query(data):
    with suppress(Refused):
        parse_query(data.decode(errors="replace"), datetime(2026, 1, 31, tzinfo=UTC), ["a@x.test"])


if __name__ == "__main__":
    targets = {each.__name__: each for each in (addresses, quotes, message, imap, query)}
    if len(sys.argv) < 2 or sys.argv[1] not in targets:
        sys.exit(__doc__)
    target = targets[sys.argv.pop(1)]
    atheris.Setup(sys.argv, target)
    atheris.Fuzz()
