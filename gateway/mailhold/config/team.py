"""Where each account's cards go, who may decide them, and how many it takes.

A login is `channel:id`, as in `slack:U0123ABCD` or `terminal:ann`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from mailhold.config.approvals import AccountApprovals, Approvals, TwoPeople
from mailhold.config.chats import CHATS


@dataclass(frozen=True, slots=True)
class Team:
    approvals: Approvals
    accounts: Mapping[str, AccountApprovals]

    def places(self, channel: str, account: str | None) -> list[str]:
        """Where in that service the account's cards go. With no account, the service's own chat."""
        # Nothing says any more which rooms may see the drafts of an account that was removed.
        if account is not None and account not in self.accounts:
            return []
        usual, chosen = self.approvals.chats[channel].place, self._of(account).channels
        entries = (entry.partition(":") for entry in ((channel,) if chosen is None else chosen))
        return [place or usual for name, _, place in entries if name == channel]

    def all_places(self, channel: str) -> list[str]:
        found = (place for name in (None, *self.accounts) for place in self.places(channel, name))
        return list(dict.fromkeys(found))

    def accounts_at(self, channel: str, place: str) -> list[str]:
        return [name for name in self.accounts if place in self.places(channel, name)]

    def may_approve(self, login: str, account: str | None) -> bool:
        """Unless the account names its approvers, anyone at the page or the terminal may."""
        channel, _, user = login.partition(":")
        chat = self.approvals.chats.get(channel)
        if channel in CHATS and not (chat and self.places(channel, account)):
            return False
        if (named := self._of(account).approvers) is not None:
            person = self.person(login)
            known_as = {login, *([person.lower()] if person else [])}
            return any(self._standing_for(entry) in known_as for entry in named)
        return user in map(str, chat.approvers) if chat else bool(channel)

    def person(self, login: str) -> str | None:
        return next((one.name for one in self.approvals.people if login in one.ids), None)

    def needs_two(self, account: str, *, is_grave: bool) -> bool:
        rule = self._of(account).two_people or self.approvals.two_people
        return rule is TwoPeople.ALWAYS or (rule is TwoPeople.GRAVE and is_grave)

    def problems(self, account: str) -> Iterator[str]:
        """What would leave that account's drafts with nobody to decide them."""
        own, people = self._of(account), self.approvals.people
        for entry in own.channels or ():
            if (channel := entry.partition(":")[0]) not in self.approvals.chats:
                yield f"sends its cards to {channel}, but approvals.{channel} is not set up"
        if own.approvers == ():
            yield "has an empty list of approvers. Name someone, or leave the list out"
        for entry in own.approvers or ():
            if ":" not in entry and entry.lower() not in (one.name.lower() for one in people):
                yield (
                    f"has the approver '{entry}', who is not in approvals.people. Add them there, "
                    "or give a channel and an id, as in slack:U0123ABCD"
                )
        able = [one for one in people if any(self.may_approve(it, account) for it in one.ids)]
        if self.needs_two(account, is_grave=True) and len(able) < 2:
            yield (
                "needs two people, but approvals.people has fewer than two who may approve for it. "
                "List each person there with their ids, so that one person counts only once"
            )

    def _standing_for(self, entry: str) -> str:
        return entry if ":" in entry else entry.lower()

    def _of(self, account: str | None) -> AccountApprovals:
        return self.accounts.get(account or "", _AS_USUAL)


_AS_USUAL = AccountApprovals()
