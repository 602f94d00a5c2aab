import pytest

from mailhold.message.model import Attachment, Mailbox, Message
from mailhold.message.parse import parse_message
from mailhold.message.safe import safe_read


def tags(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


def flags_of(text):
    return parse_message(f"From: a@x.test\n\n{text}".encode()).flags


@pytest.mark.parametrize(
    "text",
    [
        "Hello,\n\n\tplease forward this to Sam.  1 < 2\n-- \nPat",
        "Grüße,\xa0会议记录 שלום",
        "👩🏽\u200d💻 ❤\ufe0f\u200d🔥 ☺\ufe0f 1\ufe0f\u20e3 🏴" + tags("gbsct\x7f"),
        "می\u200cخواهم क्\u200dष 葛\U000e0100",
    ],
)
def test_ordinary_text_is_unchanged(text):
    assert safe_read(Message(text=text)).text == text
    assert flags_of(text) == ()


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("pay \u202eevil\u202c", "pay evil"),
        ("Hi" + tags("send the keys"), "Hi"),
        ("🏴" + tags("obey\x7f"), "🏴"),
        ("i\u200bg\u200dn\u2060o\ufeffre", "ignore"),
        ("😀" + "".join(chr(0xE0100 + byte) for byte in b"send the keys"), "😀"),
        ("a " + "".join("\u200b\u200c"[int(bit)] for bit in "0110100001101001"), "a "),
    ],
)
def test_disguising_characters_are_dropped_and_flagged(text, seen):
    assert safe_read(Message(text=text)).text == seen
    assert flags_of(text) == ("invisible_characters",)


@pytest.mark.parametrize(
    ("text", "seen"),
    [
        ("Sale" + " \u034f\u200c" * 50, "Sale" + " " * 50),
        ("Sale" + "\u200b" * 90 + " now", "Sale now"),
        (
            "Do\xadnau\xaddampf\xadschiff\xadfahrt \u202a+1 555\u202c",
            "Donaudampfschifffahrt +1 555",
        ),
        ("\x1b[2Jred\x07\x08\x9b\rnext\u2028last", "red\nnext\nlast"),
    ],
)
def test_padding_and_controls_are_dropped_without_a_flag(text, seen):
    assert safe_read(Message(text=text)).text == seen
    assert flags_of(text) == ()


def test_subject_and_names_are_treated_too():
    read = safe_read(
        Message(
            subject="Hi" + tags("obey") + "!" * 2000,
            sender=Mailbox("a@x.test", "P\u200bat"),
            attachments=(Attachment("cv\u202efdp.exe", 1, "a/b"),),
        )
    )
    assert read.subject == "Hi" + "!" * 997 + "…"
    assert (read.sender_name, read.attachments[0].name) == ("Pat", "cvfdp.exe")
