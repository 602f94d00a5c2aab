"""An agent's word to the reviewer."""

LONGEST_NOTE = 1000


def checked_note(note: str | None) -> str | None:
    """Cut, not refused: a long note must not cost the draft or the acknowledgement beside it."""
    note = (note or "").replace("\0", "").encode(errors="replace").decode().strip()
    return (note if len(note) <= LONGEST_NOTE else f"{note[: LONGEST_NOTE - 1]}…") or None
