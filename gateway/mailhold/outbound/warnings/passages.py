"""`foreign-text`: a passage that comes from mail which these recipients never had.

The draft is cut into phrases, whose rarer words the search index looks up. The mails found are
compared with it word by word. A passage of `SHORTEST_PASSAGE` words always holds one whole phrase.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import groupby

from mailhold.message.terms import terms_of
from mailhold.outbound.draft import Caution
from mailhold.outbound.warnings.case import Case
from mailhold.outbound.warnings.content import MOST_CHARACTERS, Content, start_of
from mailhold.outbound.warnings.stock_words import STOCK_WORDS
from mailhold.store.precedents import Sketch

PHRASE = 7
SHORTEST_PASSAGE = 2 * PHRASE - 1
MOST_PHRASES = 150
# Chinese and Japanese have a term for each character, so words alone are no measure.
_FEWEST_CHARACTERS = 60
_FEWEST_TELLING_WORDS = 5
# An account repeats itself, so it takes more to make its own words foreign.
_FEWEST_TELLING_WORDS_OF_OURS = 12
# What stands in this many threads is boilerplate.
_MANY_THREADS, _MANY_THREADS_OF_OURS = 3, 2
_SHOWN_WORDS = 8
_SIGNATURE = re.compile(r"\n-- ?\n(?:[^\n]{1,200}(?:\n|\Z)){1,8}")

Phrase = tuple[str, ...]


def written_terms(content: Content) -> list[str]:
    """Without the short headers, whose names and addresses are in thousands of mails."""
    lines = map(terms_of, start_of(content.labels).split("\n"))
    long_labels = [term for line in lines if len(line) >= SHORTEST_PASSAGE for term in line]
    return terms_of(f"{content.prose}\n{start_of(*content.files)}") + long_labels


def words_to_look_up(terms: Sequence[str], parent_text: str) -> list[Phrase]:
    blocks = dict.fromkeys(zip(*[iter(terms)] * PHRASE, strict=False))
    telling = [block for block in blocks if len(set(block) - STOCK_WORDS) > 1]
    if telling:
        quoted = set(_phrases(terms_of(parent_text[:MOST_CHARACTERS])))
        telling = [block for block in telling if block not in quoted]
    if len(telling) > MOST_PHRASES:
        telling = [telling[n * len(telling) // MOST_PHRASES] for n in range(MOST_PHRASES)]
    return [_rarest(block) for block in telling]


def _rarest(phrase: Phrase) -> Phrase:
    """Its telling words, and at least three. Looking up "the" costs more than all of them."""
    words = sorted(dict.fromkeys(phrase), key=lambda word: (word in STOCK_WORDS, -len(word)))
    return tuple(words[: max(3, len(set(phrase) - STOCK_WORDS))])


def foreign_text(case: Case) -> Caution | None:
    if not case.echoes:
        return None
    phrases = list(_phrases(case.terms))
    holders = _strange_holders(case, set(phrases))
    start = 0
    for is_foreign, group in groupby(phrases, holders.__contains__):
        run = list(group)
        words = case.terms[start : start + len(run) + PHRASE - 1]
        start += len(run)
        if is_foreign and _tells_something(words, sources := holders[run[len(run) // 2]]):
            source = sources[0]
            day = datetime.fromtimestamp(source.received_at, UTC)
            # Those who see this account's cards may have no business with another's mail.
            origin = f"from {source.sender or 'an unknown sender'}"
            if source.account != case.account.name:
                origin = f"in the account {source.account}"
            return Caution(
                "foreign-text",
                f"A passage of {len(words)} words is also in another thread's mail, which not "
                "all of these recipients had.",
                # A word with a digit in it may be a key, and no warning keeps one.
                f'It starts "{" ".join(w if w.isalpha() else "…" for w in words[:_SHOWN_WORDS])}" '
                f"and is in the mail {source.ref} of {day:%Y-%m-%d}, {origin}.",
            )
    return None


def _strange_holders(case: Case, wanted: set[Phrase]) -> dict[Phrase, list[Sketch]]:
    """The phrases that are neither known to the recipients nor boilerplate, with their mails."""
    signatures = (identity.signature for identity in case.account.identities)
    for text in (case.parent_text[:MOST_CHARACTERS], *signatures):
        wanted.difference_update(_phrases(terms_of(text)))
    here = {mail.thread_ref for mail in case.thread}
    holders: dict[Phrase, list[Sketch]] = defaultdict(list)
    for mail, text in case.echoes:
        if mail.thread_ref in here or mail.parties.issuperset(case.others):
            wanted.difference_update(_phrases(terms_of(text)))
        else:
            for phrase in wanted.intersection(_phrases(terms_of(_SIGNATURE.sub("\n", text)))):
                holders[phrase].append(mail)
    return {
        phrase: mails
        for phrase, mails in holders.items()
        if phrase in wanted and not _is_boilerplate(mails)
    }


def _is_boilerplate(mails: Sequence[Sketch]) -> bool:
    threads = {mail.thread_ref for mail in mails}
    ours = {mail.thread_ref for mail in mails if mail.is_sent}
    # Where we only quoted it, the first to have it is someone else's mail.
    is_stock_answer = len(ours) >= _MANY_THREADS_OF_OURS and _is_ours(mails)
    return is_stock_answer or len(threads) >= _MANY_THREADS


def _is_ours(mails: Sequence[Sketch]) -> bool:
    return min(mails, key=lambda mail: (mail.received_at, mail.id)).is_sent


def _tells_something(words: Sequence[str], sources: Sequence[Sketch]) -> bool:
    if len(words) < SHORTEST_PASSAGE or len(" ".join(words)) < _FEWEST_CHARACTERS:
        return False
    telling = set(words) - STOCK_WORDS
    has_figures = any(len(word) > 2 and not word.isalpha() for word in telling)
    is_routine = _is_ours(sources) and not has_figures
    return len(telling) >= (_FEWEST_TELLING_WORDS_OF_OURS if is_routine else _FEWEST_TELLING_WORDS)


def _phrases(terms: Sequence[str]) -> Iterator[Phrase]:
    return zip(*(terms[offset:] for offset in range(PHRASE)), strict=False)
