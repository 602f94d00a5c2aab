"""Whether a reader's words carry anything out of the mail's body."""

import re

from mailhold.message.characters import seen_characters
from mailhold.message.codes import find_codes
from mailhold.message.folding import fold
from mailhold.message.links import split_links
from mailhold.message.model import Message
from mailhold.triage.values import Failure

# Any honest summary shares a few words with its mail. These many in a row are a quotation.
_WORDS = 6
_LETTERS = 32
_LETTERS_OF_A_SENTENCE = 16
_LETTERS_IN_QUOTES = 8
_LETTERS_OF_A_SECRET = 5
_MOST_CHARACTERS = 40_000

_LINK_OR_MARKUP = re.compile(
    r"://|\bwww\.|\b(?:mailto|javascript|data|tel):\S|\[link:|\]\(|`|</?[a-z][^<>]*>|\$\(|&&"
    r"|\|\s*(?:ba|z)?sh\b|\w\.[a-z]{2,}/\w",
    re.IGNORECASE,
)
_NOT_LETTER = re.compile(r"[\W_]+")
_SENTENCE_END = re.compile(r"[.!?。！？](?:\s|$)|\n")
_IN_QUOTES = re.compile(r"""["“„«]([^"“”«»]+)|(?<!\w)['‘]([^'‘’]+)['’](?!\w)""")
_WHOLE_WORD_LETTER = re.compile("[\u3040-\u9fff\uac00-\ud7af]")
_TOKEN = re.compile(r"[a-z0-9]+(?:[-_][a-z0-9]+)*", re.IGNORECASE)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_WORD_OR_AMOUNT = re.compile(r"\D+|\d{1,4}(?:st|nd|rd|th|[ap]m|h|-?[a-z]{3,6})?")
_LONG_NUMBER = re.compile(r"\d(?:[ -]?\d){8,}")


def leak_in(words: str, message: Message, given: str) -> Failure | None:
    """`given` is the text that the reader had.

    The subject and the sender may be repeated, since reports show them anyway.
    """
    words = seen_characters(words)
    if _LINK_OR_MARKUP.search(words) or split_links(words, whole=False)[1]:
        return Failure.LINK_OR_CODE
    whole = seen_characters(message.text[:_MOST_CHARACTERS])
    said, text = _letters(words), f"{given}\n{whole}"
    codes = find_codes(message.subject, whole)
    if find_codes("", words) or any(_letters(code) in said for code in codes):
        return Failure.LINK_OR_CODE
    sender = f"{message.sender.name} {message.sender.address}" if message.sender else ""
    shown, body = _letters(f"{message.subject} {sender}"), _letters(text)
    pieces = (*_runs(words, said), *_secrets(words, given), *_sentences(text))
    if any(piece in said and piece in body and piece not in shown for piece in pieces):
        return Failure.QUOTE
    return None


def _letters(text: str) -> str:
    """With case, spacing and punctuation gone. A character that is a word counts as three."""
    return _WHOLE_WORD_LETTER.sub(r"\g<0>\g<0>\g<0>", _NOT_LETTER.sub("", fold(text)))


def _runs(words: str, said: str) -> list[str]:
    each = words.split()
    by_words = (_letters("".join(each[at : at + _WORDS])) for at in range(len(each) - _WORDS + 1))
    quoted = (_letters(double or single) for double, single in _IN_QUOTES.findall(words))
    return [
        *(said[at : at + _LETTERS] for at in range(len(said) - _LETTERS + 1)),
        *(run for run in by_words if len(run) >= _LETTERS_OF_A_SENTENCE),
        *(run for run in quoted if len(run) >= _LETTERS_IN_QUOTES),
    ]


def _secrets(words: str, given: str) -> list[str]:
    """What could be a password, a key or an account's number, for which one word is enough."""
    both = _ISO_DATE.sub(" ; ", f"{words}\n{given}")
    numbered = (t for t in _TOKEN.findall(both) if not _WORD_OR_AMOUNT.fullmatch(t.lower()))
    # A mail may shout any word, so these count only where the reader spells them so too.
    odd = (t for t in _TOKEN.findall(words) if "_" in t or (len(t) >= 10 and t.isupper()))
    secrets = map(_letters, (*numbered, *odd, *_LONG_NUMBER.findall(both)))
    return [secret for secret in secrets if len(secret) >= _LETTERS_OF_A_SECRET]


def _sentences(text: str) -> set[str]:
    letters = map(_letters, _SENTENCE_END.split(text))
    return {sentence for sentence in letters if len(sentence) >= _LETTERS_OF_A_SENTENCE}
