"""Annotations and the step summary of GitHub Actions."""

import html
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from leanref.cli.ci_output.words import Json, causes, culprit_items, details, outcome, place, title
from leanref.cli.terminal import inert, say
from leanref.jobs.blocked import blocked_lines

# GitHub shows only ten annotations of each level for a step, and drops a summary above 1 MiB.
_MAX_ANNOTATIONS = 10
_MAX_SUMMARY_BYTES = 900_000
_MAX_CHARACTERS = 4000

# Its level, its title and its diagnostic.
_Annotation = tuple[str, str, Json]


def _short(text: str, limit: int = _MAX_CHARACTERS) -> str:
    return text if len(text) <= limit else text[:limit] + " …"


def _data(text: str) -> str:
    """On one line, so that no part of it can start a command of its own."""
    return inert(text).replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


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
    properties = {**_location(diagnostic, root), "title": _short(heading, 200)}
    # The log shows the message alone, so the message names the place too.
    message = ": ".join(filter(None, (place(diagnostic), diagnostic["message"])))
    listed = ",".join(f"{name}={_property(value)}" for name, value in properties.items())
    return f"::{level} {listed}::{_data(_short(message))}"


def _unblocked(view: Json) -> list[Json]:
    return [*culprit_items(view), *(item for item in view["items"] if not item.get("blocked_by"))]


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


def _annotations(view: Json, root: Path) -> Iterator[str]:
    found = list(_of_items(_unblocked(view)))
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


def _html(text: str) -> str:
    """Markdown is not read within an HTML block, which only a blank line would end."""
    return html.escape(inert(_short(text))).replace("\n", "&#10;")


def _summary(view: Json) -> str:
    items = view["items"]
    counts = Counter(item["verdict"] for item in items)
    others = "".join(f", {counts[verdict]} {verdict}" for verdict in sorted(counts.keys() - {"passed"}))
    cached = sum(bool(item.get("cached")) for item in items)
    parts = [
        f"### leanref: {counts['passed']} of {len(items)} passed{others}",
        f"{cached} from the cache. Result `{view['result_sha256']}`",
    ]
    failures = [item for item in _unblocked(view) if item["verdict"] != "passed"]
    parts += [f"<p>{_html(group.text)}</p>" for group in blocked_lines(view)[:50]]
    size = 0
    for shown, item in enumerate(failures):
        heading = f"<summary><code>{_html(title(item))}</code>: {_html(outcome(item))}</summary>"
        text = _html(details(item) or "No diagnostics.")
        block = f"<details{' open' if shown < 10 else ''}>{heading}<pre>{text}</pre></details>"
        size += len(block.encode()) + 2
        if size > _MAX_SUMMARY_BYTES:
            parts.append(f"{len(failures) - shown} more did not pass; the log lists them.")
            break
        parts.append(block)
    return "\n\n".join(parts) + "\n\n"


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
                file.write(_summary(view))
        except OSError as error:
            say(f"warning: cannot write the step summary to {path}: {error.strerror}")
