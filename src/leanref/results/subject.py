"""Holds the result that is being verified (the "subject"), and what the checks have found so far.

A part of a file counts as checked only once a check has compared it with something worked out separately.
Everything else is listed as unchecked, so that a new kind or field is never accepted in silence.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

from leanref.errors import InputError, Problem, TooLarge
from leanref.files.reading import Document, read_json, read_rows
from leanref.results.folder import Folder
from leanref.results.parts import MISSING, differences, left_over, name_of

S = TypeVar("S")

_DIFFERENCES_NAMED = 20
_PARTS_NAMED = 40
_FILES_NAMED = 12
# Problems in a longer file get no line number, since finding a line means parsing the file again, slowly.
_MAX_CHARACTERS_FOR_LINES = 2_000_000


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"a list of {len(value)}"
    text = "missing" if value is MISSING else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 70 else f"{text[:67]}..."


def _some(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class ResultToVerify:
    def __init__(self, folder: Folder, source: object = None) -> None:
        """`source` is what the result was graded against: a catalog, an export or a frozen run."""
        self.folder, self.files, self.hashes = folder, folder.files, folder.hashes
        # The file whose hash is `result_sha256`, once a check has recognised it.
        self.main: str | None = None
        # A description of each check that was made. The report claims nothing beyond these.
        self.checked: list[str] = []
        self.problems: list[Problem] = []
        # A description of each thing that could not be checked, in addition to `unchecked_parts`.
        self.gaps: list[str] = []
        self.is_source_unused = source is not None
        self._source = source
        self._documents: dict[str, Document] = {}
        # The unchecked parts of each file for which a check has listed them itself.
        self._listed_unchecked: dict[str, list[str]] = {}
        self._compared: dict[str, list[Any]] = {}

    def source(self, kind: type[S]) -> S | None:
        """What the user gave to compare with, if it is of this kind."""
        if not isinstance(self._source, kind):
            return None
        self.is_source_unused = False
        return self._source

    def named(self, name: str) -> str | None:
        """The actual name of the file that is usually called `name`, or None if it is absent.

        A file given on its own may have any name, as long as it has the same extension.
        """
        if only := self.folder.only:
            return only if only.endswith(name[name.rindex(".") :]) else None
        return name if name in self.files else None

    def main_file_of(self, name: str, recognises: Callable[[Mapping[str, Any]], bool]) -> str | None:
        """Finds the report that is usually called `name`, and makes it the main file.

        A file with another name counts only if `recognises` accepts its content.
        """
        found = self.named(name)
        if not found or not (found == name or recognises(self.fields(found))):
            return None
        self.main = found
        return found

    def require(self, *names: str) -> None:
        if missing := [name for name in names if name not in self.hashes]:
            raise InputError(Problem(f"is missing; it belongs with {self.main}", name) for name in missing)

    def document(self, name: str) -> Document:
        """Parses a file, once. A JSON Lines file becomes the list of its rows."""
        if name not in self._documents:
            data = self.files[name]
            self._documents[name] = (
                Document([row.value for row in read_rows(data, name)], name, "")
                if name.endswith(".jsonl")
                else read_json(data, name)
            )
        return self._documents[name]

    def fields(self, name: str) -> dict[str, Any]:
        """The JSON object in a file; empty if the file is absent or holds some other value."""
        value = self.document(name).value if name in self.files else None
        return value if isinstance(value, dict) else {}

    @contextmanager
    def reading(self, name: str | None = None) -> Iterator[None]:
        """Records a problem, instead of raising, if the block fails because a file has the wrong shape."""
        try:
            yield
        except TooLarge:
            raise
        except InputError as error:
            self.problems += error.problems
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
            cause = f"lacks a field, or has one of the wrong type: {str(error)[:200]}"
            self.problems.append(Problem(cause, name or self.main))

    def record(self, checked: str, problems: Iterable[Problem] = ()) -> None:
        self.checked.append(checked)
        self.problems += problems

    def covers(self, name: str, parts: Any) -> None:
        """Notes parts of a JSON file that were checked in some other way, such as by a hash over them."""
        self._compared.setdefault(name, []).append(parts)

    def covers_whole(self, *names: str) -> None:
        self._listed_unchecked |= {name: [] for name in names}

    def covers_all_but(self, name: str, parts: Iterable[str]) -> None:
        """Marks all of a file but `parts` as checked. This serves files too large to be held as JSON."""
        self._listed_unchecked[name] = sorted(parts)

    def follows(self, name: str, expected: Any, basis: str) -> None:
        """Requires a JSON file to hold the parts in `expected`, which were worked out from `basis`."""
        document = self.document(name)
        for path, found, wanted in islice(differences(document.value, expected), _DIFFERENCES_NAMED):
            cause = f"does not follow from {basis}: it is {_shown(found)}, not {_shown(wanted)}"
            line = document.line_of(path) if 0 < len(document.text) < _MAX_CHARACTERS_FOR_LINES else None
            self.problems.append(Problem(f"{name_of(path)} {cause}".lstrip(), name, line))
        self.covers(name, expected)

    def rebuilt(self, files: Mapping[str, bytes], basis: str) -> None:
        """Requires the result to hold exactly these contents, which were built again from `basis`."""
        for name, data in files.items():
            if name not in self.files:
                self.problems.append(Problem(f"is missing, though it follows from {basis}", name))
            elif self.files[name] != data:
                self.problems.append(Problem(f"does not follow from {basis}; it was changed", name))
        self.covers_whole(*files)

    @property
    def unchecked_parts(self) -> dict[str, list[str]]:
        """The parts of each file that no check covered. An empty list stands for the whole file."""
        found = {name: parts for name, parts in self._listed_unchecked.items() if parts}
        for name in sorted(self.hashes.keys() - self._listed_unchecked.keys()):
            if name not in self._compared:
                found[name] = []
            elif parts := sorted(set(left_over(self.document(name).value, self._compared[name]))):
                found[name] = parts
        return found

    @property
    def unchecked(self) -> list[str]:
        """All that was not checked, in words."""
        found = self.unchecked_parts
        found = {name: found[name] for name in sorted(found, key=lambda name: name != self.main)}
        lines = [f"in {name}: {_some(parts, _PARTS_NAMED)}" for name, parts in found.items() if parts]
        if whole := [name for name, parts in found.items() if not parts]:
            lines.append(f"the content of {_some(whole, _FILES_NAMED)}")
        return [*self.gaps, *lines]
