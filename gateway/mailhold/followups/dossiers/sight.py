"""The mail that a dossier is made from: all of it for the owner, or what an agent may read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mailhold.archive.finding import Scope
from mailhold.archive.record import permissions
from mailhold.config import Settings
from mailhold.followups.loops.people import People
from mailhold.message.criteria import Criterion, Tagged, all_of, any_of
from mailhold.message.safe import SafeReader
from mailhold.message.terms import tag
from mailhold.store import Tx, hits, messages
from mailhold.store.dossiers import stubs
from mailhold.store.dossiers.stubs import Stub
from mailhold.store.messages import StoredMail


@dataclass(frozen=True)
class Sight:
    tx: Tx
    settings: Settings
    scope: Scope | None = None
    # By ref, with None for what is out of sight. Most are asked for more than once.
    _read: dict[str, StoredMail | None] = field(default_factory=dict, init=False)

    @property
    def sees_text(self) -> bool:
        return self.scope is None or self.scope.sees_text

    @cached_property
    def own_addresses(self) -> set[str]:
        return set(self._people.own)

    def narrowed(self, wanted: Criterion) -> Criterion:
        if self.scope is None:
            return wanted
        return all_of(wanted, any_of(*(Tagged(tag("account", a)) for a in self.scope.accounts)))

    def mails_at(self, positions: Collection[int]) -> list[StoredMail]:
        """Newest first."""
        batches = stubs.batches(sorted(positions, reverse=True))
        return [mail for batch in batches for mail in self._kept(hits.mails_at(self.tx, batch))]

    def visible(self, found: Sequence[Stub]) -> list[Stub]:
        kept = self.visible_refs([stub.ref for stub in found])
        return [stub for stub in found if stub.ref in kept]

    def visible_refs(self, refs: Collection[str]) -> set[str]:
        return set(refs) if self.scope is None else {mail.ref for mail in self.mails(refs)}

    def mails(self, refs: Collection[str]) -> list[StoredMail]:
        for batch in stubs.batches([ref for ref in refs if ref not in self._read]):
            kept = self._kept([*messages.by_refs(self.tx, batch).values()])
            self._read.update(dict.fromkeys(batch) | {mail.ref: mail for mail in kept})
        return [mail for ref in refs if (mail := self._read[ref])]

    def reader(self, mail: StoredMail) -> SafeReader:
        return SafeReader(mail.message, **permissions(mail, self.settings))

    def is_noise(self, address: str | None) -> bool:
        """Beyond what a mail's kind tells."""
        return not address or self._people.is_noise(address.lower())

    @cached_property
    def _people(self) -> People:
        return People.of(self.settings)

    def _kept(self, mails: list[StoredMail]) -> list[StoredMail]:
        if self.scope is None:
            return mails
        mails = [mail for mail in mails if mail.account in self.scope.accounts]
        return self.scope.keep(self.tx, mails) if self.scope.keep and mails else mails
