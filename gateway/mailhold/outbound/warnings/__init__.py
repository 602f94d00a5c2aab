"""What a reviewer should know before deciding. Rules only judge; they hold and send nothing.

A warning's `detail` goes to the agent too. Whatever comes from other mail or from the settings
belongs in its `evidence`, and a secret belongs in neither.
"""

from collections.abc import Callable

from mailhold.config import Settings
from mailhold.message.model import FrozenMail
from mailhold.outbound.draft import Caution
from mailhold.outbound.warnings import hidden, links, passages, people, wording
from mailhold.outbound.warnings.case import Case
from mailhold.outbound.warnings.gathering import gather
from mailhold.outbound.warnings.overtaking import mark_stale, stale, staleness
from mailhold.store import Tx
from mailhold.store.messages import StoredMail

__all__ = ["mark_stale", "staleness", "warnings_for"]

# In the order in which a card shows them.
_RULES: tuple[Callable[[Case], Caution | None], ...] = (
    wording.secret,
    people.lookalike_domain,
    passages.foreign_text,
    hidden.hidden_content,
    stale,
    people.flagged_parent,
    people.unauthenticated_parent,
    people.reply_to_differs,
    people.outside_thread,
    people.new_recipient,
    people.bcc,
    people.many_recipients,
    links.unknown_link,
    wording.placeholder,
    wording.missing_attachment,
)


def warnings_for(
    tx: Tx,
    settings: Settings,
    mail: FrozenMail,
    *,
    account: str,
    parent: StoredMail | None,
    is_forward: bool,
) -> list[Caution]:
    """Only reads. The grave ones come first."""
    case = gather(tx, settings, mail, settings.account(account), parent, is_forward)
    return [warning for rule in _RULES if (warning := rule(case))]
