"""Reads from the store and the settings all that the rules need, and no more."""

import contextlib
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest

from mailhold import oauth
from mailhold.config import Account, Secret, Settings
from mailhold.config.secret import CommandSecret
from mailhold.config.section import Section
from mailhold.errors import SettingsError
from mailhold.message.addresses import domain_of
from mailhold.message.model import FrozenMail
from mailhold.message.terms import terms_of
from mailhold.outbound.warnings import links, passages
from mailhold.outbound.warnings.case import Case
from mailhold.outbound.warnings.content import Content, content_of
from mailhold.store import Tx, hits, precedents
from mailhold.store.messages import StoredMail
from mailhold.store.precedents import Sketch

_HOLDERS_OF_A_PHRASE = 8
_MOST_ECHOES = 48
_LATEST_OF_A_THREAD = 20
_MOST_HOSTS = 10
_SENT_MAILS_FOR_A_HOST = 5

# Settings never change, and a process has one set of them.
_last_secrets: tuple[Settings, list[Secret]] | None = None


def gather(
    tx: Tx,
    settings: Settings,
    mail: FrozenMail,
    account: Account,
    parent: StoredMail | None,
    is_forward: bool,
) -> Case:
    content = content_of(mail, parent.message if parent and is_forward else None)
    thread = precedents.thread_of(tx, parent.ref) if parent else []
    others = [a for a in map(str.lower, mail.recipients) if a not in account.addresses]
    own_domains = {domain_of(a) for each in settings.accounts for a in each.addresses}
    domains = [d for d in dict.fromkeys(map(domain_of, others)) if d not in own_domains]
    known_domains = precedents.written_domains(tx) if domains else frozenset()
    sender = parent.message.sender if parent and not is_forward else None
    terms = passages.written_terms(content)
    return Case(
        mail=mail,
        content=content,
        account=account,
        parent=parent,
        is_forward=is_forward,
        thread=thread,
        cleared=precedents.cleared_in_thread_of(tx, parent.ref) if parent else [],
        others=others,
        strangers=[
            address
            for address in others
            if not (sender and address == sender.address.lower())
            and not precedents.has_written_to(tx, account.name, address)
        ],
        new_domains=[domain for domain in domains if domain not in known_domains],
        known_domains=known_domains,
        own_domains=own_domains,
        own_secrets=list(_own_secrets(settings)),
        strange_links=_strange_links(tx, mail, content, account, thread, [*own_domains, *domains]),
        terms=terms,
        echoes=_echoes(tx, terms, parent.message.text if parent else ""),
    )


def _echoes(tx: Tx, terms: Sequence[str], parent_text: str) -> list[tuple[Sketch, str]]:
    groups = passages.words_to_look_up(terms, parent_text)
    holders = hits.holders_of(tx, groups, passages.PHRASE, _HOLDERS_OF_A_PHRASE)
    holders.sort(key=len)
    # In turns, so that the holders of a stock phrase do not crowd out that of a rare one.
    in_turns = dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*holders))))
    return precedents.with_texts(tx, list(in_turns)[:_MOST_ECHOES])


def _strange_links(
    tx: Tx,
    mail: FrozenMail,
    content: Content,
    account: Account,
    thread: Sequence[Sketch],
    domains: Sequence[str],
) -> dict[str, str]:
    found = links.links_of(mail.subject, content)
    if not found:
        return found
    signatures = " ".join(identity.signature for identity in account.identities)
    found = links.outside(found, [*domains, *links.links_in(signatures).values()])
    if found and thread:
        latest = precedents.with_texts(tx, [m.position for m in thread[-_LATEST_OF_A_THREAD:]])
        found = links.not_in(found, [f"{each.subject} {text}" for each, text in latest])
    usual = {
        host
        for host in list(dict.fromkeys(found.values()))[:_MOST_HOSTS]
        for text in precedents.sent_texts_with(
            tx, account.name, terms_of(host), _SENT_MAILS_FOR_A_HOST
        )
        if links.is_linked_by_author(host, text)
    }
    return {link: host for link, host in found.items() if host not in usual}


def _own_secrets(settings: Settings) -> Iterator[str]:
    global _last_secrets
    last = _last_secrets
    if last is None or last[0] is not settings:
        last = _last_secrets = settings, list(dict.fromkeys(_secrets_in(settings)))
    for secret in last[1]:
        # Whatever needs the secret reports that its file cannot be read.
        with contextlib.suppress(SettingsError):
            yield secret.reveal()
    for account in settings.accounts:
        if account.oauth:
            yield from oauth.tokens_held(account.oauth)


def _secrets_in(value: object) -> Iterator[Secret]:
    """Not those from a command, which may be slow or ask a person."""
    if isinstance(value, Secret) and not isinstance(value, CommandSecret):
        yield value
    elif isinstance(value, Section):
        yield from _secrets_in(vars(value))
    elif isinstance(value, dict | tuple | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _secrets_in(item)
