"""Field types that users' files share, and a way to report all of their problems at once."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from pydantic import AfterValidator

from leanref.errors import InputError, Problem, TooLarge
from leanref.files.reading import parse_timestamp


def _nonblank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise ValueError("has the same entry twice")
    return names


Nonblank = Annotated[str, AfterValidator(_nonblank)]
# One spelling for each time, so that `Z` and `+00:00` hash alike. The offset is kept.
Timestamp = Annotated[str, AfterValidator(lambda text: parse_timestamp(text).isoformat())]


class Problems(list[Problem]):
    @contextmanager
    def collect(self) -> Iterator[None]:
        """Notes an `InputError` in the block and goes on after it. Input past a limit stops everything."""
        try:
            yield
        except TooLarge:
            raise
        except InputError as error:
            self.extend(error.problems)

    def refuse(self) -> None:
        if self:
            raise InputError(dict.fromkeys(self))


def identity(name: str) -> str:
    """What two spellings of one person's or model's name have in common."""
    return unicodedata.normalize("NFKC", name).strip().casefold()
