"""`mailhold config`"""

import typer

from mailhold.cli.options import Json

app = typer.Typer(no_args_is_help=True, help="Show the settings in force.")


@app.command("show")
def show(ctx: typer.Context, as_json: Json = False) -> None:
    """Show the settings in force, with secrets masked."""
    import yaml

    from mailhold.cli import screen
    from mailhold.config import load_settings

    settings = load_settings(ctx.obj)
    if settings.store_path.exists():
        from mailhold import holding

        # Only the store knows whether an unset switch is an oversight.
        holding.open_store(settings).close()
    if as_json:
        screen.print_json(settings.masked())
    else:
        for line in yaml.safe_dump(
            settings.masked(), sort_keys=False, allow_unicode=True
        ).splitlines():
            screen.say(line)
    if not settings.accounts:
        screen.note(f"No mail account is set up in {settings.home}. `mailhold init` adds one.")
