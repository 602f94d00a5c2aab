"""`mailhold drafts`"""

from typing import Annotated

import typer

from mailhold.cli.options import DraftId, Json
from mailhold.errors import Refused
from mailhold.outbound.states import State

app = typer.Typer(no_args_is_help=True, help="List, read, edit and decide the agent's drafts.")


@app.command("review")
def review(ctx: typer.Context) -> None:
    """Go through what waits, one key a decision."""
    from mailhold.cli import keys
    from mailhold.cli.desk import open_desk
    from mailhold.cli.review import Review

    if not keys.has_terminal():
        ctx.fail("Reviewing needs a terminal. In a script, use `drafts list --json`.")
    with open_desk(ctx.obj) as desk:
        Review(desk).run()


@app.command("list")
def list_drafts(
    ctx: typer.Context,
    state: Annotated[
        list[State] | None,
        typer.Option(
            "--state",
            metavar="STATE",
            case_sensitive=False,
            help=f"Only in this state; may be repeated. One of {', '.join(State)}.",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """List drafts, oldest first."""
    from mailhold.cli import screen
    from mailhold.cli.desk import open_desk

    with open_desk(ctx.obj) as desk:
        found = desk.do(desk.reviewer.drafts(state or None))
    if as_json:
        screen.print_json([draft.as_json() for draft in found])
    elif not found:
        screen.say("No drafts.")
    else:
        rows = []
        for draft in found:
            first, *others = draft.recipients
            to = first if len(first) <= 40 else f"{first[:39]}…"
            rows.append(
                (draft.id, draft.state, to + f" +{len(others)}" * bool(others), draft.subject)
            )
        screen.table(("ID", "STATE", "TO", "SUBJECT"), rows)


@app.command("show")
def show(
    ctx: typer.Context,
    draft_id: DraftId,
    raw: Annotated[bool, typer.Option("--raw", help="Write the exact frozen bytes.")] = False,
    attachment: Annotated[
        int | None,
        typer.Option("--attachment", metavar="N", help="Write the bytes of the card's file N."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Show all that the recipients would get."""
    from mailhold.approvals.card import load_card
    from mailhold.cli import screen
    from mailhold.cli.card import show_card
    from mailhold.cli.desk import open_desk

    if raw + as_json + (attachment is not None) > 1:
        ctx.fail("Give only one of --raw, --attachment and --json.")
    with open_desk(ctx.obj) as desk:
        if as_json:
            screen.print_json(desk.do(desk.reviewer.draft(draft_id)).as_json())
        elif raw:
            screen.print_bytes(desk.do(desk.reviewer.case(draft_id)).raw)
        elif attachment is None:
            show_card(desk, desk.do(load_card(desk.reviewer, draft_id)))
        else:
            files = desk.do(load_card(desk.reviewer, draft_id)).files
            position = _position(str(attachment), [file.name for file in files])
            screen.print_bytes(files[position].content)


@app.command("approve")
def approve(
    ctx: typer.Context,
    draft_id: DraftId,
    digest: Annotated[
        str | None,
        typer.Option(
            "--digest",
            metavar="DIGEST",
            help="The digest of the draft that you read. Without it, you are shown it and asked.",
        ),
    ] = None,
    confirm: Annotated[
        bool,
        typer.Option("--confirm", help="With --digest: you have read what its card cannot show."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Approve a draft, for `run` to send."""
    from mailhold.approvals.card import Action, load_card
    from mailhold.cli import keys, screen
    from mailhold.cli.card import show_card
    from mailhold.cli.decisions import report
    from mailhold.cli.desk import open_desk

    if digest is None and not keys.has_terminal(stderr=as_json):
        ctx.fail("Without a terminal, name what you read: give --digest, from `drafts show`.")
    with open_desk(ctx.obj) as desk:
        seen_round = None
        if digest is None:
            card = desk.do(load_card(desk.reviewer, draft_id))
            if Action.APPROVE not in card.actions:
                raise Refused(card.blocked or f"Draft {draft_id} is not held. {card.status}")
            show_card(desk, card, stderr=as_json)
            screen.field("Goes to", ", ".join(card.draft.recipients), "bold", stderr=as_json)
            if not keys.confirm("Approve it?", stderr=as_json):
                raise Refused("Not approved. The draft stays as it was.")
            digest, seen_round = card.draft.digest, card.draft.round
        approval = desk.reviewer.approve(
            draft_id, digest, desk.person, round=seen_round, confirmed=confirm, sight_unseen=confirm
        )
        report(desk, desk.do(approval), as_json)


def _addresses(flag: str) -> typer.models.OptionInfo:
    text = f'Replace {flag[2:].title()}; may be repeated. "" empties it.'
    option: typer.models.OptionInfo = typer.Option(flag, metavar="ADDRESS", help=text)
    return option


@app.command("edit")
def edit(
    ctx: typer.Context,
    draft_id: DraftId,
    body_file: Annotated[
        str | None,
        typer.Option("--body-file", metavar="FILE", help="The new text; - is standard input."),
    ] = None,
    subject: Annotated[
        str | None, typer.Option("--subject", metavar="TEXT", help="The new subject.")
    ] = None,
    to: Annotated[list[str] | None, _addresses("--to")] = None,
    cc: Annotated[list[str] | None, _addresses("--cc")] = None,
    bcc: Annotated[list[str] | None, _addresses("--bcc")] = None,
    attach: Annotated[
        list[str] | None,
        typer.Option("--attach", metavar="FILE", help="Add a file; may be repeated."),
    ] = None,
    detach: Annotated[
        list[str] | None,
        typer.Option("--detach", metavar="N|NAME", help="Remove a file; may be repeated."),
    ] = None,
    bare: Annotated[
        bool, typer.Option("--bare", help="Drop the signature and the quoted mail.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Replace a draft with a changed one.

    The new draft is held, under a new id. With no option, its text opens in $EDITOR.
    """
    from mailhold.approvals.card import load_card
    from mailhold.cli import keys, screen
    from mailhold.cli.card import show_card
    from mailhold.cli.desk import open_desk
    from mailhold.cli.editor import edit_in_editor
    from mailhold.cli.text_files import read_text
    from mailhold.outbound.limits import read_files
    from mailhold.reviewer import Edit

    in_editor = not (bare or to or cc or bcc or attach or detach) and body_file is subject is None
    if in_editor and not keys.has_terminal():
        ctx.fail("Say what to change, as with --body-file or --subject. $EDITOR needs a terminal.")
    with open_desk(ctx.obj) as desk:
        settings, card = desk.reviewer.settings, desk.do(load_card(desk.reviewer, draft_id))
        if in_editor:
            new = edit_in_editor(desk, card.draft)
        else:
            body = None
            if body_file is not None:
                body = read_text(body_file, settings.limits.max_outgoing_bytes)
                if not body.strip():
                    raise Refused("The new text is empty, so the draft stays as it was.")
            names = [file.name for file in card.files]
            change = Edit(
                body=body,
                subject=subject,
                to=_replacement(to),
                cc=_replacement(cc),
                bcc=_replacement(bcc),
                add_files=read_files([(path, None) for path in attach or ()], settings),
                drop_files={_position(wanted, names) for wanted in detach or ()},
                keep_trailer=not bare,
            )
            new = desk.do(desk.reviewer.edit(draft_id, change, desk.person))
        if as_json:
            screen.print_json(new.as_json())
        else:
            show_card(desk, desk.do(load_card(desk.reviewer, new.id)))
            screen.say(f"To approve it: {desk.command(f'drafts approve {new.id}')}")


@app.command("reject")
def reject(
    ctx: typer.Context,
    draft_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="The draft's id.")] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Every held draft, of every agent and account.")
    ] = False,
    reason: Annotated[
        str | None, typer.Option("--reason", metavar="TEXT", help="Kept with the draft.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Turn a held draft down, or all of them."""
    from mailhold.cli.decisions import report, report_rejected
    from mailhold.cli.desk import open_desk

    if everything == (draft_id is not None):
        ctx.fail("Give either a draft's ID or --all.")
    with open_desk(ctx.obj) as desk:
        if draft_id is None:
            report_rejected(desk, desk.do(desk.reviewer.reject_all(desk.person, reason)), as_json)
        else:
            report(desk, desk.do(desk.reviewer.reject(draft_id, desk.person, reason)), as_json)


@app.command("undo")
def undo(ctx: typer.Context, draft_id: DraftId, as_json: Json = False) -> None:
    """Take an approval back before the mail leaves."""
    from mailhold.cli.decisions import report
    from mailhold.cli.desk import open_desk

    with open_desk(ctx.obj) as desk:
        report(desk, desk.do(desk.reviewer.undo(draft_id, desk.person)), as_json)


@app.command("retry")
def retry(ctx: typer.Context, draft_id: DraftId, as_json: Json = False) -> None:
    """Hold a failed, rejected or expired draft again."""
    from mailhold.cli.decisions import report
    from mailhold.cli.desk import open_desk

    with open_desk(ctx.obj) as desk:
        report(desk, desk.do(desk.reviewer.retry(draft_id, desk.person)), as_json)


@app.command("resolve")
def resolve(
    ctx: typer.Context,
    draft_id: DraftId,
    sent: Annotated[bool, typer.Option("--sent", help="It arrived.")] = False,
    not_sent: Annotated[bool, typer.Option("--not-sent", help="It did not arrive.")] = False,
    as_json: Json = False,
) -> None:
    """Say whether a mail in doubt has left."""
    from mailhold.cli.decisions import report
    from mailhold.cli.desk import open_desk

    if sent == not_sent:
        ctx.fail("Give either --sent or --not-sent.")
    with open_desk(ctx.obj) as desk:
        report(desk, desk.do(desk.reviewer.resolve(draft_id, desk.person, was_sent=sent)), as_json)


def _replacement(given: list[str] | None) -> list[str] | None:
    return [entry for entry in given if entry.strip()] if given else None


def _position(wanted: str, names: list[str]) -> int:
    """Of the file that has this number on the card, or else this name."""
    numbers = [str(number) for number in range(1, len(names) + 1)]
    if wanted in numbers:
        return numbers.index(wanted)
    if names.count(wanted) == 1:
        return names.index(wanted)
    if wanted in names:
        raise Refused(f"Several files are named {wanted!r}. Give the number that the card shows.")
    listed = ", ".join(f"{n} ({name})" for n, name in zip(numbers, names, strict=True))
    raise Refused(f"The draft has no file {wanted!r}. It has: {listed or 'none'}.")
