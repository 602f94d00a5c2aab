"""Bytes to text, whether the charset's label is right, wrong or missing."""

import codecs
import encodings.aliases
import re
from functools import lru_cache

from mailhold.message.characters import beyond_ascii, storable

# Labels that Python lacks, and those whose senders in practice use a larger set.
_CODEC_FOR_LABEL = {
    "latin_1": "cp1252",
    "iso8859_1": "cp1252",
    "iso8859_9": "cp1254",
    "iso8859_11": "cp874",
    "tis_620": "cp874",
    "gb2312": "gb18030",
    "gb_2312": "gb18030",
    "gb_2312_80": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "euc_kr": "cp949",
    "ks_c_5601_1989": "cp949",
    "shift_jis": "cp932",
    "sjis": "cp932",
    "windows_31j": "cp932",
    "iso2022_jp": "iso2022_jp_ext",
    "cp50220": "iso2022_jp_ext",
    "cp50221": "iso2022_jp_ext",
    "cp51932": "euc_jp",
    "koi8": "koi8_r",
    "koi8_ru": "koi8_u",
    "mac": "mac_roman",
    "mac_ce": "mac_latin2",
    "unicode_1_1_utf_8": "utf_8",
}
# Python's other codecs (idna, punycode, unicode_escape, zlib…) are not for a sender to choose.
_CHARSET = re.compile(
    r"(cp\d+|iso8859_\d+|iso2022_\w+|utf_(7|8|16|32)(_[bl]e)?|euc_\w+|koi8_\w|mac_\w+"
    r"|shift_\w+|gb18030|big5hkscs|hz|johab|kz1048|ptcp154|hp_roman8)"
)
_SEVEN_BIT = ("iso2022", "utf_7", "hz")
_WIDE = ("utf_16", "utf_32")
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf_32"),
    (codecs.BOM_UTF32_BE, "utf_32"),
    (codecs.BOM_UTF16_LE, "utf_16"),
    (codecs.BOM_UTF16_BE, "utf_16"),
)
# The commonest letters of each script, and the share of a text that they make up at least.
_RUSSIAN = frozenset("оеаинтсрвлкмдпу")
_JAPANESE = frozenset(map(chr, range(0x3041, 0x30FD)))
_CHINESE = "的一是不了在人有我他中大上到以要可你您好生日年月件文行用，。"
_COMMON_LETTERS = (
    ("cp1251", _RUSSIAN, 0.6),
    ("koi8_r", _RUSSIAN, 0.6),
    ("cp932", _JAPANESE, 0.3),
    ("euc_jp", _JAPANESE, 0.3),
    ("cp949", frozenset("이다는의에을를하가고지니서한로기사시요세습합안은도자리수"), 0.2),
    ("gb18030", frozenset(_CHINESE + "这们来个为会时请谢发"), 0.15),
    ("cp950", frozenset(_CHINESE + "這們來個為會時請謝發"), 0.15),
)
_HIGH_RUN = re.compile(rb"(?:[\x80-\xff]{2}|[\x81-\x9f][@-~]|[\xa1-\xc6][@-~]){3}")
_JIS_KANJI = re.compile(rb"\x1b\$[B@]((?:[!-~]{2})*)")


def decode_text(data: bytes, label: str = "") -> str:
    """Storable text. Bytes that are valid UTF-8 are that, as other charsets hardly ever are."""
    return storable(_decode(data, _codec(label[:60])))


def _decode(data: bytes, codec: str | None) -> str:
    for mark, marked in _MARKS:
        if data.startswith(mark) and (b"\x00" in data or (codec or "").startswith(_WIDE)):
            return data.decode(marked, "replace")
    if codec and codec.startswith(_WIDE):
        if b"\x00" in data or not _is_utf8(data) or len(data) < 40:
            return data.decode(_with_byte_order(codec, data), "replace")
        codec = None
    if data.isascii():
        if b"\x1b$B" in data and not (codec or "").startswith("iso2022"):
            codec = "iso2022_jp_ext"
        if codec == "iso2022_jp_ext":
            return _japanese(data)
        if codec and codec.startswith(_SEVEN_BIT):
            return data.decode(codec, "replace")
        return data.decode("ascii")
    try:
        return data.decode("utf_8").removeprefix("\ufeff")
    except UnicodeDecodeError:
        return _not_utf8(data, codec)


def _not_utf8(data: bytes, codec: str | None) -> str:
    if codec and codec.startswith("iso2022_jp"):
        candidates = ["euc_jp", "cp932"] if b"\x1b" not in data else [codec]
    elif codec and codec != "utf_8" and not codec.startswith(_SEVEN_BIT):
        candidates = [codec]
    else:
        candidates = []
    readings = [data.decode(name, "replace") for name in [*candidates, "utf_8"]]
    for text in readings:
        damaged = text.count("\ufffd")
        sound = len(text) - len(text.encode("ascii", "ignore")) - damaged
        if sound >= damaged or b"\x1b$" in data:
            return text
    return data.decode(_guessed(data[:4096]), "replace")


def _guessed(sample: bytes) -> str:
    """Western European, unless whole words are outside ASCII and read well in another script."""
    best, best_share = "cp1252", 0.0
    if _HIGH_RUN.search(sample):
        for codec, common, least in _COMMON_LETTERS:
            letters = beyond_ascii(sample.decode(codec, "replace"))
            share = sum(map(common.__contains__, letters)) / max(len(letters), 1)
            # The sample's end may cut one character.
            if share >= least and share > best_share and "\ufffd" not in letters[:-1]:
                best, best_share = codec, share
    return best


def _japanese(data: bytes) -> str:
    try:
        return data.decode("iso2022_jp_ext")
    except UnicodeDecodeError:
        pass
    # Windows adds rows (①, ㈱, 髙) to JIS X 0208 that only its own code page knows.
    pieces = _JIS_KANJI.split(data)
    return "".join(
        _shifted(piece).decode("cp932", "replace")
        if number % 2
        else piece.decode("iso2022_jp_ext", "replace")
        for number, piece in enumerate(pieces)
    )


def _shifted(jis: bytes) -> bytes:
    shifted = bytearray()
    for row, cell in zip(jis[::2], jis[1::2], strict=True):
        shifted.append((row + 1) // 2 + (112 if row < 95 else 176))
        shifted.append(cell + (31 + cell // 96 if row % 2 else 126))
    return bytes(shifted)


def _is_utf8(data: bytes) -> bool:
    return "\ufffd" not in data.decode("utf_8", "replace")


def _with_byte_order(codec: str, data: bytes) -> str:
    if codec not in _WIDE:
        return codec
    return codec + ("_le" if data[1::2].count(0) > data[::2].count(0) else "_be")


@lru_cache(maxsize=256)
def _codec(label: str) -> str | None:
    name = re.sub(r"[^a-z0-9]+", "_", label.lower().removeprefix("3d")).strip("_")
    name = name.removeprefix("charset_").removeprefix("x_")
    name = re.sub(r"^(?:windows|win|cp|ms|ibm|dos)_?0*(\d{3,5})$", r"cp\1", name)
    name = re.sub(r"^(?:iso_?)?8859_?(\d+)(?:_\w+)?$", r"iso8859_\1", name)
    name = encodings.aliases.aliases.get(name, name)
    name = _CODEC_FOR_LABEL.get(name, name)
    if not _CHARSET.fullmatch(name):
        return None
    try:
        codecs.lookup(name)
    except LookupError:
        return None
    return name
