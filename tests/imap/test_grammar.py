from hypothesis import example, given
from hypothesis import strategies as st

from mailhold.imap import arguments, responses
from mailhold.imap.reader import Reader

FRAGMENTS = [
    *(b"* 1 FETCH (", b"* LIST ", b"* STATUS ", b"* SEARCH ", b"* OK [", b"UID 1 ", b"UIDNEXT "),
    *(b"BODY[] ", b"INTERNALDATE ", b"FLAGS ", b"NIL ", b"{2}\r\n", b"9" * 5000, b"&", b"\xff"),
    *(b"(", b")", b"]", b'"', b"\\", b" ", b"\r\n", b'"01-Jan-0001 00:00:00 +2300"'),
]


@given(st.lists(st.binary(min_size=1), max_size=4), st.integers(1, 40))
def test_any_content_survives_any_packet_size(raws, size):
    mails = dict(enumerate(raws, 1))
    stream = b"".join(
        b"* 1 FETCH (BODY[] {%d}\r\n%b UID %d)\r\n" % (len(raw), raw, uid)
        for uid, raw in mails.items()
    )
    reader = Reader()
    read = [r for at in range(0, len(stream), size) for r in reader.feed(stream[at : at + size])]
    assert {uid: responses.content(i) for uid, i in responses.fetched(read).items()} == mails
    assert not reader.has_leftover


@example([b"* OK [UID\xffX 3]"])
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30))
def test_nonsense_is_passed_over(fragments):
    read = list(Reader().feed(b"".join(fragments) + b"\r\n"))
    for uid, items in responses.fetched(read).items():
        entry = responses.entry(uid, items)
        assert entry is None or entry.received_at.tzinfo
    assert all(isinstance(folder.name, str) for folder, _ in responses.listed(read))
    assert all(uid > 0 for uid in responses.searched(read))
    assert responses.examined_counts(read)[2] >= 0
    assert responses.status_counts(read)[2] >= 0


@given(st.sets(st.integers(1, 60)), st.integers(1, 20))
def test_uid_sets_name_exactly_the_uids(uids, most):
    named = []
    for uid_set in arguments.uid_sets(uids, most):
        spans = [span.split(":") for span in uid_set.split(",")]
        batch = [uid for span in spans for uid in range(int(span[0]), int(span[-1]) + 1)]
        assert len(batch) <= most
        named += batch
    assert named == sorted(uids)


def test_scattered_uids_keep_command_lines_short():
    uids = [uid for uid in range(4_000_000_000, 4_000_020_000) if uid % 3]
    assert max(map(len, arguments.uid_sets(uids, 5000))) < 8000
