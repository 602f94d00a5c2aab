"""Questions about the schema's keys: which exist, and what each one takes."""

from collections.abc import Iterator
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from mailhold.config.schema import Document
from mailhold.config.section import Section


def is_section(kind: Any) -> bool:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Section)


def keys_of(section: type[Section]) -> dict[str, Any]:
    """Each key as it is written, with its bare type."""
    fields = section.model_fields
    return {field.alias or name: bare(field.annotation) for name, field in fields.items()}


def bare(kind: Any) -> Any:
    while get_origin(kind) in (Annotated, Union, UnionType):
        kind = get_args(kind)[0]
    return kind


def item_of(kind: Any) -> Any:
    """What a list of that kind holds, or None if it is no list."""
    if get_origin(kind) is tuple:
        return bare(get_args(kind)[0])
    return get_args(kind)[1] if get_origin(kind) is dict else None


def all_keys(section: type[Section] = Document, prefix: str = "") -> Iterator[str]:
    """Every key's full name, sections too, as in platforms.email.accounts[].imap.host."""
    for key, kind in keys_of(section).items():
        yield prefix + key
        if is_section(kind):
            yield from all_keys(kind, f"{prefix}{key}.")
        elif is_section(item_of(kind)):
            yield from all_keys(item_of(kind), f"{prefix}{key}[].")
