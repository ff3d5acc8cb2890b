"""The errors that users see. The user's mistake and our fault never share a class."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """One thing wrong with an input, and where it is."""

    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.message}" if place else self.message


class LeanrefError(Exception):
    """Anything that leanref reports without a traceback."""


class InputError(LeanrefError):
    """Bad input or usage, with every problem that was found."""

    def __init__(self, problems: str | Problem | Iterable[Problem]) -> None:
        if isinstance(problems, str):
            problems = Problem(problems)
        self.problems = [problems] if isinstance(problems, Problem) else list(problems)
        super().__init__("\n".join(map(str, self.problems)))


class TooLarge(InputError):
    """Input past a stated limit."""


class Conflict(InputError):
    """Something that is never overwritten already exists."""


class Fault(LeanrefError):
    """No verdict could be reached, and the input is not to blame."""


class Cancelled(LeanrefError):
    """The work was stopped on request."""
