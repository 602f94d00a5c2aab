"""What the terminal says after a decision."""

from mailhold.approvals.card import status_of
from mailhold.cli import screen
from mailhold.cli.desk import Desk
from mailhold.outbound.draft import Draft, Route
from mailhold.outbound.states import State


def report(desk: Desk, draft: Draft, as_json: bool = False) -> None:
    if as_json:
        screen.print_json(draft.as_json())
    elif draft.state is State.APPROVED:
        screen.say(f"Approved draft {draft.id}. {_what_follows(desk, draft)}", "green")
    else:
        screen.say(f"Draft {draft.id}: {status_of(desk.do(desk.reviewer.case(draft.id)))}")
    if draft.state is State.APPROVED:
        _say_what_it_waits_for(desk)


def _what_follows(desk: Desk, draft: Draft) -> str:
    goes = "goes to the Drafts folder" if draft.route is Route.DRAFTS else "is queued to leave"
    if seconds := desk.reviewer.settings.approvals.undo_seconds:
        return f"It {goes} in {seconds:g} s, and can be undone until then."
    return f"It {goes}."


def _say_what_it_waits_for(desk: Desk) -> None:
    status = desk.do(desk.reviewer.status())
    if status.paused_by:
        screen.note(f"Sending is paused. It waits for `{desk.command('resume')}`.")
    if not status.running:
        screen.note(f"mailhold is not running. It waits for `{desk.command('run')}`.")
