"""The messages that are not cards. No I/O."""

from collections.abc import Sequence

from mailhold.approvals.card import Card
from mailhold.approvals.chat.buttons import SHOW_NEXT
from mailhold.approvals.chat.channel import Limits, Post
from mailhold.approvals.chat.layout import status
from mailhold.approvals.chat.text import block, clip, counted, line, strong, value
from mailhold.message.visible import make_visible
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State

_MOST_LISTED = 10


def news_of(draft: Draft) -> str | None:
    """Names the turn of events that a person has to hear of, so that it is announced once."""
    if draft.bounce_ref:
        return f"bounced:{draft.bounce_ref}"
    # One name for both: `unknown` becomes `failed` only on a person's word.
    if draft.state in (State.UNKNOWN, State.FAILED):
        return f"undelivered:{draft.round}"
    if draft.state is State.EXPIRED or (draft.state is State.HELD and draft.reason):
        return f"{draft.state}:{draft.round}"
    return None


def label_of(draft: Draft) -> str:
    recipients, subject = ", ".join(draft.recipients)[:200], draft.subject[:200] or "(no subject)"
    return " · ".join(clip(make_visible(s, one_line=True), 80) for s in (recipients, subject))


def announcement(card: Card, message: str) -> Post:
    about = line("Draft ", value(card.draft.id), " to ", value(label_of(card.draft)))
    return Post((*status(card), *about), reply_to=message)


def expiry(labels: Sequence[str], url: str) -> Post:
    return Post(
        (
            *line("⌛ ", strong(f"{counted(len(labels), 'draft')} expired."), " Nothing was sent."),
            *line(block(_listed(labels))),
            *line(f"To bring one back, use its card or the review page: {url}"),
        )
    )


def agent_failures(refs: Sequence[str], url: str) -> Post:
    return Post(
        (
            *line("⚠️ ", strong(f"The agent keeps failing on {counted(len(refs), 'mail')}.")),
            *line(block(_listed(refs))),
            *line(f"The review page lists each with the reason: {url}"),
        )
    )


def fold(labels: Sequence[str]) -> Post:
    if not labels:
        return Post(line("📚 No more drafts are waiting behind this notice."))
    return Post(
        (
            *line("📚 ", strong(f"{counted(len(labels), 'more draft')} held in one thread")),
            *line("Next: ", value(labels[0])),
            *line("Each gets its card as you decide the ones before it."),
        ),
        (SHOW_NEXT,),
    )


def edit_prompt(draft: Draft, message: str, limits: Limits) -> Post:
    text = [*line("✏️ ", strong("Reply with the new text"), " for draft ", value(draft.id))]
    if draft.body != draft.text:
        text += line("The signature and the quoted mail stay below it.")
    body = make_visible(draft.body[: limits.text_units]).strip()
    if clip(body, limits.text_units - 300) != body:
        text += line("Your reply replaces all of it. For a long text, the review page is easier.")
    elif body:
        text += [*line("As it stands, to copy:"), *line(block(body))]
    return Post(tuple(text), reply_to=message, wants_reply=True)


def refusal(reason: str, message: str) -> Post:
    return Post((*line("Nothing changed."), *line(block(clip(reason, 1000)))), reply_to=message)


def hint(message: str) -> Post:
    return Post(
        (
            *line(
                "Nothing changed. To edit a draft, press Edit on its card, then reply with text"
                " to the message that asks for it."
            ),
            *line("To reject it with a reason, reply to its card with ", value("/reject why")),
        ),
        reply_to=message,
    )


def _listed(entries: Sequence[str]) -> str:
    more = len(entries) - _MOST_LISTED
    return "\n".join([*entries[:_MOST_LISTED], *([f"and {more:,} more"] if more > 0 else [])])
