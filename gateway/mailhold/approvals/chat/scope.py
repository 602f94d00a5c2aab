"""Which accounts a room is for, and who may decide there."""

from dataclasses import dataclass

from mailhold.config.team import Team
from mailhold.reviewer import Person


@dataclass(frozen=True, slots=True)
class Scope:
    team: Team
    channel: str
    place: str

    @property
    def accounts(self) -> list[str]:
        return self.team.accounts_at(self.channel, self.place)

    def covers(self, account: str | None) -> bool:
        """None stands for what concerns no one account."""
        return self.place in self.team.places(self.channel, account)

    def allows(self, person: Person, account: str | None) -> bool:
        return self.covers(account) and self.team.may_approve(str(person), account)

    def approver(self, user: str) -> Person | None:
        """If they may decide anything at all here."""
        person = Person(self.channel, user)
        is_listed = any(self.allows(person, account) for account in (None, *self.accounts))
        return person if is_listed else None
