"""All that the rules may know of a draft. `gathering` fills it in."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from mailhold.config import Account
from mailhold.message.model import FrozenMail
from mailhold.outbound.warnings.content import Content
from mailhold.store.messages import StoredMail
from mailhold.store.precedents import Cleared, Sketch

_MOST_NAMED = 5


@dataclass(frozen=True, slots=True)
class Case:
    mail: FrozenMail
    content: Content
    account: Account
    parent: StoredMail | None
    is_forward: bool
    # Oldest first, with the parent.
    thread: Sequence[Sketch]
    cleared: Sequence[Cleared]
    # The recipients in lower case, without the account's own addresses.
    others: Sequence[str]
    # Those of them that the account has never written to, the parent's sender aside.
    strangers: Sequence[str]
    # Their domains that no account has written to, and all that any has.
    new_domains: Collection[str]
    known_domains: Collection[str]
    own_domains: Collection[str]
    own_secrets: Collection[str]
    # Each link that nothing accounts for, with its host.
    strange_links: Mapping[str, str]
    # The terms of what the author wrote, and stored mail that shares a phrase with them.
    terms: Sequence[str]
    echoes: Sequence[tuple[Sketch, str]]

    @property
    def parent_text(self) -> str:
        return f"{self.parent.message.subject}\n{self.parent.message.text}" if self.parent else ""

    @property
    def all_have_parent(self) -> bool:
        """Whether every recipient wrote or received the parent."""
        return any(
            self.parent and mail.ref == self.parent.ref and mail.parties.issuperset(self.others)
            for mail in self.thread
        )


def listed(names: Iterable[str]) -> str:
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - _MOST_NAMED} more" if len(unique) > _MOST_NAMED else ""
    return ", ".join(unique[:_MOST_NAMED]) + more
