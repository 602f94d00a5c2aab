"""A project's file name. It follows from the project's own name alone, so it never shifts."""

import hashlib
import re
import unicodedata

from mailhold.config.dossiers import key_of

_LONGEST_BYTES = 100
_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def slug_of(name: str) -> str:
    """Where something of the name is lost, a hash follows `--`, which no name's key has."""
    key = key_of(name)
    kept = "".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in key)
    slug = "-".join(kept.split()).encode()[:_LONGEST_BYTES].decode(errors="ignore")
    if slug == key and not _DEVICES.fullmatch(slug):
        return slug
    return f"{slug.rstrip('-') or 'project'}--{hashlib.sha256(key.encode()).hexdigest()[:10]}"
