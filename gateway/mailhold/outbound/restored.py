"""A restored store has forgotten what left after its backup. These rules keep that from leaving
again."""

import secrets
from typing import Any

from mailhold import clock
from mailhold.config import Settings
from mailhold.errors import Refused
from mailhold.message.parse import parse_headers
from mailhold.outbound.draft import FROM_BACKUP, Draft
from mailhold.outbound.proposal import Proposal
from mailhold.outbound.states import State, Step
from mailhold.store import Tx, audit, claims, drafts, folders, restores
from mailhold.store.folders import Role
from mailhold.store.messages import StoredMail

# Rejected and expired drafts can be years of history, and are doubted only when retried.
UNFINISHED = (State.HELD, State.APPROVED, State.SENDING, State.FAILED, State.UNKNOWN)

_SIGNS = (
    "The store was restored from a backup, and there are signs that this mail, or an edit of it, "
    "has left. Look in Sent."
)
_OLD_MAIL = (
    "It answers mail from before the store was restored, which may have had its answer already. "
    "Look in Sent."
)
_OLD_KEY = (
    "Its idempotency key {} used before the store was restored, so it may have been sent "
    "already. Look in Sent."
)


def doubt(tx: Tx, settings: Settings, draft: Draft, by: str, *, has_left: bool = False) -> Draft:
    """`has_left` is what the replaced store suggests."""
    has_signs = has_left or restores.suggests_leaving(draft.state, draft.error)
    changes: dict[str, Any] = {
        # Buttons of the rounds that were forgotten are still on show. By chance, since the same
        # backup may be restored twice.
        "round": draft.round + 100 + secrets.randbelow(4000),
        "error": _SIGNS if has_signs else FROM_BACKUP,
        # With these a copy in Sent settles it.
        "released_at": draft.released_at or draft.created_at,
        "route": draft.route or claims.policy(tx, settings).route(draft.account),
    }
    if draft.state is State.UNKNOWN:
        return drafts.note(tx, draft, Step.RESTORE, by, **changes)
    return drafts.move(tx, draft, Step.RESTORE, by, answer=None, **changes)


def without_signs(tx: Tx, settings: Settings) -> list[str]:
    """The drafts that only the restore has put in doubt, once Sent has had its say."""
    if (restore := restores.latest(tx)) is None:
        return []
    found = [it for it in drafts.listing(tx, [State.UNKNOWN]) if it.error == FROM_BACKUP]
    names = {draft.account for draft in found}
    for name in (it.name for it in settings.accounts if it.mailbox and it.name in names):
        known = folders.of_account(tx, name).values()
        is_behind = any(it.role is Role.SENT and it.lacks_recent for it in known)
        if is_behind or (folders.synced_at(tx, name) or restore.at) <= restore.at:
            raise Refused(
                f"The Sent folder of the account {name} has not been read since the restore, so "
                "nothing was changed. Start mailhold, or run `mailhold sync`, and try again."
            )
    return [draft.id for draft in found]


def was_passed_over(tx: Tx, draft: Draft) -> bool:
    """Whether it is from the backup, and nobody has yet asked if it left in the gap."""
    if (restore := restores.latest(tx)) is None:
        return False
    entries = audit.entries(tx, draft.id)
    is_doubted = any(it.action == Step.RESTORE and it.seq > restore.seq for it in entries)
    return entries[0].seq < restore.seq and not is_doubted


def reason_to_hold(tx: Tx, proposal: Proposal, parent: StoredMail | None) -> str | None:
    if (restore := restores.latest(tx)) is None:
        return None
    in_hand = proposal.during.mail if proposal.during else None
    causes = [mail for mail in (parent, in_hand) if mail]
    if any(mail.received_at <= restore.at for mail in causes):
        return _OLD_MAIL
    key = proposal.idempotency_key
    if key and restores.is_forgotten(tx, proposal.agent, key):
        return _OLD_KEY.format("was")
    if causes:
        return None
    if key and clock.now() < restore.keys_doubted_until:
        return _OLD_KEY.format("may have been")
    # Its parent may be mail from the gap that has not been fetched again yet.
    is_reply = isinstance(proposal.mail, bytes) and parse_headers(proposal.mail).in_reply_to
    return _OLD_MAIL if is_reply and clock.now() < restore.at + restores.RETRIES_LAST else None
