"""The chat commands that are about no one draft. Each answers in the room, for all to see."""

from mailhold.approvals.chat import notices
from mailhold.approvals.chat.channel import Act, Post
from mailhold.approvals.chat.scope import Scope
from mailhold.approvals.web.links import base_url
from mailhold.errors import Refused
from mailhold.reviewer import Person, Reviewer

# A `resume` that waited while we were away must not lift a pause that came after it.
_RESUME_WITHIN_SECONDS = 120


async def _pause(reviewer: Reviewer, scope: Scope, by: Person, act: Act) -> Post:
    await reviewer.pause(by)
    return notices.paused(str(by))


async def _resume(reviewer: Reviewer, scope: Scope, by: Person, act: Act) -> Post:
    if not scope.team.may_approve(str(by), None):
        raise Refused(
            f"Resuming restarts every account, so it takes one of approvals.{by.channel}.approvers."
        )
    if act.age > _RESUME_WITHIN_SECONDS:
        raise Refused("That command came while mailhold was away. Give it again.")
    await reviewer.resume(by)
    return notices.resumed(str(by))


async def _waiting(reviewer: Reviewer, scope: Scope, by: Person, act: Act) -> Post:
    count, oldest = await reviewer.waiting(scope.accounts, notices.MOST_LISTED)
    paused_by = (await reviewer.status()).paused_by
    return notices.waiting(count, oldest, paused_by, base_url(reviewer.settings))


COMMANDS = {"pause": _pause, "resume": _resume, "waiting": _waiting}
