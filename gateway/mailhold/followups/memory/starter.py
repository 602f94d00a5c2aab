"""The pages that `init` lays out for the owner to fill in."""

import os
from pathlib import Path

_TEMPLATES = Path(__file__).with_name("templates")


def template_of(path: str) -> bytes | None:
    return (_TEMPLATES / path).read_bytes() if (_TEMPLATES / path).is_file() else None


def write_templates(home: Path) -> None:
    """A page that exists is left as it is."""
    for template in sorted(_TEMPLATES.rglob("*.md")):
        relative = template.relative_to(_TEMPLATES)
        if not os.path.lexists(page := home / relative):
            for folder in reversed(relative.parents):
                (home / folder).mkdir(0o700, exist_ok=True)
            page.touch(0o600)
            page.write_bytes(template.read_bytes())
