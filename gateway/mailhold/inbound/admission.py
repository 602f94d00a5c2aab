"""Decides which arrivals an agent is handed. Everything is stored either way."""

from mailhold.config import Account, AdmitRule
from mailhold.followups.digest_mark import is_digest
from mailhold.message.addresses import matches
from mailhold.message.authentication import authenticated
from mailhold.message.kinds import is_no_reply
from mailhold.message.model import Kind, Message

_AUTOMATED = {
    Kind.LIST: "It came through a mailing list or was sent in bulk.",
    Kind.AUTO_REPLY: "It is an automatic message.",
    Kind.REPORT: "It is an automatic report.",
}


def refusal(account: Account, message: Message) -> str | None:
    """Why the agent is not handed this mail, or None if it is."""
    if is_digest(message):
        return "It is marked as a digest, which is for the owner alone."
    if message.kind is Kind.BOUNCE:
        return "It is a bounce."
    if message.sender is None:
        return "It does not name exactly one sender."
    sender = message.sender.address
    rules = [rule for rule in account.admit if _applies(rule, message, sender)]
    # A rule for a group address or list must not let every absence notice through with it.
    if not any(rule.sender for rule in rules):
        if sender.lower() in account.addresses:
            return "It is from this account's own address."
        if message.kind in _AUTOMATED and not (rules and message.kind is Kind.LIST):
            return _AUTOMATED[message.kind]
        if all(is_no_reply(box.address) for box in message.reply_to or [message.sender]):
            return "Its sender takes no replies."
    if unwanted := unwanted_sender(account, message):
        return unwanted
    if message.problem and not message.text:
        return f"Its body could not be read: {message.problem}"
    return None


def unwanted_sender(account: Account, message: Message) -> str | None:
    if "*" in account.allowed_senders:
        return None
    if not account.allowed_senders:
        return "No sender is admitted, because allowed_senders is not set."
    if not (message.sender and matches(message.sender.address, account.allowed_senders)):
        return "Its sender is not in allowed_senders."
    if not account.trust_from_header and not authenticated(message, account.authserv_ids):
        return "Its sender is in allowed_senders, but the mail server did not authenticate it."
    return None


def _applies(rule: AdmitRule, message: Message, sender: str) -> bool:
    recipients = [*(box.address for box in (*message.to, *message.cc)), *message.delivered_to]
    return (
        (rule.sender is None or matches(sender, [rule.sender]))
        and (rule.to is None or any(matches(address, [rule.to]) for address in recipients))
        and (rule.list_id is None or rule.list_id.strip("<>").lower() == message.list_id)
    )
