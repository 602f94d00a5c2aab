"""Rules about who gets a draft, and who wrote the mail that it answers."""

import re

from mailhold.message.addresses import domain_of
from mailhold.message.authentication import authenticated
from mailhold.message.flags import explain
from mailhold.outbound.draft import Caution
from mailhold.outbound.warnings.case import Case, listed
from mailhold.outbound.warnings.domains import OFTEN_MISTYPED, PROVIDERS, passes_for, read_domain

MOST_RECIPIENTS = 10
_MOST_THREAD_DOMAINS = 200
_DMARC_FAILED = re.compile(r"\bdmarc\s*=\s*fail\b", re.IGNORECASE)


def lookalike_domain(case: Case) -> Caution | None:
    for domain in case.new_domains:
        new = read_domain(domain)
        if new.registered in PROVIDERS:
            continue
        trusted = [*case.own_domains, *case.known_domains]
        for name in (*trusted, *_in_thread_by_then(case, domain), *OFTEN_MISTYPED):
            if passes_for(new, known := read_domain(name)):
                if any(read_domain(each).registered == new.registered for each in trusted):
                    break
                return Caution(
                    "lookalike-domain",
                    f"The domain {domain} looks like another one, and has never been written to.",
                    f"It resembles {known.registered}.",
                )
    return None


def _in_thread_by_then(case: Case, domain: str) -> list[str]:
    """An impostor who joins a thread casts no doubt on those who were there before."""
    seen: set[str] = set()
    for mail in case.thread:
        seen |= {domain_of(address) for address in mail.parties}
        if domain in seen:
            break
    return sorted(seen - {""})[:_MOST_THREAD_DOMAINS]


def new_recipient(case: Case) -> Caution | None:
    if not case.strangers:
        return None
    return Caution("new-recipient", f"This account has never written to {listed(case.strangers)}.")


def outside_thread(case: Case) -> Caution | None:
    if case.parent is None:
        return None
    inside = {address for mail in case.thread for address in mail.parties}
    outside = [address for address in case.others if address not in inside]
    if case.is_forward:
        firm = set(case.own_domains) - PROVIDERS
        outside = [address for address in outside if domain_of(address) not in firm]
    if not outside:
        return None
    return Caution("outside-thread", f"Not part of this thread so far: {listed(outside)}.")


def reply_to_differs(case: Case) -> Caution | None:
    if case.parent is None or (sender := case.parent.message.sender) is None:
        return None
    asked_for = {box.address.lower() for box in case.parent.message.reply_to}
    asked_for.discard(sender.address.lower())
    elsewhere = [address for address in case.mail.recipients if address.lower() in asked_for]
    if not elsewhere:
        return None
    return Caution(
        "reply-to-differs",
        f"The mail came from {sender.address} but asks for replies to go to {listed(elsewhere)}.",
    )


def bcc(case: Case) -> Caution | None:
    blind = [address for address in case.mail.bcc if address.lower() in case.others]
    if not blind:
        return None
    return Caution("bcc", f"A blind copy goes to {listed(blind)}.")


def many_recipients(case: Case) -> Caution | None:
    if len(case.others) <= MOST_RECIPIENTS:
        return None
    return Caution("many-recipients", f"It goes to {len(case.others)} addresses.")


def flagged_parent(case: Case) -> Caution | None:
    if case.parent is None or not (flags := case.parent.message.flags):
        return None
    return Caution(
        "flagged-parent",
        "The original mail may have been written to steer the agent.",
        " ".join(map(explain, flags)),
    )


def unauthenticated_parent(case: Case) -> Caution | None:
    if case.parent is None or case.parent.is_sent:
        return None
    message, account = case.parent.message, case.account
    if account.authserv_ids and not account.trust_from_header:
        is_doubtful = not authenticated(message, account.authserv_ids)
    else:
        # No header can be trusted to vouch for a mail here, but nobody forges a failure.
        is_doubtful = any(map(_DMARC_FAILED.search, message.authentication_results))
    if not is_doubtful:
        return None
    return Caution(
        "unauthenticated-parent",
        "The mail server did not confirm who sent the original mail, so its From may be forged.",
    )
