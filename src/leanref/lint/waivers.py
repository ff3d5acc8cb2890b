"""Reads and applies a file of waivers: the findings that a maintainer accepts, each with a reason."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatchcase
from typing import Annotated, Any, get_args

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from leanref.errors import InputError, Problem
from leanref.files.reading import decode, describe, read_toml
from leanref.files.tree import Tree
from leanref.lint.findings import AuditRule, Finding, LintRule

WAIVERS = "waivers.toml"
_TABLE = re.compile(r"""[ \t]*\[\[[ \t]*["']?waiver\b""")
_MOST_PATTERNS = 1000
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000)]


class WaiverFile(BaseModel):
    """As a job's body carries it."""

    model_config = ConfigDict(extra="forbid")

    name: Annotated[str, StringConstraints(min_length=1, max_length=1000)] = WAIVERS
    text: str

    @classmethod
    def of(cls, tree: Tree) -> "WaiverFile | None":
        """The `waivers.toml` of a catalog or a project, if it has one."""
        path = tree.in_folder(WAIVERS)
        return cls(name=path, text=tree.text(path)) if path in tree else None


class Waiver(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: _Text
    rule: LintRule | AuditRule
    reason: _Text
    about: Annotated[list[str], Field(min_length=1)] | None = None

    def names(self, name: str) -> bool:
        """Whether `id` matches `name`.

        Only `*` is a wildcard, since Lean names can contain `?`.
        """
        return fnmatchcase(name, self.id.replace("[", "[[]").replace("?", "[?]"))

    def covers(self, name: str, finding: Finding) -> bool:
        is_narrow_enough = self.about is None or bool(finding.about and set(finding.about) <= set(self.about))
        return is_narrow_enough and self.rule == finding.rule and self.names(name)


class _Document(BaseModel):
    model_config = ConfigDict(extra="forbid")

    waiver: list[Waiver] = []


def _problem(detail: Any, name: str, lines: list[int]) -> Problem:
    place = detail["loc"]
    line = lines[place[1]] if len(place) > 1 and place[1] < len(lines) else None
    if place[2:3] == ("rule",) and detail["type"] != "missing":
        rules = ", ".join([*get_args(LintRule), *get_args(AuditRule)])
        return Problem(f"{detail['input']!r} is not a rule; those that can be waived are {rules}", name, line)
    if place == ("waiver",):
        return Problem("start each waiver with [[waiver]], in double brackets", name)
    return Problem(describe({**detail, "loc": place[2:] or place}), name, line)


class Waivers:
    """The waivers of one file. It remembers which of them have covered a finding."""

    def __init__(self, file: WaiverFile | None, rules: Collection[str]) -> None:
        """Keeps only the waivers for `rules`. Lint and audit may share a file, and each has its own rules."""
        self._name, data = (file.name, file.text.encode()) if file else (WAIVERS, b"")
        lines = [n for n, line in enumerate(decode(data, self._name).split("\n"), 1) if _TABLE.match(line)]
        try:
            waivers = _Document.model_validate(read_toml(data, self._name), strict=True).waiver
        except ValidationError as error:
            raise InputError(dict.fromkeys(_problem(e, self._name, lines) for e in error.errors())) from None
        self._all = {index: waiver for index, waiver in enumerate(waivers) if waiver.rule in rules}
        self._lines = dict(enumerate(lines))
        self._used = set[int]()
        # The indexes of the waivers, by id. All ids that have a wildcard are filed under "*".
        self._by_id = defaultdict[str, list[int]](list)
        for index, waiver in self._all.items():
            self._by_id["*" if "*" in waiver.id else waiver.id].append(index)
        if len(self._by_id["*"]) > _MOST_PATTERNS:
            raise InputError(Problem(f"has more than {_MOST_PATTERNS:,} waivers with a `*`", self._name))

    def _covering(self, name: str, finding: Finding) -> list[int]:
        candidates = [*self._by_id.get(name, ()), *self._by_id["*"]]
        return [index for index in candidates if self._all[index].covers(name, finding)]

    def reason_for(self, finding: Finding) -> str | None:
        """The reason of a waiver that covers the finding, if there is one.

        An inherited `sorry` or axiom is also covered if every declaration that it comes from has a waiver.
        """
        if own := self._covering(finding.id, finding):
            self._used.update(own)
            return self._all[own[0]].reason
        behind = [self._covering(name, finding) for name in finding.sources]
        if not (behind and all(behind)):
            return None
        self._used.update(*behind)
        return self._all[behind[0][0]].reason

    def stale(self, was_tried: Callable[[Waiver], bool]) -> Iterator[Finding]:
        """Reports each waiver that covered no finding, although all that it might cover was examined."""
        for index, waiver in self._all.items():
            if index not in self._used and was_tried(waiver):
                yield Finding(
                    id=waiver.id,
                    rule="stale-waiver",
                    message=f"this waiver of `{waiver.rule}` covers no finding; remove or correct it",
                    file=self._name,
                    line=self._lines.get(index),
                    about=[waiver.rule],
                    evidence=waiver.reason,
                )
