import signal
import sys

import pytest

from tests.support.mails import mail
from tests.support.waiting import until


@pytest.mark.parametrize(
    ("name", "source", "hint"),
    [
        ("bot", "", "MODULE:FUNCTION"),
        ("bots/bot.py:reply", "", "PYTHONPATH=bots"),
        ("absent:reply", "", "no module absent"),
        ("nearby:reply", "", "working directory"),
        ("bot:reply", "x = 1", "has no reply"),
        ("bot:reply", "reply = 1", "function of one argument"),
        ("bot:reply", "def reply(a, b): ...", "function of one argument"),
        ("bot:reply", "\nimport absent_library", "line 2): No module named 'absent_library'"),
        ("bot:reply", "def (", "SyntaxError"),
    ],
)
@pytest.mark.on_sqlite
def test_a_wrong_agent_is_explained_before_anything_starts(
    cli, home, tmp_path, monkeypatch, name, source, hint
):
    (home.path / "bot.py").write_text(source)
    (tmp_path / "nearby.py").write_text("")
    monkeypatch.syspath_prepend(home.path)
    monkeypatch.chdir(tmp_path)
    try:
        assert hint in cli("run", "--agent", name, expect=2).err
    finally:
        sys.modules.pop("bot", None)
    assert not home.settings.store_path.exists()


def test_ctrl_c_during_start_up_is_a_clean_stop(home):
    source = f"import time\nopen({str(home.path / 'importing')!r}, 'w')\ntime.sleep(600)"
    process = home.start(source, ready=False)
    until((home.path / "importing").exists)
    process.send_signal(signal.SIGINT)
    assert (process.wait(30), home.log()) == (0, "")


STUCK = {
    "refuses to be cancelled": """
    while True:
        try:
            await asyncio.sleep(600)
        except BaseException:
            pass
""",
    "waits in a thread": "    await asyncio.to_thread(time.sleep, 600)",
    "blocks the event loop": "    time.sleep(600)",
}


@pytest.mark.parametrize("how", STUCK)
@pytest.mark.slow
def test_sigterm_stops_the_service_though_its_handler(office, mailbox, how):
    process = office.start(
        "import asyncio, time\n"
        "from mailhold.cli import foreground\n"
        f"foreground.BLOCKED_SECONDS = {0.2 if 'blocks' in how else 600}\n"
        "async def reply(event):\n"
        f"    open({str(office.path / 'asked')!r}, 'w').close()\n{STUCK[how]}"
    )
    mailbox.deliver(mail(to=mailbox.address))
    until((office.path / "asked").exists)
    process.terminate()
    assert process.wait(30) == 0
    assert f"{office.url}; `mailhold open`" in office.log()
    assert "Traceback" not in office.log()
