"""Tells whether one domain passes for another."""

import re
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from mailhold.message.folding import fold

# Anyone can have an address at these, and each is real however much it resembles another.
PROVIDERS = frozenset((
    "gmail.com", "googlemail.com", "ymail.com", "yahoo.com", "hotmail.com", "outlook.com",
    "live.com", "msn.com", "icloud.com", "me.com", "mac.com", "aol.com", "mail.com", "email.com",
    "gmx.com", "gmx.net", "gmx.de", "web.de", "proton.me", "protonmail.com", "fastmail.com",
    "foxmail.com", "hushmail.com", "zoho.com", "yandex.com", "yandex.ru", "mail.ru", "qq.com",
    "163.com", "126.com",
))  # fmt: skip
OFTEN_MISTYPED = ("gmail.com", "hotmail.com", "outlook.com", "yahoo.com", "icloud.com")

_REGISTERED = re.compile(
    r"([^.]+)\.((?:com?|org?|net?|ac|edu|gov?|gouv)\.[a-z]{2}|onmicrosoft\.com|[^.]+)\Z"
)
_SLIPS_OF_COM = ("co", "cm", "om", "con", "cmo", "ocm", "comm", "corn", "vom", "xom")
_SAME_SHAPE = (("rn", "m"), ("vv", "w"), ("0", "o"), ("1", "l"), ("i", "l"), ("ӏ", "l"), ("-", ""))
# Short names are a letter apart by chance.
_SHORTEST_SHAPE, _SHORTEST_SLIP, _SHORTEST_TYPO = 4, 5, 6


class Domain(NamedTuple):
    whole: str
    # Of mail.example.co.uk, `example` and `co.uk`.
    name: str
    suffix: str
    shape: str

    @property
    def registered(self) -> str:
        return f"{self.name}.{self.suffix}"


@lru_cache(maxsize=16_384)
def read_domain(domain: str) -> Domain:
    whole = ".".join(map(_decoded, domain[-253:].split(".")))
    found = _REGISTERED.search(whole)
    name, suffix = found.groups() if found else (whole, "")
    shape = fold(name)
    for written, seen in _SAME_SHAPE:
        shape = shape.replace(written, seen)
    return Domain(whole, name, suffix, shape)


def passes_for(new: Domain, known: Domain) -> bool:
    if new.name == known.name:
        # One firm has its name in many countries.
        return known.suffix == "com" and new.suffix in _SLIPS_OF_COM
    if new.shape == known.shape:
        return len(known.name) >= _SHORTEST_SHAPE or not new.name.isascii()
    if known.name in new.whole and len(known.name) >= _SHORTEST_SHAPE:
        dotted = new.whole.replace("-", ".")
        if dotted.startswith(f"{known.registered.replace('-', '.')}."):
            return True
        if new.whole == known.whole.replace(".", "", 1):
            return True
    return new.suffix == known.suffix and _is_typo(new.name, known)


def _is_typo(name: str, known: Domain) -> bool:
    if abs(len(name) - len(known.name)) > 1 or len(known.name) < _SHORTEST_SLIP:
        return False
    if name[0] != known.name[0] and name[-1] != known.name[-1]:
        return False
    pairs = enumerate(zip_longest(name, known.name))
    at = next(index for index, (one, other) in pairs if one != other)
    typed, meant = name[at:], known.name[at:]
    if typed[:2] == meant[:2][::-1] and typed[2:] == meant[2:]:
        return not typed[:2].isdigit()
    if typed[1:] == meant[1:] and typed and meant:
        changed = typed[0] + meant[0]
    elif typed[1:] == meant or typed == meant[1:]:
        changed = max(typed, meant, key=len)[0]
        if at and changed == name[at - 1] and not changed.isdigit():
            return True
    else:
        return False
    if not changed.isascii():
        return True
    # Another number or another first letter makes another name: studio3 and studio4.
    is_long = len(known.name) >= _SHORTEST_TYPO or known.registered in OFTEN_MISTYPED
    return is_long and at > 0 and not changed.isdigit()


def _decoded(label: str) -> str:
    try:
        return label[4:].encode().decode("punycode") or label if label[:4] == "xn--" else label
    except UnicodeError:
        return label
