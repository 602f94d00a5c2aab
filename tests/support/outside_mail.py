"""Real mail from other projects' test suites, which is kept outside the repository."""

import json
import os
from pathlib import Path

import pytest

_BESIDE_THE_CHECKOUT = Path(__file__).resolve().parents[3] / "shared" / "mail"


def outside_folder(name):
    """The folder of that name. Skips the test where there is none."""
    folder = Path(os.environ.get("MAILHOLD_TEST_MAIL") or _BESIDE_THE_CHECKOUT) / name
    if not folder.is_dir():
        pytest.skip(f"no outside mail: set MAILHOLD_TEST_MAIL to a folder that holds {name}/")
    return folder


def outside_mail(name):
    """Each mail of a folder as its bytes and its row of expected values."""
    folder = outside_folder(name)
    lines = (folder / "expected.jsonl").read_text(encoding="utf-8").split("\n")
    rows = [json.loads(line) for line in lines if line.strip()]
    return [((folder / row["file"]).read_bytes(), row) for row in rows]
