"""What a whole room is told, apart from cards. No I/O."""

from collections.abc import Sequence

from mailhold.approvals.card import Card
from mailhold.approvals.chat.buttons import SHOW_NEXT
from mailhold.approvals.chat.channel import Post
from mailhold.approvals.chat.layout import status
from mailhold.message.visible import make_visible
from mailhold.outbound.draft import FROM_BACKUP, Draft
from mailhold.outbound.states import State
from mailhold.spans import block, clip, counted, line, strong, value

MOST_LISTED = 10


def news_of(draft: Draft) -> str | None:
    """Names the turn of events that a person has to hear of, so that it is announced once."""
    if draft.bounce_ref:
        return f"bounced:{draft.bounce_ref}"
    # The restore's own notice speaks for these, which can be hundreds.
    why = {State.UNKNOWN: draft.error, State.HELD: draft.reason}.get(draft.state)
    if why == FROM_BACKUP:
        return None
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


def reminder(labels: Sequence[str], hours_left: float, url: str) -> Post:
    hours, minutes = round(hours_left), max(1, round(hours_left * 60))
    left = counted(hours, "hour") if hours_left >= 1.5 else counted(minutes, "minute")
    return Post(
        (
            *line("⏰ ", strong(f"{counted(len(labels), 'draft')} will expire"), f" in {left}."),
            *line(block(_listed(labels))),
            *line(f"This is the only reminder. Decide on the cards, or the review page: {url}"),
        )
    )


def waiting(count: int, oldest: Sequence[Draft], paused_by: str | None, url: str) -> Post:
    text = [*line("📋 ", strong(f"Waiting for a decision: {counted(count, 'draft')}"))]
    if oldest:
        text += line(block(_listed([f"{draft.id} {label_of(draft)}" for draft in oldest], count)))
        text += line(f"Review page: {url}")
    if paused_by:
        text += line("Sending is paused by ", value(paused_by))
    return Post(tuple(text))


def paused(by: str) -> Post:
    text = line("⏸️ ", strong("Sending is paused"), " by ", value(by))
    return Post((*text, *line("Approving still works. Nothing leaves until someone resumes.")))


def resumed(by: str) -> Post:
    return Post(line("▶️ ", strong("Sending is resumed"), " by ", value(by)))


def replaced(draft_id: str) -> Post:
    return Post(line("This card is out of date. Draft ", value(draft_id), " gets a new one."))


def _listed(entries: Sequence[str], count: int | None = None) -> str:
    more = (count or len(entries)) - MOST_LISTED
    return "\n".join([*entries[:MOST_LISTED], *([f"and {more:,} more"] if more > 0 else [])])
