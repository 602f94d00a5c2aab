"""A card laid out for the terminal, whole. All of the mail's text stands behind the bar."""

from functools import partial

from mailhold.approvals.approving import expiry
from mailhold.approvals.card import NOTE_LABEL, Card, MailView
from mailhold.cli import screen
from mailhold.cli.desk import Desk
from mailhold.outbound.draft import STALE, Caution
from mailhold.outbound.states import State

_USUAL_FIELDS = ("From", "To", "Cc", "Bcc", "Subject")
_CHANGE_STYLES = {"+": "green", "-": "red", " ": "dim"}


def show_card(desk: Desk, card: Card, *, stderr: bool = False) -> None:
    say, field = partial(screen.say, stderr=stderr), partial(screen.field, stderr=stderr)
    draft, settings = card.draft, desk.reviewer.settings
    for warning in card.warnings:
        _show_warning(warning, stderr)
    if card.warnings:
        say()
    if card.parent:
        say(card.parent_label, "bold")
        _show_parent(card.parent, stderr)
        say()
    if card.note:
        say(NOTE_LABEL, "bold")
        field("Agent", card.note, "dim")
        say()
    if card.asked:
        say(f"{card.asked[0]} asked for changes", "bold")
        field("Comment", card.asked[1])
        say()
    if card.changes:
        say(f"Changes from draft {draft.supersedes}", "bold")
        for sign, line in card.changes:
            field(sign, line, _CHANGE_STYLES[sign])
        say()

    say(f"Draft {draft.id}, by agent {draft.agent}, account {draft.account}", "bold cyan")
    for name, value in card.fields:
        # The name of an unusual header is the mail's own text.
        field(*((name, value) if name in _USUAL_FIELDS else ("Header", f"{name}: {value}")))
    for text in card.texts:
        field("Text", text.removesuffix("\n"))
    for part in card.html:
        field("HTML text", part.text)
        for label, target in part.links:
            field("Link", f"{label} → {target}")
        for address in part.remote:
            field("Loads", address, "yellow")
        field("HTML code", part.source.removesuffix("\n"), "dim")
    for number, file in enumerate(card.files, 1):
        field(f"File {number}", f"{file.name} ({file.media_type}, {len(file.content):,} bytes)")
    if card.files:
        say(f"To save one: {desk.command(f'drafts show {draft.id} --attachment 1')} > FILE", "dim")

    say()
    field("State", card.status)
    if draft.state is State.HELD:
        if draft.comment:
            field("Waits for", "The agent's new draft.")
        field("Expires", screen.when(expiry(settings, draft), settings.zone))
    if card.blocked:
        field("Blocked", card.blocked, "yellow")
    # On one line, to be copied.
    say(f"Digest {draft.digest}", "dim")


def show_last_look(card: Card, *, stderr: bool = False) -> None:
    """Goes right above a question, since a long text scrolls the top of the card out of sight."""
    screen.field("Goes to", ", ".join(card.draft.recipients), "bold", stderr=stderr)
    urgent = [it for it in card.warnings if it.is_grave or it.code == STALE]
    if others := [it.code for it in card.warnings if it not in urgent]:
        screen.field("See above", ", ".join(others), "yellow", stderr=stderr)
    for warning in urgent:
        _show_warning(warning, stderr)


def _show_warning(warning: Caution, stderr: bool) -> None:
    label, style = ("GRAVE", "bold red") if warning.is_grave else ("Warning", "bold yellow")
    screen.field(label, f"{warning.code}: {warning.detail}", style, stderr=stderr)


def _show_parent(parent: MailView, stderr: bool) -> None:
    field = partial(screen.field, stderr=stderr)
    field("From", parent.sender, "dim")
    field("To", parent.to, "dim")
    field("Subject", parent.subject, "dim")
    field("Text", parent.text.rstrip("\n"), "dim")
    for name in parent.attachments:
        field("File", name, "dim")
    for note in parent.notes:
        field("Note", note, "yellow")
