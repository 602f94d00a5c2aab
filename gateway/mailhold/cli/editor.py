"""Changes a draft's body in the person's own editor."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from mailhold.cli.desk import Desk
from mailhold.cli.text_files import read_text
from mailhold.errors import MailholdError, Refused
from mailhold.outbound.draft import Draft
from mailhold.outbound.states import State
from mailhold.reviewer import Edit
from mailhold.store.drafts import why_not


def edit_in_editor(desk: Desk, draft: Draft) -> Draft:
    """The new draft. If the edit is refused, the file stays, so that no writing is lost."""
    if draft.state is not State.HELD:
        raise Refused(why_not(draft))
    command, settings = _editor(), desk.reviewer.settings
    handle, name = tempfile.mkstemp(".txt", f"edit-{draft.id}-", settings.home)
    file, original = Path(name), f"{draft.body}\n".encode()
    with os.fdopen(handle, "wb") as stream:
        stream.write(original)
    try:
        _run(command, file)
        body = read_text(name, settings.limits.max_outgoing_bytes)
        if body.strip() in ("", draft.body.strip()):
            file.unlink()
            raise Refused("The text is empty or unchanged, so the draft stays as it was.")
        new = desk.do(desk.reviewer.edit(draft.id, Edit(body=body), desk.person, round=draft.round))
    except MailholdError as error:
        if file.exists() and file.read_bytes() != original:
            raise Refused(f"{error} Your text is kept in {file}.") from None
        file.unlink(missing_ok=True)
        raise
    file.unlink()
    return new


def _editor() -> list[str]:
    usual = filter(shutil.which, ("sensible-editor", "nano", "vi"))
    chosen = os.environ.get("VISUAL") or os.environ.get("EDITOR") or next(usual, "")
    try:
        if command := shlex.split(chosen):
            return command
    except ValueError:
        pass
    raise Refused("No usable editor is set. Set EDITOR, or use `drafts edit --body-file`.")


def _run(command: list[str], file: Path) -> None:
    try:
        status = subprocess.run([*command, file]).returncode
    except OSError as error:
        raise Refused(
            f"The editor {command[0]} cannot start: {error.strerror}. Set EDITOR."
        ) from None
    if status:
        raise Refused(f"The editor exited with status {status}, so the draft stays as it was.")
