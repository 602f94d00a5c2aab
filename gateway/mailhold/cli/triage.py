"""`mailhold triage`: one run, and what the owner does about it afterwards."""

import typer

from mailhold.cli import triage_headers, triage_init

app = typer.Typer(rich_markup_mode=None)
app.command("init")(triage_init.init)
app.command("headers")(triage_headers.headers)


@app.callback()
def triage() -> None:
    """File clutter away, reversibly, and say what needs you."""
