"""Logging is set up for a whole process, so each test has its own."""

import subprocess
import sys
import textwrap

START = """
import logging, structlog
from mailhold.logs import configure_logging, default_logging
log = structlog.get_logger()
"""


def run(program):
    done = subprocess.run(
        [sys.executable, "-c", START + textwrap.dedent(program)],
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout, done.stderr.splitlines()


def test_mail_text_cannot_forge_a_line_or_a_field():
    out, lines = run(r"""
        configure_logging("info")
        log.debug("hidden")
        log.info("held", subject='Hi" to=boss\nERROR x\x1b[2J\u2028\u202e', count=2)
        logging.getLogger("other").warning("a\r\nERROR %s", "b")
    """)
    assert out == ""
    assert [line.split(maxsplit=2)[1:] for line in lines] == [
        ["INFO", r'held subject="Hi\" to=boss\nERROR x\x1b[2J\u2028\u202e" count=2'],
        ["WARNING", r"a\r\nERROR b logger=other"],
    ]


def test_tracebacks_are_set_in_and_have_no_locals():
    _, lines = run(r"""
        configure_logging("info")
        def fail(password):
            raise ValueError("bad\nINFO forged")
        try:
            fail("hunter" + "2")
        except ValueError:
            log.exception("failed")
    """)
    assert "ERROR   failed" in lines[0]
    assert all(line.startswith("  | ") for line in lines[1:])
    assert lines[-2:] == ["  | ValueError: bad", "  | INFO forged"]
    assert "hunter2" not in "".join(lines)


def test_libraries_stay_quiet_and_bot_tokens_are_masked():
    _, lines = run("""
        configure_logging("debug")
        for name in ("aioimaplib.aioimaplib", "httpx", "httpcore.http11", "telegram.Bot",
                     "mail.log", "alembic.runtime", "uvicorn.access"):
            logging.getLogger(name).info("noise")
        token = "123456789:" + "hunter-" * 5
        logging.getLogger("httpx").warning("POST https://api.example/bot1:hunter/getMe")
        logging.getLogger("telegram").error("no", exc_info=ValueError(f"`{token}` was rejected"))
        logging.getLogger("telegram").error("%d", token)
        log.debug("failed", error=f"bad {token}")
    """)
    text = "\n".join(lines)
    assert text.count("********") == 3
    assert "hunter" not in text
    assert "noise" not in text


def test_an_embedding_program_gets_our_lines_on_stderr():
    out, lines = run("default_logging(); log.info('held'); assert not logging.root.handlers")
    assert out == ""
    assert lines[0].endswith("INFO    held")


def test_a_programs_own_set_up_is_left_alone():
    assert run("""
        structlog.configure(processors=[structlog.processors.JSONRenderer()])
        default_logging()
        log.info("held")
    """) == ('{"event": "held"}\n', [])
