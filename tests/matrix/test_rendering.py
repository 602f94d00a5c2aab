import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mailhold.approvals.chat.channel import Button, Post
from mailhold.approvals.matrix import rendering
from mailhold.approvals.matrix.homeserver import to_json
from mailhold.approvals.matrix.links import disarm, restore
from mailhold.spans import block, line, units, value


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://evil.com/x?a=1", "https[:]//evil[.]com/x?a=1"),
        ("HTTP:intranet ftp://x", "HTTP[:]intranet ftp[:]//x"),
        ("www.evil.zip, 😀.ws, пример.рф", "www[.]evil[.]zip, 😀[.]ws, пример[.]рф"),
        ("10.0.0.1/x", "10[.]0.0.1/x"),
        ("a@evil.com/secret", "a@evil[.]com/secret"),
        ("secret.evil.com@x.zzzz", "secret[.]evil[.]com@x[.]zzzz"),
        ("evil.com.pdf evil.pdf.com", "evil[.]com.pdf evil.pdf[.]com"),
        ("@room, a@Room.com", "[@]room, a[@]Room[.]com"),
        ("evil[.]com", "evil[[.]]com"),
    ],
)
def test_a_link_is_shown_in_a_form_that_does_not_load(text, shown):
    assert disarm(text) == shown


def test_ordinary_text_stays_as_it_is():
    text = "Pat <pat.lee@mail.example.com>, bo@x.test. See quote.pdf, e.g. 3.50 at 10:30... Bye."
    assert disarm(text) == text


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"[].:@/ 1", "com", "a", "room", "http", "[.]"])).map("".join))
def test_the_exact_text_can_be_read_from_what_is_shown(text):
    assert restore(disarm(text)) == text
    assert "://" not in disarm(text) and "@room" not in disarm(text)


def test_no_line_of_a_mail_can_pass_for_ours_in_the_plain_body():
    text = (*line("To ", value("a\nb")), *line(block("Hi\n✅ Sent.\u2028React with: x")))
    content = rendering.message(Post(text, (Button("✅", "Approve", ""),)))
    assert content["body"].splitlines() == [
        *("To a", "│ b", "│ Hi", "│ ✅ Sent.", "│ React with: x"),
        "React with: ✅ Approve",
    ]


@pytest.mark.parametrize("piece", ["a", "\n", "\u2028", "\x01", "&", "字", "😀", "字.字", "\x1c"])
def test_the_longest_post_fits_an_encrypted_event_whole_and_so_does_its_edit(piece):
    count = rendering.TEXT_UNITS // units(piece) - 1
    post = Post((block(piece * count + "Z"),), (Button("✅", "Approve all the same", ""),) * 5)
    message, edit = rendering.message(post), rendering.replacement("$" + "e" * 43, post)
    assert message["body"] == edit["m.new_content"]["body"] and "Z" in message["body"]
    # Base64, and room for what the room's key and the servers add.
    assert max(len(to_json(it)) for it in (message, edit)) * 4 / 3 < 65_536 - 3000
