"""Characters that cannot be stored, that steer a terminal, or that a reader does not see."""

import re
import unicodedata

_ASCII = bytes(range(128))
_ORDINARY_ASCII = bytes(range(32, 127)) + b"\t\n"
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f]")
_OTHER_LINE_BREAKS = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_TERMINAL_SEQUENCE = re.compile(r"\x1b\[[0-9;?]{0,32}[A-Za-z]")

# Unicode's default-ignorable code points, other format marks, and symbols that are drawn blank.
_INVISIBLE = (
    "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffc\U00013430-\U0001343f"
    "\U0001bca0-\U0001bca3\U0001d159\U0001d173-\U0001d17a\U000e0000-\U000e0fff"
)
INVISIBLE_RUN = re.compile(f"[{_INVISIBLE}][{_INVISIBLE}]*")
_JOINERS = ("\u200c", "\u200d", "\ufe0f\u200d")
_EMOJI_SELECTORS = ("\ufe0e", "\ufe0f")
_BLACK_FLAG = "\U0001f3f4"
# The only tag sequences that are drawn: the flags of England, Scotland and Wales.
_FLAG_TAGS = {
    "".join(chr(0xE0000 + ord(letter)) for letter in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
}
_OVERRIDE_OR_TAG = re.compile("[\u202e\U000e0000-\U000e007f]")
_TAGS = re.compile("[\U000e0020-\U000e007e]+")
_TAG_LETTERS = {0xE0000 + code: code for code in range(0x20, 0x7F)}
_VIRAMA_CLASS = 9
_DIRECTION_MARKS = "\u061c\u200e\u200f\u202a\u202b\u202c\u202d\u2066\u2067\u2068\u2069"


def storable(text: str) -> str:
    """Without NUL and lone surrogates, which databases and JSON refuse."""
    if text.isascii():
        return text.replace("\x00", "")
    if "\x00" not in text:
        try:
            text.encode("utf-16-le")
        except UnicodeEncodeError:
            pass
        else:
            return text
    return _UNSTORABLE.sub(lambda found: "" if found[0] == "\x00" else "\ufffd", text)


def one_line(text: str) -> str:
    """Storable, with no control character, and each run of white space as one space."""
    if not text.isprintable():
        text = _CONTROLS.sub("", " ".join(storable(text).split()))
    return " ".join(text.split())


def is_plain(text: str) -> bool:
    """Whether each character is seen where it stands: no break, control or invisible one."""
    return text.isprintable() and (text.isascii() or not INVISIBLE_RUN.search(text))


def seen_characters(text: str) -> str:
    """Only what a reader sees, with the joiners and selectors that scripts and emoji need."""
    unusual = text.encode(errors="surrogatepass").translate(None, _ORDINARY_ASCII)
    if is_plain(unusual.decode(errors="surrogatepass")):
        return text
    text = _OTHER_LINE_BREAKS.sub("\n", storable(text))
    text = _CONTROLS.sub("", _TERMINAL_SEQUENCE.sub("", text))
    return INVISIBLE_RUN.sub(lambda run: run[0] if _is_needed(run) else "", text)


def hides_characters(text: str) -> bool:
    """Whether invisible characters disguise or carry something, beyond padding and typography."""
    if not INVISIBLE_RUN.search(beyond_ascii(text)):
        return False
    split_words = 0
    for run in INVISIBLE_RUN.finditer(text):
        if _is_needed(run):
            continue
        if _OVERRIDE_OR_TAG.search(run[0]) or _carries_data(run[0]):
            return True
        before, after = _neighbours(run)
        inside_word = (before + after).isascii() and before.isalpha() and after.isalpha()
        if inside_word and run[0].strip("\xad" + _DIRECTION_MARKS):
            split_words += 1
            if split_words == 4 or len(run[0]) >= 4:
                return True
    return False


def smuggled_text(text: str) -> str:
    """What the tag characters in a text spell, unseen."""
    return "".join(_TAGS.findall(text)).translate(_TAG_LETTERS)


def beyond_ascii(text: str) -> str:
    """The rest of a text, which is mostly short and so is quick to search."""
    return "" if text.isascii() else text.encode(errors="ignore").translate(None, _ASCII).decode()


def is_invisible(character: str) -> bool:
    return bool(INVISIBLE_RUN.match(character))


def is_part_of_writing(run: re.Match[str]) -> bool:
    """Whether a run of invisible characters is one that an emoji or a script cannot do without."""
    found = run[0]
    before, after = _neighbours(run)
    if found in _FLAG_TAGS:
        return before == _BLACK_FLAG
    if found in _EMOJI_SELECTORS:
        return (after == "\u20e3" and before in "0123456789#*") or _is_picture(before)
    if found in _JOINERS:
        if _is_picture(before) and _is_picture(after):
            return found != "\u200c"
        # After a virama a joiner may end a word, as in Malayalam's older spelling.
        joins = _is_shaped(after) or unicodedata.combining(before) == _VIRAMA_CLASS
        return len(found) == 1 and _is_shaped(before) and joins
    if found == "\u2800":
        return "\u2801" <= before <= "\u28ff"
    return len(found) == 1 and "\u180b" <= found <= "\u180f" and "\u1820" <= before <= "\u18aa"


def _carries_data(run: str) -> bool:
    """Padding repeats a short unit. A long run that does not is spelling something."""
    if len(run) < 8 or not run.strip(_DIRECTION_MARKS):
        return False
    return not any(run[unit:] == run[:-unit] for unit in range(1, 5))


def _neighbours(run: re.Match[str]) -> tuple[str, str]:
    text, (start, end) = run.string, run.span()
    return text[start - 1] if start else " ", text[end : end + 1] or " "


def _is_needed(run: re.Match[str]) -> bool:
    found = run[0]
    # Japanese names pick a form of their characters so.
    picks_glyph = "\ufe00" <= found <= "\ufe02" or "\U000e0100" <= found <= "\U000e011f"
    if picks_glyph and len(found) == 1:
        return unicodedata.name(_neighbours(run)[0], "").startswith("CJK")
    return is_part_of_writing(run)


def _is_picture(character: str) -> bool:
    # Emoji newer than this Python's tables have no category yet.
    return not character.isascii() and (
        unicodedata.category(character) == "So"
        or character in "‼⁉ℹ〰〽↔⤴⤵◻◼◽◾"
        or "\U0001f000" <= character <= "\U0001faff"
    )


def _is_shaped(character: str) -> bool:
    """Whether it is of a script, from Arabic to Mongolian, whose shapes depend on joiners."""
    return "\u0620" <= character <= "\u18af" and unicodedata.category(character)[0] in "LMN"
