"""What is being verified, and what has been found so far."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from leanref.catalog.model import Catalog
from leanref.errors import Problem
from leanref.files.reading import read_json


@dataclass
class Subject:
    # A folder's files by relative path, or one file by its name.
    files: Mapping[str, bytes]
    # What a receipt is compared with.
    catalog: Catalog | None = None
    # What was recomputed, in words. A report claims nothing else.
    checked: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    def record(self, checked: str, problems: Iterable[Problem]) -> None:
        self.checked.append(checked)
        self.problems += problems

    def named(self, name: str) -> str | None:
        """`name` if it is here. A file given on its own may have any name, as long as it ends alike."""
        if len(self.files) == 1:
            return next((only for only in self.files if only.endswith(name[name.rindex(".") :])), None)
        return name if name in self.files else None

    def fields(self, name: str) -> dict[str, Any]:
        """The JSON object in a file; empty if the file is absent or holds some other value."""
        value = read_json(self.files[name], name).value if name in self.files else None
        return value if isinstance(value, dict) else {}
