"""Log lines on stderr: one line an event, whatever text it carries, as text or as JSON."""

import json
import logging
import math
import re
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any

import structlog
from structlog.typing import EventDict, WrappedLogger

# Below WARNING these log passwords, tokens in URLs, whole mails, or noise.
_QUIET = (
    "aioimaplib",
    "alembic",
    "asyncio",
    "authlib",
    "httpcore",
    "httpcore2",
    "httpx",
    "httpx2",
    "mail.log",
    "pydantic_settings",
    "pymap",
    "telegram",
    "uvicorn",
    "uvicorn.access",
    "uvicorn.error",
)
_BOT_TOKEN = re.compile(r"(?<=/bot)\d+(?::|%3A)[\w-]+|(?<!\d)\d{5,}(?::|%3A)[\w-]{30,}", re.I)
_NEEDS_NO_QUOTES = re.compile(r"""[^\s"'=\\]+""")

_Render = Callable[[WrappedLogger, str, EventDict], str]


def configure_logging(level: str, form: str = "text") -> None:
    """For the command line: our lines and other libraries', in one form."""
    threshold = logging.getLevelNamesMapping()[level.upper()]
    render = _as_json if form == "json" else _as_text
    _configure_structlog(threshold, render)
    logging.basicConfig(level=threshold, handlers=[_LibraryHandler(threshold, render)], force=True)
    logging.captureWarnings(True)
    if form == "json":
        _log_what_nothing_caught()
    for name in _QUIET:
        logging.getLogger(name).setLevel(max(logging.WARNING, threshold))


def default_logging() -> None:
    """For the library: structlog would print to stdout. A program's own set-up is left alone."""
    if not structlog.is_configured():
        _configure_structlog(logging.INFO, _as_text)


def is_json() -> bool:
    return _as_json in structlog.get_config()["processors"]


def _log_what_nothing_caught() -> None:
    """Python would print these tracebacks itself, over many lines."""

    def report(error: BaseException | None) -> None:
        structlog.get_logger().error("an error was not caught", exc_info=error)

    sys.excepthook = lambda _kind, error, _traceback: report(error)
    sys.unraisablehook = lambda fault: report(fault.exc_value)
    threading.excepthook = lambda fault: report(fault.exc_value)


def _configure_structlog(threshold: int, render: _Render) -> None:
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(threshold),
        logger_factory=lambda *_: _Stderr(),
        cache_logger_on_first_use=False,
    )


class _Stderr:
    def msg(self, line: str) -> None:
        """A log on a full disk, or a closed pipe, must not stop whoever had something to say."""
        with suppress(OSError, ValueError):
            sys.stderr.write(line + "\n")
            sys.stderr.flush()

    debug = info = warning = error = critical = exception = fatal = warn = msg


class _LibraryHandler(logging.Handler):
    def __init__(self, threshold: int, render: _Render) -> None:
        super().__init__(threshold)
        self._render = render

    def emit(self, record: logging.LogRecord) -> None:
        try:
            message = record.getMessage()
        except (TypeError, ValueError):
            # The stock handler would print the arguments, unmasked.
            message = str(record.msg)
        event = {
            "event": message,
            "level": record.levelname,
            "logger": record.name,
            "exc_info": record.exc_info,
        }
        _Stderr().msg(self._render(None, "", event))


def _as_json(_logger: WrappedLogger, _method: str, event: EventDict) -> str:
    error = _error(event.pop("exc_info", None))
    fields = {"time": _now(), "level": event.pop("level").lower(), "event": event.pop("event", "")}
    fields |= {key: value for key, value in _given(event).items() if key not in fields}
    if error:
        fields["exception"] = "".join(traceback.format_exception(error)).rstrip("\n")
    return json.dumps({key: _plain(value) for key, value in fields.items()})


def _plain(value: object) -> object:
    is_number = isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_number else _masked(str(value))


def _as_text(_logger: WrappedLogger, _method: str, event: EventDict) -> str:
    level, message = event.pop("level").upper(), _escaped(str(event.pop("event", "")))
    error = _error(event.pop("exc_info", None))
    fields = "".join(f" {_escaped(key)}={_value(value)}" for key, value in _given(event).items())
    lines = [f"{_now()} {level:<7} {message}{fields}"]
    if error:
        # Set in, so that no line of an exception's text can pass for a log line.
        text = "".join(traceback.format_exception(error)).rstrip("\n")
        lines += [f"  | {_escaped(line)}" for line in text.split("\n")]
    return "\n".join(lines)


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="milliseconds")


def _given(event: EventDict) -> dict[str, Any]:
    return {key: value for key, value in event.items() if value is not None}


def _error(exc_info: Any) -> BaseException | None:
    if isinstance(exc_info, BaseException):
        return exc_info
    if isinstance(exc_info, tuple):
        return exc_info[1] if isinstance(exc_info[1], BaseException) else None
    return sys.exception() if exc_info else None


def _value(value: object) -> str:
    text = str(value)
    if _NEEDS_NO_QUOTES.fullmatch(text):
        return _escaped(text)
    return '"' + _escaped(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _masked(text: str) -> str:
    return _BOT_TOKEN.sub("********", text)


def _escaped(text: str) -> str:
    text = _masked(text)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
