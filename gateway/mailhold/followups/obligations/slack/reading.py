"""A round of the owner's conversations. Each run goes on where the last one stopped."""

import asyncio
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mailhold.config.obligations import SlackIntake
from mailhold.followups.obligations.slack import api
from mailhold.followups.obligations.slack.conversation import Reader
from mailhold.followups.obligations.slack.failures import (
    Gone,
    NoAccess,
    RateLimited,
    SlackFailure,
    TokenRefused,
)
from mailhold.followups.obligations.slack.login import Login
from mailhold.followups.obligations.slack.messages import Sieve
from mailhold.followups.obligations.slack.session import BudgetSpent, Session
from mailhold.store import Store, facts

_ROUND = "round"
_MOST_FAILURES = 3
_ODD_ANSWER = (ArithmeticError, AttributeError, KeyError, TypeError, ValueError)
_ITS_OWN_FAULT: tuple[type[Exception], ...] = (SlackFailure, *_ODD_ANSWER)
_SCOPES = {
    "im": ("im:read", "im:history"),
    "mpim": ("mpim:read", "mpim:history"),
    "public_channel": ("channels:read", "channels:history"),
}


@dataclass(slots=True)
class _Round:
    # What it was listed for. Other settings start a new round.
    asked: list[list[str]]
    is_listed: bool = False
    next_page: str | None = None
    # The conversations yet to read, each with whether it is a DM.
    queue: dict[str, bool] = field(default_factory=dict)
    channels_found: list[str] = field(default_factory=list)


async def read_slack(home: Path, chosen: SlackIntake, store: Store) -> dict[str, Any]:
    session = Session(await asyncio.to_thread(Login, home, chosen, store), chosen.budget)
    try:
        return await _read(session, chosen, store)
    except _ODD_ANSWER:
        raise SlackFailure(api.NOT_SLACK) from None


async def _read(session: Session, chosen: SlackIntake, store: Store) -> dict[str, Any]:
    me = await session.call("auth_test")
    if me.data.get("bot_id"):
        raise NoAccess("obligations.slack.token is a bot's. Give your own user token.")
    kinds, not_read = _readable(chosen, me.scopes)
    scope = f"slack-intake:{me.data['team_id']}:{me.data['user_id']}"
    sieve = Sieve(session, chosen, me.data["user_id"], me.data["url"])
    reader = Reader(session, sieve, store, scope)
    asked = [kinds, list(chosen.channels), list(chosen.exclude_channels)]
    kept = await store.read(facts.get, scope, _ROUND)
    this = _Round(**kept) if kept and kept["asked"] == asked else _Round(asked)
    failures: list[Exception] = []
    try:
        while not this.is_listed:
            await _list(session, chosen, kinds, this)
            await store.write(facts.put, scope, {_ROUND: asdict(this)})
        not_read += [
            f"{name} is not a public channel that you are in."
            for name in chosen.channels
            if name not in this.channels_found and "public_channel" in kinds
        ]
        while this.queue and len(failures) < _MOST_FAILURES:
            channel = next(iter(this.queue))
            try:
                await reader.read(channel, is_direct=this.queue[channel])
            except Gone as failure:
                not_read.append(f"{channel} cannot be read: {failure}.")
            except (RateLimited, TokenRefused):
                raise
            except _ITS_OWN_FAULT as failure:
                # It keeps its place until the next round, and does not hold up this one.
                failures.append(failure)
            del this.queue[channel]
            await store.write(facts.put, scope, {_ROUND: asdict(this)})
        if not this.queue:
            await store.write(facts.put, scope, {_ROUND: None})
    except BudgetSpent:
        not_read.append("The budget of calls is spent. The next run goes on from here.")
    if failures:
        raise failures[0]
    outcome = {"new": reader.new, "incomplete_coverage": bool(not_read), "not_read": not_read}
    return {"configured": True, **outcome}


def _readable(chosen: SlackIntake, scopes: frozenset[str] | None) -> tuple[list[str], list[str]]:
    """The kinds of conversation that the token can read, and why not the others."""
    kinds, not_read = [], []
    for kind, needed in _SCOPES.items():
        if kind == "public_channel" and not chosen.channels:
            continue
        missing = [each for each in needed if scopes is not None and each not in scopes]
        if not missing:
            kinds.append(kind)
        elif kind == "im":
            raise api.lacking(missing[0])
        else:
            not_read.append(str(api.lacking(missing[0])))
    return kinds, not_read


async def _list(session: Session, chosen: SlackIntake, kinds: list[str], this: _Round) -> None:
    try:
        page, this.next_page = await session.page(
            "users_conversations",
            "channels",
            this.next_page,
            types=",".join(kinds),
            exclude_archived=True,
        )
    except Gone as failure:
        if this.next_page is None:
            raise SlackFailure(f"Slack does not list your conversations: {failure}.") from None
        # The cursor has expired since the last run.
        this.next_page = None
        return
    this.is_listed = this.next_page is None
    for each in page:
        names = {each["id"].casefold(), each.get("name", each["id"]).casefold()}
        is_direct = bool(each.get("is_im") or each.get("is_mpim"))
        named = set() if each.get("is_private") else names.intersection(chosen.channels)
        this.channels_found += named
        if (is_direct or named) and names.isdisjoint(chosen.exclude_channels):
            this.queue[each["id"]] = is_direct
