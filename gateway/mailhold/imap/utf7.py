"""The modified UTF-7 of folder names (RFC 3501, section 5.1.3)."""

import re
from base64 import b64decode, b64encode


def encode(name: str) -> str:
    def shift(run: re.Match[str]) -> str:
        encoded = b64encode(run[0].encode("utf-16-be", "replace"), b"+,")
        return f"&{encoded.decode().rstrip('=')}-"

    return re.sub(r"[^ -~]+", shift, name.replace("&", "&-"))


def decode(name: str) -> str:
    """Decode what is valid and keep the rest, since some servers list names unencoded."""

    def unshift(run: re.Match[str]) -> str:
        try:
            return b64decode(run[1] + "==", b"+,").decode("utf-16-be") or "&"
        except ValueError:
            return run[0]

    return re.sub(r"&([A-Za-z0-9+,]*)-", unshift, name)
