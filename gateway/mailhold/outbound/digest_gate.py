"""The gate's way in for the owner's digest, the one mail whose approval is a setting.

No caller names a recipient, and nothing on the agent's side may import this.
"""

from mailhold import clock
from mailhold.config import Settings
from mailhold.errors import Refused
from mailhold.message.freeze import Recipients, freeze
from mailhold.outbound import limits
from mailhold.outbound.draft import DIGEST_AGENT, Authority, Draft, Route
from mailhold.outbound.states import State, Step
from mailhold.store import Tx, claims, drafts

_APPROVER = "the setting digest.to"


def approve(tx: Tx, settings: Settings, raw: bytes) -> Draft:
    """Store the mail as approved. Raises `Refused`, and so stores nothing, if it may not leave."""
    if settings.digest.to is None:
        raise Refused("The digest is not mailed, since digest.to is not set.")
    account, now = settings.account(settings.digest.account), clock.now()
    mail = freeze(raw, account.address, Recipients((settings.digest.to,), (), ()), None)
    limits.check(mail, settings, account)
    draft = drafts.add(
        tx,
        mail,
        account=account.name,
        agent=DIGEST_AGENT,
        by=DIGEST_AGENT,
        parent_ref=None,
        thread_ref=None,
        warnings=(),
    )
    draft = drafts.move(
        tx,
        draft,
        Step.APPROVE,
        DIGEST_AGENT,
        decided_by=_APPROVER,
        authority=Authority.DIGEST,
        route=Route.SMTP,
        decided_at=now,
        release_at=now,
    )
    if objection := claims.policy(tx, settings).objection(draft, now):
        raise Refused(objection)
    return draft


def withdraw(tx: Tx, draft_id: str) -> None:
    """A digest that is still waiting gives way to the next one."""
    draft = drafts.get(tx, draft_id)
    if draft.state is State.SENDING:
        raise Refused("The last digest is on its way just now. The next one follows it.")
    if draft.state in (State.HELD, State.APPROVED):
        drafts.move(tx, draft, Step.WITHDRAW, DIGEST_AGENT)
