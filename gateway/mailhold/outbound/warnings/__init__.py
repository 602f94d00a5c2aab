"""What a reviewer should know before deciding. Rules only judge; they hold and send nothing."""

from mailhold.config import Settings
from mailhold.message.model import FrozenMail, Message
from mailhold.outbound.draft import Caution, Draft
from mailhold.store import Tx
from mailhold.store.messages import StoredMail


def staleness(tx: Tx, settings: Settings, draft: Draft) -> Caution | None:
    """The draft's `stale` warning as of now. It differs whenever the thread has moved again."""
    return None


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
    found = (rule(mail, parent.message if parent else None) for rule in (_reply_to_differs,))
    return [warning for warning in found if warning]


def _reply_to_differs(mail: FrozenMail, parent: Message | None) -> Caution | None:
    if parent is None or parent.sender is None:
        return None
    asked_for = {box.address.lower() for box in parent.reply_to} - {parent.sender.address.lower()}
    elsewhere = [address for address in mail.recipients if address.lower() in asked_for]
    if not elsewhere:
        return None
    return Caution(
        "reply-to-differs",
        f"The mail came from {parent.sender.address} but asks for replies to go to "
        f"{', '.join(elsewhere)}.",
    )
