"""`mailhold login`"""

from typing import TYPE_CHECKING, Annotated

import typer

from mailhold.errors import Refused

if TYPE_CHECKING:
    from mailhold.config import Account, Settings


def login(
    ctx: typer.Context,
    account: Annotated[
        str | None,
        typer.Option("--account", metavar="NAME", help="Needed if several accounts use OAuth."),
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Sign in with a browser on another machine.")
    ] = False,
) -> None:
    """Sign in to a mailbox that uses OAuth.

    A running service takes the new sign-in up by itself.
    """
    from mailhold.cli import screen
    from mailhold.cli.desk import command_for
    from mailhold.config import load_settings
    from mailhold.message.visible import make_visible
    from mailhold.oauth.advice import early_end, how_to_set_up

    settings = load_settings(ctx.obj, check_senders=False, reads_only=True)
    chosen = _choose(settings, account)
    if chosen.oauth is None:
        raise Refused(f"The account {chosen.name} does not use OAuth. {how_to_set_up(chosen)}")

    from mailhold.oauth.login import log_in

    def say(line: str) -> None:
        # Not wrapped, so that an address can be copied whole.
        typer.echo(make_visible(line, one_line=True))

    tokens, doubt = log_in(chosen, chosen.oauth, say, has_browser=not no_browser)
    if doubt:
        screen.note(f"The sign-in is saved, but was not tried on {chosen.address}. {doubt}")
    else:
        screen.say(f"Signed in as {chosen.address}. A running service needs no restart.", "green")
    if warning := early_end(chosen.oauth, tokens):
        screen.note(warning)
    screen.say(f"To test sending too: {command_for(settings.home, 'doctor')}")


def _choose(settings: "Settings", name: str | None) -> "Account":
    using = [account for account in settings.accounts if account.oauth]
    if name is not None or not using:
        return settings.account(name)
    if len(using) > 1:
        names = ", ".join(account.name for account in using)
        raise Refused(f"Several accounts use OAuth. Give --account with one of: {names}.")
    return using[0]
