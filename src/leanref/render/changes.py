"""The changes since a baseline, as lines for a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from leanref.common import some_of
from leanref.jobs.change_words import HEADINGS, Change, caveats, grouped, headline, overview, versions

_MAX_GROUPS = 50
_MAX_VERSIONS = 6


def old_and_new(change: Change) -> Iterator[str]:
    """A changed statement as the lines of a diff. Old and new text line up, so the change stands out."""
    parts = list(versions(change))
    for _, before, after in parts[:_MAX_VERSIONS]:
        for sign, text in (("-", before), ("+", after)):
            yield from (f"{sign} {line}" for line in (text or "").splitlines())
    if rest := [name for name, _, _ in parts[_MAX_VERSIONS:]]:
        yield f"and also {some_of(rest)}"


def change_lines(view: Mapping[str, Any]) -> Iterator[str]:
    yield overview(view)
    for kind, groups in grouped(view["changes"]).items():
        yield f"  {HEADINGS[kind]}"
        for ids, change in groups[:_MAX_GROUPS]:
            yield f"    {headline(ids, change)}"
            yield from (f"      {line}" for line in old_and_new(change))
        if len(groups) > _MAX_GROUPS:
            yield f"    and {len(groups) - _MAX_GROUPS} more, which --json lists"
    yield from (f"  {caveat}" for caveat in caveats(view["baseline"]))
    if refused := view["baseline"].get("refused"):
        yield f"  --fail-on-changed-statement fails the run for {some_of(list(refused))}."
