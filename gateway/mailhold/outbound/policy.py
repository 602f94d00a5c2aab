"""What today's settings let out, and by which route. No I/O."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from mailhold.config import Mode, Release, Settings
from mailhold.message.addresses import matches
from mailhold.outbound.draft import DIGEST_AGENT, Authority, Draft, Route
from mailhold.outbound.states import State

_ROUTES = {Release.SMTP: Route.SMTP, Release.DRAFTS: Route.DRAFTS, Release.NONE: None}


@dataclass(frozen=True, slots=True)
class Policy:
    settings: Settings
    # What the store says: another process of this home may have the switch on.
    holding_recorded: bool

    @property
    def holding(self) -> bool:
        return self.settings.switch is True or self.holding_recorded

    @property
    def mode(self) -> Mode:
        if not self.holding:
            return Mode.LIVE
        releases = any(self.route(account.name) for account in self.settings.accounts)
        return Mode.APPROVAL if releases else Mode.DRAFT_ONLY

    @property
    def lifetime(self) -> timedelta:
        """How long a draft may wait for a decision, and an approval for the courier."""
        return timedelta(hours=self.settings.approvals.expire_hours)

    def route(self, account_name: str) -> Route | None:
        for account in self.settings.accounts:
            if account.name == account_name:
                return _ROUTES[account.release] if self.holding else Route.SMTP
        return None

    def why_no_route(self, account_name: str) -> str:
        if all(account.name != account_name for account in self.settings.accounts):
            return (
                f"The account {account_name} is no longer in the settings. If `mailhold run` has "
                "it from its environment, give this command the same variables."
            )
        return (
            "This account is draft-only, so nothing can be approved. To allow approval, set "
            "EMAIL_RELEASE (or platforms.email.release) to smtp or drafts, and restart mailhold."
        )

    def off_allowlist(self, recipients: tuple[str, ...]) -> list[str]:
        allowed = self.settings.email.live.allowed_recipients
        return [address for address in recipients if not matches(address, allowed)]

    def objection(self, draft: Draft, now: datetime) -> str | None:
        """Why this draft's approval would not be granted today, if it would not."""
        route = self.route(draft.account)
        if route is None:
            return self.why_no_route(draft.account)
        if draft.route is not route:
            return f"It was approved for release by {draft.route}, but release is now by {route}."
        if draft.decided_at is None or now - draft.decided_at > self.lifetime:
            return "Its approval grew too old before it could leave."
        if draft.authority is Authority.PERSON:
            return self._objection_to_approvers(draft)
        if draft.authority is Authority.DIGEST:
            return self._objection_to_digest(draft)
        if self.holding:
            return "Live mode approved it, but the switch has been turned on since."
        if self.off_allowlist(draft.recipients):
            return "A recipient is no longer in live.allowed_recipients."
        return None

    def needs_two(self, draft: Draft) -> bool:
        return self.settings.team.needs_two(draft.account, is_grave=draft.is_grave)

    def why_not_by(self, login: str, draft: Draft) -> str | None:
        """Why that person's approval would not count, beside any that the draft has already."""
        team = self.settings.team
        if not team.may_approve(login, draft.account):
            return f"{login} is not among the approvers of the account {draft.account}."
        if not self.needs_two(draft):
            return None
        if (person := team.person(login)) is None:
            return (
                f"This draft needs two different people, and approvals.people does not say who "
                f"{login} is. Add that id to their entry."
            )
        if person == team.person(self.first_approver(draft) or ""):
            return f"{person} has approved this draft already. It needs another person."
        return None

    def why_hands_off(self, login: str, draft: Draft) -> str | None:
        """Someone who may not approve may still tend a draft that no approver has acted on."""
        is_open = (
            draft.state is State.EXPIRED
            or (draft.state is State.HELD and not self.first_approver(draft))
            or (draft.state is State.REJECTED and draft.decided_by == login)
        )
        if is_open or self.settings.team.may_approve(login, draft.account):
            return None
        return (
            f"{login} is not among the approvers of the account {draft.account}, and someone has "
            "decided on this draft. Ask an approver, or pause sending."
        )

    def first_approver(self, draft: Draft) -> str | None:
        """None too if that approval would not count today."""
        team, first = self.settings.team, draft.first_approver
        counts = first and team.person(first) and team.may_approve(first, draft.account)
        return first if counts else None

    def _objection_to_digest(self, draft: Draft) -> str | None:
        digest = self.settings.digest
        if draft.agent != DIGEST_AGENT or draft.route is not Route.SMTP:
            return "Only the digest may leave without a person's approval, and only by SMTP."
        if digest.to is None or draft.recipients != (digest.to,):
            return "It is a digest, but digest.to no longer names its recipient."
        if draft.account != self.settings.account(digest.account).name:
            return "It is a digest, but another account sends the digest now."
        return None

    def _objection_to_approvers(self, draft: Draft) -> str | None:
        if not self.settings.team.may_approve(draft.decided_by or "", draft.account):
            return "Its approver is not listed."
        if self.needs_two(draft) and (
            not self.first_approver(draft) or self.why_not_by(draft.decided_by or "", draft)
        ):
            return "It needs the approval of two different people now."
        return None
