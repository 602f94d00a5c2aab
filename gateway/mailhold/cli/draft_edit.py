"""`mailhold drafts edit`"""

from typing import Annotated

import typer

from mailhold.cli.options import DraftId, Json
from mailhold.errors import Refused


def _addresses(flag: str) -> typer.models.OptionInfo:
    text = f'Replace {flag[2:].title()}; may be repeated. "" empties it.'
    option: typer.models.OptionInfo = typer.Option(flag, metavar="ADDRESS", help=text)
    return option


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
        settings, card = desk.reviewer.settings, desk.card(draft_id)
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
                drop_files={file_position(wanted, names) for wanted in detach or ()},
                keep_trailer=not bare,
            )
            new = desk.do(desk.reviewer.edit(draft_id, change, desk.person))
        if as_json:
            screen.print_json(new.as_json())
        else:
            show_card(desk, desk.card(new.id))
            screen.say(f"To approve it: {desk.command(f'drafts approve {new.id}')}")


def _replacement(given: list[str] | None) -> list[str] | None:
    return [entry for entry in given if entry.strip()] if given else None


def file_position(wanted: str, names: list[str]) -> int:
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
