"""`mailhold triage`: one run, and what the owner does about it afterwards."""

import typer

app = typer.Typer(rich_markup_mode=None)


@app.callback()
def triage() -> None:
    """File clutter away, reversibly, and say what needs you."""
