"""A form's body as plain data. It needs no live request, so a helper process can read it too."""

import asyncio
from dataclasses import dataclass, field

from starlette.formparsers import MultiPartException
from starlette.requests import Request
from starlette.types import Message

from leanref.errors import InputError
from leanref_service.large import LARGE_BYTES


@dataclass(frozen=True)
class File:
    name: str
    content: bytes


@dataclass
class FilledForm:
    texts: dict[str, str] = field(default_factory=dict)
    # By field, the files that were chosen.
    files: dict[str, list[File]] = field(default_factory=dict)


async def _read(body: bytes, content_type: str) -> FilledForm:
    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    headers = [(b"content-type", content_type.encode("latin-1"))]
    filled = FilledForm()
    async with Request({"type": "http", "headers": headers}, receive).form(max_part_size=LARGE_BYTES) as form:
        for name, value in form.multi_items():
            if isinstance(value, str):
                filled.texts[name] = value
            elif value.filename:
                filled.files.setdefault(name, []).append(File(value.filename, await value.read()))
    return filled


def read_form(body: bytes, content_type: str) -> FilledForm:
    try:
        return asyncio.run(_read(body, content_type))
    except MultiPartException as error:
        raise InputError(f"the form cannot be read: {error.message}") from None
