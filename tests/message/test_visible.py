import pytest

from mailhold.message.visible import make_visible


def tags(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


@pytest.mark.parametrize(
    "character",
    "\0\r\x1b\x7f\x85\x9b\xad\u034f\u061c\u115f\u180e\u200b\u200c\u200d\u200f\u2028\u2029\u202e"
    "\u2060\u2066\u2800\u3164\ud800\ufe00\ufe0f\ufeff\uffa0\U000e0041\U000e0100",
    ids=ascii,
)
def test_a_hidden_character_gets_a_marker(character):
    assert make_visible(f"a{character}b") == f"a⟦U+{ord(character):04X}⟧b"


@pytest.mark.parametrize(
    "text",
    [
        "Grüße,\n\t漢字 שלום e\u0301\xa0€",
        "👨\u200d👩\u200d👧 ❤\ufe0f 👩🏽\u200d⚕\ufe0f 🏳\ufe0f\u200d🌈",
        "1\ufe0f\u20e3 🙂\u200d↔\ufe0f",
        "🏴" + tags("gbsct\x7f"),
        "می\u200cخواهم",
        "क्\u200dष ശ്രീമാന്\u200d ",
    ],
)
def test_ordinary_writing_is_left_alone(text):
    assert make_visible(text) == text


@pytest.mark.parametrize(
    ("text", "markers"),
    [
        ("🏴" + tags("secret\x7f"), 7),
        ("😀\ufe0f\ufe0f\ufe01\U000e0155", 4),
        ("😀\u200d\u200d😀", 2),
        ("ی\u200c\u200d\u200cخ", 3),
        ("1\ufe0f2", 1),
    ],
)
def test_ordinary_writing_is_no_cover_for_smuggling(text, markers):
    assert make_visible(text).count("⟦") == markers


def test_one_line_marks_newlines():
    assert make_visible("a\nb", one_line=True) == "a⟦U+000A⟧b"
