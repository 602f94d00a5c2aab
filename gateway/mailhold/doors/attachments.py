"""The files that an agent attaches: uploaded, from a stored mail, or from the one open folder."""

import asyncio
import base64
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from mailhold.agent import Agent, Rights
from mailhold.config import Settings
from mailhold.errors import Forbidden, NotFound, Refused
from mailhold.message.freeze import check_file_count
from mailhold.message.model import File
from mailhold.outbound import limits


class _Source(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Upload(_Source):
    name: str
    content_base64: str
    media_type: Annotated[str, Field(description="Default: guessed from the name.")] = ""


class TextUpload(_Source):
    name: str
    text: str
    media_type: Annotated[str, Field(description="Default: guessed from the name.")] = ""


class FromMail(_Source):
    ref: str
    index: Annotated[int, Field(ge=0, le=10**6, description="Among its attachments, from 0.")]


class FromFolder(_Source):
    path: Annotated[str, Field(description="Within doors.http.attachments_dir.")]
    name: str | None = None


def _of_one_kind(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Pydantic would list what each of the four kinds finds wrong."""
    try:
        return validate(given)
    except ValidationError:
        raise ValueError(
            "must be {name, content_base64}, {name, text}, {ref, index} or {path}, where index is "
            "a number from 0 and the others are text. No URL is fetched"
        ) from None


Source = Annotated[Upload | TextUpload | FromMail | FromFolder, WrapValidator(_of_one_kind)]


async def files_from(agent: Agent, sources: Sequence[Source]) -> list[File]:
    """Never reads more than could be sent."""
    agent.require(Rights.DRAFT)
    check_file_count(len(sources))
    files, size = [], 0
    for source in sources:
        match source:
            case Upload():
                file = File(source.name, _decoded(source), source.media_type)
            case TextUpload():
                file = File(source.name, source.text.encode(errors="replace"), source.media_type)
            case FromMail():
                file = await agent.mail.attachment(source.ref, source.index)
            case FromFolder():
                file = await asyncio.to_thread(_from_folder, agent.settings, source)
        size += len(file.content)
        limits.check_size(size, agent.settings)
        files.append(file)
    return files


def _decoded(upload: Upload) -> bytes:
    try:
        return base64.b64decode("".join(upload.content_base64.split()), validate=True)
    except ValueError:
        raise Refused(f"content_base64 of {upload.name[:200]!r} is not base64.") from None


def _from_folder(settings: Settings, source: FromFolder) -> File:
    folder = settings.doors.http and settings.doors.http.attachments_dir
    if not folder:
        raise Forbidden(
            "No file can be attached by its path. Upload it, or set doors.http.attachments_dir."
        )
    folder = settings.home / folder
    try:
        steps = _steps(folder, source.path)
        with os.fdopen(_open_beneath(folder, steps), "rb") as file:
            facts = os.fstat(file.fileno())
            # A hard link is another name for a file that may lie anywhere.
            if not stat.S_ISREG(facts.st_mode) or facts.st_nlink > 1:
                raise ValueError
            limits.check_size(facts.st_size, settings)
            return File(source.name or steps[-1], file.read(facts.st_size))
    except (OSError, ValueError):
        # One answer for every cause, or it would tell which files exist elsewhere.
        raise NotFound(
            f"Cannot attach {source.path[:200]!r}: it is no readable file within "
            "doors.http.attachments_dir. Links are not followed."
        ) from None


def _steps(folder: Path, given: str) -> tuple[str, ...]:
    path = Path(given)
    if path.is_absolute():
        path = path.relative_to(folder if path.is_relative_to(folder) else folder.resolve())
    if not path.parts or ".." in path.parts:
        raise ValueError
    return path.parts


def _open_beneath(folder: Path, steps: Sequence[str]) -> int:
    """Step by step, since whoever writes to the folder can swap in a link after any check."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    for step in steps:
        parent = descriptor
        try:
            descriptor = os.open(step, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        finally:
            os.close(parent)
    if stat.S_ISDIR(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise IsADirectoryError
    return descriptor
