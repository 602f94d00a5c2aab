"""What the terminal says after a decision."""

from mailhold.cli import screen
from mailhold.cli.desk import Desk
from mailhold.outbound.draft import Draft, Route
from mailhold.outbound.states import State


def report(desk: Desk, draft: Draft, as_json: bool = False) -> None:
    if as_json:
        screen.print_json(draft.as_json())
    elif draft.state is State.APPROVED:
        screen.say(f"Approved draft {draft.id}.{_undo_window(desk)}", "green")
    else:
        screen.say(f"Draft {draft.id} is now {draft.state}.", "green")
    if draft.state is State.APPROVED:
        if draft.route is Route.DRAFTS:
            screen.note("It goes to the Drafts folder, for you to send from there.")
        _say_what_it_waits_for(desk)


def report_approval(desk: Desk, draft: Draft, as_json: bool = False) -> None:
    if draft.state is not State.HELD:
        report(desk, draft, as_json)
        return
    if as_json:
        screen.print_json(draft.as_json())
    first = f"Draft {draft.id} is still held: yours is the first of the two approvals it needs."
    screen.say(first, "yellow", stderr=as_json)
    undo = desk.command(f"drafts undo {draft.id}")
    screen.say(f"To take yours back: {undo}", "dim", stderr=as_json)


def report_asked(desk: Desk, draft: Draft, as_json: bool = False) -> None:
    if as_json:
        screen.print_json(draft.as_json())
    else:
        asked = f"Asked agent {draft.agent} for changes."
        screen.say(f"{asked} Draft {draft.id} stays held until a new one replaces it.", "green")
    if not desk.do(desk.reviewer.status()).running:
        screen.note(f"mailhold is not running. The request waits for `{desk.command('run')}`.")


def report_rejected(desk: Desk, drafts: list[Draft], as_json: bool) -> None:
    if as_json:
        screen.print_json([draft.as_json() for draft in drafts])
    elif drafts:
        screen.say(f"Rejected {screen.counted(len(drafts), 'draft')}.", "green")
        screen.say(f"To hold one again: {desk.command('drafts retry ID')}", "dim")
    else:
        screen.say("No draft is held.")


def report_held_again(desk: Desk, drafts: list[Draft], as_json: bool) -> None:
    if as_json:
        screen.print_json([draft.as_json() for draft in drafts])
    else:
        screen.say(f"Held again for review: {screen.counted(len(drafts), 'draft')}.", "green")
    if left := desk.do(desk.reviewer.draft_ids([State.UNKNOWN])):
        screen.note(
            f"Still in doubt, to be settled one by one: {screen.counted(len(left), 'draft')}. "
            f"See `{desk.command('drafts list --state unknown')}`."
        )


def _undo_window(desk: Desk) -> str:
    seconds = desk.reviewer.settings.approvals.undo_seconds
    return f" It can be undone for {seconds:g} s." if seconds else ""


def _say_what_it_waits_for(desk: Desk) -> None:
    status = desk.do(desk.reviewer.status())
    if status.paused_by:
        screen.note(f"Sending is paused. It waits for `{desk.command('resume')}`.")
    if not status.running:
        screen.note(f"mailhold is not running. It waits for `{desk.command('run')}`.")
