"""Who is the owner, who is noise, and who may answer for whom."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Self

from mailhold.config import Settings
from mailhold.message.addresses import domain_of
from mailhold.message.kinds import is_no_reply

_MOST_LABELS = 10
# Two people at one of these have nothing to do with each other.
_OPEN_TO_ALL = re.compile(
    r"(?:gmail|googlemail|outlook|hotmail|live|msn|yahoo|ymail|aol|icloud|me|mac|proton|protonmail"
    r"|pm|gmx|web|mail|email|yandex|zoho|fastmail|hey|tuta|tutanota|posteo|mailbox|qq|163|126|naver"
    r"|t-online|orange|free|wanadoo|laposte|libero|seznam|wp|comcast|att|verizon|btinternet)"
    r"(?:\.[a-z]{2,3}){1,2}"
)


@dataclass(frozen=True, slots=True)
class People:
    # The owner's addresses, each with its account.
    own: Mapping[str, str]
    noise: frozenset[str] = frozenset()
    # Addresses, domains and threads, each with the time from which it is muted.
    muted: Mapping[str, datetime] = field(default_factory=dict)

    @classmethod
    def of(cls, settings: Settings, muted: Mapping[str, datetime] | None = None) -> Self:
        own = {address: a.name for a in reversed(settings.accounts) for address in a.addresses}
        return cls(own, frozenset(settings.loops.noise), muted or {})

    def is_own(self, address: str) -> bool:
        return address in self.own or ("+" in address and _untagged(address) in self.own)

    def account_of(self, address: str) -> str | None:
        return self.own.get(address) or self.own.get(_untagged(address))

    def is_noise(self, address: str) -> bool:
        is_listed = bool(self.noise) and not self.noise.isdisjoint(_names(address))
        return is_listed or is_no_reply(address)

    def is_muted(self, address: str, thread_ref: str, at: datetime) -> bool:
        names = (thread_ref, *_names(address)) if self.muted else ()
        return any(self.muted[name] < at for name in names if name in self.muted)


def sides_of(addresses: Iterable[str]) -> set[str]:
    """Colleagues share a side, and one may answer for another."""
    return {side_of(address) for address in addresses}


def side_of(address: str) -> str:
    domain = address.rpartition("@")[2]
    return _untagged(address) if _OPEN_TO_ALL.fullmatch(domain) else domain


def _untagged(address: str) -> str:
    local, _, domain = address.rpartition("@")
    return f"{local.partition('+')[0]}@{domain}"


def _names(address: str) -> Iterator[str]:
    """The address, its domain, and each domain above that."""
    yield address
    yield _untagged(address)
    labels = domain_of(address).split(".")[-_MOST_LABELS:]
    yield from (f"@{'.'.join(labels[start:])}" for start in range(len(labels)))
