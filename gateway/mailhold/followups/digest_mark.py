"""How a digest is known again when it comes back through a mailbox.

The mark is in the Message-ID, which every account's copy keeps. An answer or a forward has an id
of its own, and is ordinary mail. Anyone can forge the mark, so it may only ever cost a mail
attention: it must never be a reason to trust one.
"""

import re
import secrets

from mailhold.message.model import Kind, Message

_MARK = re.compile(r"<mailhold-digest\.[0-9a-f]{32}@[^<>@\s]+>")


def new_digest_id(domain: str) -> str:
    return f"<mailhold-digest.{secrets.token_hex(16)}@{domain}>"


def is_digest_id(message_id: str | None) -> bool:
    return message_id is not None and _MARK.fullmatch(message_id) is not None


def is_digest(message: Message) -> bool:
    """Only mail that also says a machine sent it counts, and that is owed no answer anyway."""
    if message.kind is Kind.HUMAN:
        return False
    ids = [message.message_id, message.original_message_id]
    if message.kind is Kind.BOUNCE:
        # It holds the digest's text.
        ids.append(message.bounced_message_id)
    elif not message.in_reply_to:
        # A digest refers to itself, since some providers replace the Message-ID.
        ids += message.references if message.kind is Kind.REPORT else ()
    return any(map(is_digest_id, ids))
