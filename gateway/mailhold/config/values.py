"""The kinds of value that settings take. No message here repeats one: it may be a password."""

import ipaddress
import re
from typing import Annotated, Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, TypeAdapter

from mailhold.config.providers import PROVIDERS
from mailhold.errors import Refused
from mailhold.message.addresses import checked_address

FLAG_WORDS = "true/false, 1/0, yes/no or on/off"
_FLAGS = dict.fromkeys(("true", "1", "yes", "on"), True) | dict.fromkeys(
    ("false", "0", "no", "off"), False
)
_HOST_NAME = re.compile(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?")
_BYTE_SIZE = TypeAdapter(ByteSize)


def parse_flag(value: object) -> bool:
    word = str(value).strip().lower()
    if word not in _FLAGS:
        raise ValueError(f"must be {FLAG_WORDS}")
    return _FLAGS[word]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _line(text: str) -> str:
    if len(text.strip().splitlines()) > 1 or "\0" in text:
        raise ValueError("must be one line of text")
    return text.strip()


def _filled(text: str) -> str:
    if not text:
        raise ValueError("is empty. Fill it in or leave it out")
    return text


def _address(text: str) -> str:
    try:
        return checked_address(text.strip())
    except Refused:
        raise ValueError("must be one bare address, such as name@example.com") from None


def _pattern(text: str) -> str:
    pattern = text.strip().lower()
    if pattern == "*":
        return pattern
    try:
        if "*" not in pattern:
            return _address(f"x{pattern}")[1:] if pattern.startswith("@") else _address(pattern)
    except ValueError:
        pass
    raise ValueError('must be an address, a domain written as "@example.com", or "*" for anyone')


def _host(text: str) -> str:
    host = text.strip().lower()
    try:
        return str(ipaddress.ip_address(host.removeprefix("[").removesuffix("]")))
    except ValueError:
        if _HOST_NAME.fullmatch(host):
            return host
    raise ValueError("must be a host name or an IP address, with no scheme and no port")


def _url(text: str) -> str:
    url = text.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        plain = parts.hostname and parts.port != 0 and not re.search(r"[\s@?#]", url)
        if plain and parts.scheme in ("http", "https"):
            return url
    except ValueError:
        pass
    raise ValueError("must be an http:// or https:// address with no login and no query")


def _authserv_id(text: str) -> str:
    if not re.fullmatch(r"\.?[\w-][\w./-]*", name := text.strip().lower()):
        raise ValueError("must be the name that opens Authentication-Results, as mx.example.com")
    return name


def _account_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9])?", text):
        raise ValueError(
            "must be up to 64 letters and digits, with only '-', '_' or '.' between them"
        )
    return text


def _provider(text: str) -> str:
    if (name := text.strip().lower()) not in PROVIDERS:
        raise ValueError(f"must be one of {', '.join(PROVIDERS)}; for others give the hosts")
    return name


def _timezone(text: str) -> str:
    try:
        return ZoneInfo(text.strip()).key
    except (KeyError, ValueError, OSError):
        raise ValueError("must be a time zone name such as Europe/Berlin or UTC") from None


def _size(value: Any) -> int:
    try:
        if re.fullmatch(r"\d+|\d+(\.\d+)? ?[a-z]+", str(value).strip(), re.IGNORECASE):
            return int(_BYTE_SIZE.validate_python(value))
    except (ValueError, OverflowError):
        pass
    raise ValueError("must be a number of bytes, or a size such as 25MiB")


AnyCase = BeforeValidator(_word)
Flag = Annotated[bool, BeforeValidator(parse_flag)]
Line = Annotated[str, AfterValidator(_line)]
FilledLine = Annotated[Line, AfterValidator(_filled)]
Address = Annotated[str, AfterValidator(_address)]
Pattern = Annotated[str, AfterValidator(_pattern)]
Host = Annotated[str, AfterValidator(_host)]
Port = Annotated[int, Field(ge=1, le=65535)]
Url = Annotated[str, AfterValidator(_url)]
AuthservId = Annotated[str, AfterValidator(_authserv_id)]
AccountName = Annotated[str, AfterValidator(_account_name)]
AgentName = AccountName
ProviderName = Annotated[str, AfterValidator(_provider)]
Timezone = Annotated[str, AfterValidator(_timezone)]
Size = Annotated[int, Field(gt=0), BeforeValidator(_size)]
