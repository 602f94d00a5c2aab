"""Rules as questions to the search index. So a changed rule holds for old mail at once."""

from collections.abc import Collection, Iterable
from contextlib import suppress

import idna

from mailhold.config.dossiers import Project
from mailhold.message.addresses import domain_of
from mailhold.message.criteria import Criterion, Not, Phrase, Tagged, all_of, any_of
from mailhold.message.model import Kind
from mailhold.message.terms import Field, tag, terms_of

BY_PEOPLE = Tagged(tag("kind", Kind.HUMAN.value))
RECIPIENTS = (Field.TO, Field.CC)


def of_projects(projects: Iterable[Project], own: Collection[str]) -> Criterion | None:
    """None if they have no rules."""
    parts: list[Criterion] = []
    parties: list[str] = []
    for project in projects:
        parties += [*project.senders, *project.domains]
        parts += [_subject(words) for words in project.subjects]
    if parties:
        parts.append(exchanged_with(parties, own))
    return all_of(BY_PEOPLE, any_of(*parts)) if parts else None


def exchanged_with(parties: Collection[str], own: Collection[str]) -> Criterion:
    """Their mail, and ours to them. A rule for our own domain does not take all that we write."""
    theirs = naming(parties, Field.FROM)
    if not own:
        return theirs
    ours = naming(own, Field.FROM)
    if others := set(own).difference(parties):
        theirs = all_of(theirs, Not(naming(others, Field.FROM)))
    return any_of(theirs, all_of(ours, naming(parties, *RECIPIENTS)))


def naming(parties: Iterable[str], *fields: Field) -> Criterion:
    spellings = sorted({each for party in parties for each in _spellings(party)})
    return any_of(*(Tagged(tag(field, each)) for field in fields for each in spellings))


def covers(parties: Collection[str], address: str) -> bool:
    """As the index has it: a domain covers its subdomains."""
    local, labels = address.rpartition("@")[0].lower(), domain_of(address).split(".")
    domains = [f"@{'.'.join(labels[start:])}" for start in range(len(labels))]
    return any(each in parties for each in (local + domains[0], *domains))


def _subject(words: str) -> Criterion:
    return Phrase(tuple(terms_of(words)), (Field.SUBJECT,), words.endswith("*"))


def _spellings(party: str) -> list[str]:
    """Mail has an international domain in either of its forms."""
    local, _, domain = party.rpartition("@")
    if "xn--" in domain:
        with suppress(UnicodeError):
            return [party, f"{local}@{idna.decode(domain)}"]
    return [party]
