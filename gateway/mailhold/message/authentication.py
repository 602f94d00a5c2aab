"""Whether our own receiving server vouched for a mail's From domain (RFC 8601)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mailhold.message.addresses import domain_of
from mailhold.message.model import Message

_MICROSOFT = "microsoft"
# These write exactly one header, so a second in their name is the sender's.
_WRITE_ONE_HEADER = (_MICROSOFT, "mx.google.com")
# iCloud signs each check with another name, such as dmarc.icloud.com.
_NAMES_EACH_CHECK = ".icloud.com"
_METHODS = ("dmarc", "dkim", "spf")
_FAILURES = ("fail", "softfail", "hardfail")
_DMARC_UNDECIDED = ("none", "bestguesspass", "temperror", "permerror", "unknown")
# Stands for a comment that touches a word: `example.com(.evil.test)` is not `example.com`.
_COMMENT_MARK = "\x00"
_PIECE = re.compile(r'\\.|["();]|[^"();\\]+|\\', re.DOTALL)
_PAIR = re.compile(r"(?<!\S)([\w.-]++)(?:\s*/\s*\d+)?\s*+=(?:(?:\s++(?![\w.-]+=))?(\S++))?")
_HOST = re.compile(r"[\w-]+(?:\.[\w-]+)*")


@dataclass(frozen=True, slots=True)
class _Result:
    method: str
    outcome: str
    # The domain that was checked, or None if the header does not say.
    domain: str | None


def authenticated(message: Message, authserv_ids: Sequence[str]) -> bool:
    """Whether a trusted server found a DMARC pass, or an aligned DKIM or SPF pass, for From.

    An id with a leading dot covers the hosts under that domain. `microsoft` stands for a
    topmost header that has no id.
    """
    server = authserv_id_of(message)
    domain = domain_of(message.sender.address) if message.sender else ""
    if not server or not domain or not any(_covers(given, server) for given in authserv_ids):
        return False
    results = list(_own_results(message.authentication_results, server))
    dmarc = [r for r in results if r.method == "dmarc" and r.outcome not in _DMARC_UNDECIDED]
    if dmarc:
        return all(result.outcome == "pass" and result.domain in (domain, None) for result in dmarc)
    return any(result.outcome == "pass" and _aligned(result.domain, domain) for result in results)


def authserv_id_of(message: Message) -> str | None:
    """The id in the topmost header, or `microsoft` if that has results and no id."""
    headers = message.authentication_results
    return _server(_clauses(headers[0])) if headers else None


def _covers(given: str, server: str) -> bool:
    given = given.strip().lower()
    return server == given or (given.startswith(".") and server.endswith(given))


def _own_results(headers: Sequence[str], server: str) -> Iterator[_Result]:
    """The results in the receiver's block of headers.

    A sender can put a header with the same id right below that block. So the block ends as soon
    as it could be complete, and no method is heard twice.
    """
    heard: set[str] = set()
    for header in headers:
        clauses = _clauses(header)
        results = [result for clause in clauses if (result := _result(clause))]
        methods = {result.method for result in results}
        if not _is_same(_server(clauses), server) or methods & heard:
            return
        yield from results
        heard |= methods
        failed = any(result.outcome in _FAILURES for result in results)
        if failed or len(methods) > 1 or server in _WRITE_ONE_HEADER:
            return


def _is_same(other: str | None, server: str) -> bool:
    names = (other or "", server)
    return other == server or all(name.endswith(_NAMES_EACH_CHECK) for name in names)


def _clauses(header: str) -> list[str]:
    """What stands between semicolons, without comments. Nothing if a quote or comment is open."""
    clauses: list[list[str]] = [[]]
    depth, quoted = 0, False
    for piece in _PIECE.findall(header):
        clause = clauses[-1]
        if quoted and piece != '"':
            clause.append(re.sub(r"[\s=]", "?", piece))
        elif piece == "(":
            if not depth and clause and not clause[-1][-1].isspace():
                clause.append(_COMMENT_MARK)
            depth += 1
        elif piece == ")":
            if not depth:
                return []
            depth -= 1
            clause.append(" ")
        elif depth:
            continue
        elif piece == '"':
            quoted = not quoted
        elif piece == ";":
            clauses.append([])
        else:
            clause.append(piece)
    return [] if depth or quoted else ["".join(clause).strip() for clause in clauses]


def _server(clauses: list[str]) -> str | None:
    if not clauses or not clauses[0]:
        return None
    if _PAIR.match(clauses[0]):
        return _MICROSOFT
    name = clauses[0].split()[0].removesuffix(_COMMENT_MARK)
    is_id = name.isascii() and _HOST.fullmatch(name) and name.lower() != _MICROSOFT
    return name.lower() if is_id else None


def _result(clause: str) -> _Result | None:
    first = _PAIR.match(clause)
    if not first or (method := first[1].lower()) not in _METHODS:
        return None
    properties: dict[str, str] = {}
    for name, value in _PAIR.findall(clause, first.end()):
        properties.setdefault(name.lower(), value)
    if method == "dkim":
        checked = properties.get("header.d", properties.get("header.i"))
    else:
        checked = properties.get("header.from" if method == "dmarc" else "smtp.mailfrom")
    outcome = (first[2] or "").removesuffix(_COMMENT_MARK).lower()
    return _Result(method, outcome, None if checked is None else domain_of(checked.strip("<>")))


def _aligned(checked: str | None, author: str) -> bool:
    """The same domain, or one under the other. Siblings would need the public suffix list."""
    if not checked or not _HOST.fullmatch(checked):
        return False
    shorter, longer = sorted((checked, author), key=len)
    return shorter == longer or ("." in shorter and longer.endswith(f".{shorter}"))
