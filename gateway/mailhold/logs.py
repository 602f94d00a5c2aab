"""Log lines on stderr: one line an event, whatever text it carries."""

import logging
import re
import sys
import traceback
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


def configure_logging(level: str) -> None:
    """For the command line: our lines and other libraries', in one form."""
    threshold = logging.getLevelNamesMapping()[level.upper()]
    _configure_structlog(threshold)
    logging.basicConfig(level=threshold, handlers=[_LibraryHandler(threshold)], force=True)
    logging.captureWarnings(True)
    for name in _QUIET:
        logging.getLogger(name).setLevel(max(logging.WARNING, threshold))


def default_logging() -> None:
    """For the library: structlog would print to stdout. A program's own set-up is left alone."""
    if not structlog.is_configured():
        _configure_structlog(logging.INFO)


def _configure_structlog(threshold: int) -> None:
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            _render,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(threshold),
        # Looked up at each use, since programs and tests replace sys.stderr.
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
        cache_logger_on_first_use=False,
    )


class _LibraryHandler(logging.Handler):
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
        with suppress(OSError, ValueError):
            sys.stderr.write(_render(None, "", event) + "\n")
            sys.stderr.flush()


def _render(_logger: WrappedLogger, _method: str, event: EventDict) -> str:
    time = datetime.now().astimezone().isoformat(timespec="milliseconds")
    level, message = event.pop("level").upper(), _escaped(str(event.pop("event", "")))
    error = _error(event.pop("exc_info", None))
    fields = "".join(f" {_escaped(key)}={_value(value)}" for key, value in event.items())
    lines = [f"{time} {level:<7} {message}{fields}"]
    if error:
        # Set in, so that no line of an exception's text can pass for a log line.
        text = "".join(traceback.format_exception(error)).rstrip("\n")
        lines += [f"  | {_escaped(line)}" for line in text.split("\n")]
    return "\n".join(lines)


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


def _escaped(text: str) -> str:
    text = _BOT_TOKEN.sub("********", text)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
