"""Pydantic field types that users' files share, and a way to report all of a file's problems at once."""

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from leanref.errors import InputError, Problem, TooLarge
from leanref.files.reading import parse_timestamp


def must(holds: Callable[[Any], object], cause: str) -> AfterValidator:
    """A validator that refuses a value unless `holds(value)` is true.

    `cause` is the error message. It is a format string, so `{!r:.80}` in it quotes the refused value.
    """

    def check(value: Any) -> Any:
        if not holds(value):
            raise ValueError(cause.format(value))
        return value

    return AfterValidator(check)


# Lets a tuple field accept a list. JSON has no tuples, and strict validation would refuse the list.
FROM_A_LIST = BeforeValidator(lambda value: tuple(value) if isinstance(value, list) else value)
DISTINCT = must(lambda names: len(set(names)) == len(names), "has the same entry twice")
Nonblank = Annotated[str, must(str.strip, "must not be blank")]
# A time is normalised so that `Z` and `+00:00` give the same hash. It is not converted to UTC.
Timestamp = Annotated[str, AfterValidator(lambda text: parse_timestamp(text).isoformat())]


class Problems(list[Problem]):
    """Gathers the problems of some input, so that the user is told of all of them at once."""

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Adds the problems of an `InputError` raised in the block to this list, and goes on after the block.

        `TooLarge` is raised as usual, since input that exceeds a limit should not be read any further.
        """
        try:
            yield
        except TooLarge:
            raise
        except InputError as error:
            self.extend(error.problems)

    def refuse(self) -> None:
        """Raises one `InputError` with all the problems gathered, if there are any."""
        if self:
            raise InputError(dict.fromkeys(self))


def identity(name: str) -> str:
    """Normalises the name of a person or a model, so that two spellings of it compare equal."""
    return unicodedata.normalize("NFKC", name).strip().casefold()
