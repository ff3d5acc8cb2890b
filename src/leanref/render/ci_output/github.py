"""Annotations and the step summary of GitHub Actions."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from leanref.common import some_of
from leanref.jobs.blocked import blocked_lines
from leanref.jobs.change_words import grouped, headline
from leanref.render.changes import old_and_new
from leanref.render.ci_output.step_summary import step_summary
from leanref.render.ci_output.words import (
    Json,
    causes,
    details,
    outcome,
    place,
    short,
    title,
    unblocked,
)
from leanref.render.terminal import inert, say

# GitHub shows only ten annotations of each level for a step.
_MAX_ANNOTATIONS = 10

# An annotation's level, title and diagnostic.
_Annotation = tuple[str, str, Json]


def _escaped_message(text: str) -> str:
    """Escapes text onto one line, so that no part of it can start a workflow command of its own."""
    return inert(text).replace("%", "%25").replace("\n", "%0A")


def _escaped_property(text: str) -> str:
    return _escaped_message(text).replace(":", "%3A").replace(",", "%2C")


def _location(diagnostic: Json, root: Path) -> dict[str, str]:
    """GitHub counts paths from the workspace, and columns from 1."""
    if not diagnostic.get("file"):
        return {}
    workspace = Path(os.environ.get("GITHUB_WORKSPACE") or ".").resolve()
    path = (root / diagnostic["file"]).resolve()
    if not path.is_relative_to(workspace):
        return {}
    location = {"file": path.relative_to(workspace).as_posix()}
    if diagnostic.get("line"):
        location["line"] = str(diagnostic["line"])
        if diagnostic.get("column") is not None:
            location["col"] = str(diagnostic["column"] + 1)
    return location


def _command(level: str, heading: str, diagnostic: Json, root: Path) -> str:
    properties = {**_location(diagnostic, root), "title": short(heading, 200)}
    # The log shows the message alone, so the message names the place too.
    message = ": ".join(filter(None, (place(diagnostic), diagnostic["message"])))
    listed = ",".join(f"{name}={_escaped_property(value)}" for name, value in properties.items())
    return f"::{level} {listed}::{_escaped_message(short(message))}"


def _of_items(items: Sequence[Json]) -> Iterator[_Annotation]:
    """Each failure's first cause comes before any second one, so that one bad file cannot hide the rest."""
    found = []
    for item in items:
        passed = item["verdict"] == "passed"
        unexplained: list[Json] = [] if passed else [{"message": details(item) or outcome(item)}]
        found += [((passed, n > 0), item, cause) for n, cause in enumerate(causes(item) or unexplained)]
    # An error in one module fails every item that needs it, and is still one error.
    shared: dict[tuple[bool, str, str], tuple[Json, Json, set[str]]] = {}
    for (passed, _), item, cause in sorted(found, key=lambda entry: entry[0]):
        shared.setdefault((passed, place(cause), cause["message"]), (item, cause, set()))[2].add(item["id"])
    for (passed, _, _), (item, cause, ids) in shared.items():
        name = f"{title(item)} and {len(ids) - 1} more" if len(ids) > 1 else title(item)
        yield ("warning", name, cause) if passed else ("error", f"{name}: {outcome(item)}", cause)


def _of_statements(view: Json) -> Iterator[_Annotation]:
    """An annotation for each changed statement, on its theorem's line.

    That line need not be in the diff, since an edited definition may be what changed the statement.
    """
    places = {item["id"]: item.get("defined_at", {}) for item in view["items"]}
    refused = dict(view["baseline"].get("refused", {}))
    level = "error" if refused else "warning"
    for ids, change in grouped(view["changes"]).get("statement", ()):
        message = "\n".join([headline(ids, change), *old_and_new(change)])
        yield level, "Changed statement", {**places[ids[0]], "message": message}
        for id in ids:
            refused.pop(id, None)
    if refused:
        message = f"{some_of(list(refused))}: {next(iter(refused.values()))}"
        yield "error", "Statements not compared", {"message": message}


def _annotations(view: Json, root: Path) -> Iterator[str]:
    found = list(_of_items(unblocked(view)))
    if "baseline" in view:
        # Changed statements go after the errors of failed items, and before the warnings of passed ones.
        at = sum(level == "error" for level, _, _ in found)
        found[at:at] = _of_statements(view)
    for group in blocked_lines(view):
        found.append(("notice", f"{len(group.ids)} blocked", {"message": group.text}))
    counts = Counter[str]()
    for level, heading, diagnostic in found:
        counts[level] += 1
        # One notice is kept for the count of the rest.
        if counts[level] <= _MAX_ANNOTATIONS - (level == "notice"):
            yield _command(level, heading, diagnostic, root)
        else:
            counts["hidden"] += 1
    if hidden := counts["hidden"]:
        yield f"::notice::{hidden} more errors and warnings are in the step summary or the log"


def report_to_github(view: Json, root: Path) -> None:
    """Diagnostics name files relative to `root`. Outside GitHub Actions this does nothing."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    # The runner reads commands from both streams, and stdout may have to hold JSON alone.
    for command in _annotations(view, root):
        print(command, file=sys.stderr, flush=True)
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with Path(path).open("a", encoding="utf-8") as file:
                file.write(step_summary(view))
        except OSError as error:
            say(f"warning: cannot write the step summary to {path}: {error.strerror}")
