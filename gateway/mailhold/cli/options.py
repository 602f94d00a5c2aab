"""Arguments and options that several commands take."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
DraftId = Annotated[str, typer.Argument(metavar="ID", help="As `drafts list` shows it.")]
Agent = Annotated[
    str | None,
    typer.Option(
        "--agent",
        metavar="MODULE:FUNCTION",
        help="The handler that drafts replies. The module is found on PYTHONPATH.",
    ),
]
