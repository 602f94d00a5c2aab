"""Finds team settings that are valid, but surely not what anyone meant."""

from collections.abc import Iterator

from mailhold.approvals.chat.scope import Scope
from mailhold.config import Account, Release, Settings
from mailhold.config.chats import CHATS
from mailhold.config.team import Team
from mailhold.doctor.finding import Finding, Result


def check_team(settings: Settings, account: Account) -> list[Finding]:
    doubts = _doubts(settings.team, account)
    return [Finding("team", Result.WARNING, doubt) for doubt in doubts]


def approvers_in(scope: Scope, account: str) -> list[str]:
    """Their logins."""
    ours = (it for it in _logins(scope.team, account) if it.startswith(f"{scope.channel}:"))
    return [login for login in ours if scope.team.may_approve(login, account)]


def _doubts(team: Team, account: Account) -> Iterator[str]:
    name, chats = account.name, team.approvals.chats
    scopes = [Scope(team, chat, place) for chat in chats for place in team.places(chat, name)]
    if scopes and account.release is Release.NONE:
        yield "Its release is none, so no card can be approved. To change that, set smtp or drafts."
    for scope in scopes:
        if not approvers_in(scope, name):
            yield (
                f"Its cards go to {scope.channel}:{scope.place}, where nobody may approve them. "
                f"Add someone with a {scope.channel} id to the account's approvals.approvers, or "
                "take that chat out of its approvals.channels."
            )
    for login in account.approvals.approvers or ():
        channel, colon, _ = login.partition(":")
        if colon and channel in CHATS and not team.may_approve(login, name):
            yield (
                f"Its approver {login} never sees a card, since none of them go to {channel}. "
                f"Check approvals.{channel} and the account's approvals.channels."
            )
    if team.needs_two(name, is_grave=True):
        able = (login for login in _logins(team, name) if team.may_approve(login, name))
        if unknown := [login for login in able if not team.person(login)]:
            yield (
                "Where it needs two people, only those in approvals.people count. Add these to "
                f"someone's ids there: {', '.join(unknown)}"
            )


def _logins(team: Team, account: str) -> list[str]:
    chats, people = team.approvals.chats, team.approvals.people
    named = [
        *(f"{name}:{user}" for name, chat in chats.items() for user in chat.approvers),
        *(login for person in people for login in person.ids),
        *(entry for entry in team.accounts[account].approvers or () if ":" in entry),
    ]
    return list(dict.fromkeys(named))
