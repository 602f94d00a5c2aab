"""`unknown-link`: the links in a draft, and which of them its thread accounts for."""

import re
from collections.abc import Collection, Iterable

from mailhold.message.links import split_links
from mailhold.outbound.draft import Caution
from mailhold.outbound.warnings.case import Case, listed
from mailhold.outbound.warnings.content import Content, start_of
from mailhold.outbound.warnings.domains import PROVIDERS, read_domain

_MOST_TARGETS = 2000
_LONGEST_TARGET = 2000
_QUOTED_LINE = re.compile(r"^>.*", re.MULTILINE)


def links_in(text: str) -> dict[str, str]:
    """Each link with the host that it leads to."""
    links = split_links(text, whole=True)[1]
    hosts = split_links(text, whole=False)[1] if links else []
    return {
        link: host.removeprefix("[link: ").removesuffix("]")
        for link, host in zip(links, hosts, strict=True)
    }


def links_of(subject: str, content: Content) -> dict[str, str]:
    targets = [target for page in content.pages for _, target in page.links]
    targets += (target for page in content.pages for target in page.remote)
    absolute = (
        f"https:{target}" if target.startswith("//") else target
        for target in targets[:_MOST_TARGETS]
    )
    spelled_out = start_of(" ".join(target[:_LONGEST_TARGET] for target in absolute))
    return links_in(f"{subject} {content.prose} {spelled_out}")


def outside(links: dict[str, str], domains: Iterable[str]) -> dict[str, str]:
    sites = {read_domain(domain).registered for domain in domains} - PROVIDERS
    return {link: host for link, host in links.items() if read_domain(host).registered not in sites}


def not_in(links: dict[str, str], texts: Collection[str]) -> dict[str, str]:
    """The very link must be there. One to the same host could carry anything away."""
    known = {link.rstrip("/") for link in split_links(start_of(*texts), whole=True)[1]}
    return {link: host for link, host in links.items() if link.rstrip("/") not in known}


def is_linked_by_author(host: str, text: str) -> bool:
    return host in links_in(_QUOTED_LINE.sub("", text)).values()


def unknown_link(case: Case) -> Caution | None:
    if not case.strange_links:
        return None
    return Caution(
        "unknown-link",
        "It has a link that is not from this thread, to a site that this account has not linked "
        "to before.",
        f"It leads to {listed(case.strange_links.values())}.",
    )
