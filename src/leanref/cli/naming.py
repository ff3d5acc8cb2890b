"""A job knows its inputs by hash and calls them by their request's fields. The user knows them by path."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from leanref.errors import InputError


@contextmanager
def naming(**paths: Path | None) -> Iterator[None]:
    """Puts the user's paths into the problems that the block raises."""
    names = {field: str(path) for field, path in paths.items() if path}
    try:
        yield
    except InputError as error:
        problems = (replace(p, file=names.get(p.file or "", p.file)) for p in error.problems)
        raise type(error)(problems) from None
