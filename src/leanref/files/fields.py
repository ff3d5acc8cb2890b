"""Field types that users' files share, and a way to report all of their problems at once."""

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from leanref.errors import InputError, Problem, TooLarge
from leanref.files.reading import parse_timestamp


def must(holds: Callable[[Any], object], cause: str) -> AfterValidator:
    """A rule for a field. `cause` may quote the value that breaks it, as `{!r:.80}` does."""

    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(cause.format(value))
        return value

    return AfterValidator(check)


# JSON has no tuples, and a strict reading takes no list for one.
FROM_A_LIST = BeforeValidator(lambda value: tuple(value) if isinstance(value, list) else value)
DISTINCT = must(lambda names: len(set(names)) == len(names), "has the same entry twice")
Nonblank = Annotated[str, must(str.strip, "must not be blank")]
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
