"""The header classifier: what a mail is, by its sender and the signal stored with it."""

from dataclasses import dataclass
from enum import StrEnum

from mailhold.message.model import Message
from mailhold.message.signals import Signal, is_mass_sender
from mailhold.triage.patterns import comparable_address
from mailhold.triage.values import Field, Rule, RuleList


class Verdict(StrEnum):
    IMPORTANT = "important"
    PROMOTIONAL = "promotional"
    AUTOMATED = "automated"
    AMBIGUOUS = "ambiguous"


@dataclass(frozen=True, slots=True)
class Classification:
    verdict: Verdict
    signal: str
    reason: str
    vip: Rule | None = None


_BY_SIGNAL: dict[str, Classification] = {
    signal: Classification(verdict, signal.value, reason)
    for signal, verdict, reason in (
        (Signal.CALENDAR, Verdict.IMPORTANT, "It is a calendar invitation."),
        (Signal.LIST_UNSUBSCRIBE, Verdict.PROMOTIONAL, "It has a List-Unsubscribe header."),
        (Signal.PRECEDENCE, Verdict.PROMOTIONAL, "Its Precedence header marks it as bulk mail."),
        (Signal.LIST_ID, Verdict.PROMOTIONAL, "It came through a list and is not a reply."),
        (Signal.AUTO_SUBMITTED, Verdict.AUTOMATED, "Its headers say that a program sent it."),
    )
}
_BY_ADDRESS = Classification(
    Verdict.AUTOMATED, "sender_localpart", "Its address is one that programs send from."
)
_NOTHING = Classification(Verdict.AMBIGUOUS, "none", "Its headers say nothing either way.")


def classify(message: Message, vips: RuleList) -> Classification:
    # Any author counts here, since being a VIP only ever keeps mail by itself.
    for author in message.authors or filter(None, [message.sender]):
        if vip := vips.for_address(comparable_address(author.address)):
            reason = "Its sender is a VIP." if vip.field is Field.SENDER else "Its domain is a VIP."
            return Classification(Verdict.IMPORTANT, f"vip_{vip.field}", reason, vip)
    if signal := message.signal:
        by_platform = Classification(Verdict.AUTOMATED, signal, "A mailing platform sent it.")
        return _BY_SIGNAL.get(signal, by_platform)
    return _BY_ADDRESS if message.sender and is_mass_sender(message.sender.address) else _NOTHING
