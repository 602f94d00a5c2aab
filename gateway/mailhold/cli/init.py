"""`mailhold init`"""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from mailhold.cli.options import Json

_LONGEST_PASSWORD_BYTES = 16 * 1024


def _text(flag: str, metavar: str, help_text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help_text)


_Text = str | None
_SECURITY = "tls, starttls or none. Default: as is usual for the port."


def init(
    ctx: typer.Context,
    address: Annotated[_Text, _text("--address", "ADDRESS", "The mailbox's address.")] = None,
    password_file: Annotated[
        _Text, _text("--password-file", "FILE", "Holds the password; - is standard input.")
    ] = None,
    display_name: Annotated[_Text, _text("--display-name", "NAME", "The name in From.")] = None,
    username: Annotated[_Text, _text("--username", "NAME", "Default: the address.")] = None,
    provider: Annotated[
        _Text, _text("--provider", "NAME", "Fills in the hosts, as for gmail or fastmail.")
    ] = None,
    imap_host: Annotated[_Text, _text("--imap-host", "HOST", "Where mail is read.")] = None,
    imap_port: Annotated[_Text, _text("--imap-port", "PORT", "Default: 993.")] = None,
    imap_security: Annotated[_Text, _text("--imap-security", "MODE", _SECURITY)] = None,
    smtp_host: Annotated[_Text, _text("--smtp-host", "HOST", "Where mail is sent.")] = None,
    smtp_port: Annotated[_Text, _text("--smtp-port", "PORT", "Default: 587.")] = None,
    smtp_security: Annotated[_Text, _text("--smtp-security", "MODE", _SECURITY)] = None,
    ca_file: Annotated[_Text, _text("--ca-file", "FILE", "A private CA's certificate.")] = None,
    release: Annotated[
        _Text, _text("--release", "ROUTE", "For approved mail: smtp, drafts or none.")
    ] = None,
    allow: Annotated[
        list[str] | None,
        _text("--allow", "SENDER", "Admit an address, an @domain or '*'; may be repeated."),
    ] = None,
    authserv_id: Annotated[
        _Text, _text("--authserv-id", "ID", "The server that vouches for listed senders.")
    ] = None,
    trust_from_header: Annotated[
        bool, typer.Option("--trust-from-header", help="Believe any From, unverified.")
    ] = False,
    no_input: Annotated[bool, typer.Option("--no-input", help="Never ask.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace existing settings.")] = False,
    as_json: Json = False,
) -> None:
    """Set up a home for your mailbox, with holding on.

    What no flag and no EMAIL_ variable gives is asked for, if there is a terminal.
    """
    from mailhold.cli import keys, screen
    from mailhold.cli.setup.answers import Answers
    from mailhold.cli.setup.home import mode_and_next_steps, refuse_to_overwrite, write_home
    from mailhold.cli.text_files import read_text
    from mailhold.config.home import absolute, resolve_home

    home = resolve_home(ctx.obj)
    if not force:
        refuse_to_overwrite(home)
    flags = {
        "address": address,
        "display_name": display_name,
        "username": username,
        "provider": provider,
        "imap.host": imap_host,
        "imap.port": imap_port,
        "imap.security": imap_security,
        "smtp.host": smtp_host,
        "smtp.port": smtp_port,
        "smtp.security": smtp_security,
        "ca_file": ca_file and str(absolute(ca_file, Path())),
        "release": release,
        "allowed_senders": ",".join(allow) if allow else None,
        "authserv_id": authserv_id,
        "trust_from_header": "true" if trust_from_header else None,
    }
    password = None
    if password_file == "-" and sys.stdin.isatty():
        password = typer.prompt("Password", hide_input=True, err=True)
    elif password_file is not None:
        password = read_text(password_file, _LONGEST_PASSWORD_BYTES).strip("\n")
    answers = Answers(flags, password)
    if not (no_input or as_json) and keys.has_terminal():
        answers.ask_for_the_rest()
        screen.say()
    answers.complete()
    written = write_home(home, answers)
    mode, steps = mode_and_next_steps(home)

    if as_json:
        files = [str(file) for file in written]
        screen.print_json({"home": str(home), "files": files, "mode": mode, "next": steps})
        return
    for file in written:
        screen.say(f"Wrote {file}")
    screen.say("Holding is on: nothing that the agent writes leaves without a person.", "green")
    screen.say()
    screen.say("Next:", "bold")
    for number, step in enumerate(steps, 1):
        screen.say(f"  {number}. {step}")
