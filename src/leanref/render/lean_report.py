"""A Lean result for a person to read."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from leanref.common import some_of
from leanref.jobs.blocked import blocked_lines, titled
from leanref.lean.verdict import OPEN_PROBLEM, UNCONFIRMED
from leanref.render.changes import change_lines
from leanref.render.ci_output.words import culprit_items
from leanref.render.terminal import inert

_COLOURS = {"passed": "green", "failed": "red", "limit": "yellow", "error": "magenta", "warning": "yellow"}
_OUR_WARNINGS = ("checked without its byte-order mark", "this hole does not take")
_MAX_ROWS = 60
_MAX_DIAGNOSTICS = 10


def _table(items: list[dict[str, Any]]) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    is_named = any("declaration" in item for item in items)
    for title in ("id", "verdict", "time", *["declaration"] * is_named, "axioms"):
        table.add_column(title, overflow="fold", justify="right" if title == "time" else "left")
    for item in items:
        verdict = Text(item["verdict"], _COLOURS[item["verdict"]])
        verdict.append(f" ({item['reason']})" if item["reason"] else "")
        verdict.append(" (not compared with its source)" if item.get("compare_with_source") is False else "")
        time = "cached" if item["cached"] else f"{item['seconds']:.2f} s"
        name = [Text(inert(item.get("declaration", "")))] * is_named
        axioms = ", ".join(item["axioms"]) or ("none" if item["verdict"] == "passed" else "")
        table.add_row(Text(inert(item["id"])), verdict, time, *name, Text(inert(axioms)))
    return table


def _messages(item: Mapping[str, Any], with_info: bool) -> Iterator[str]:
    for severity in ("error", "warning", "info") if with_info else ("error", "warning"):
        wanted = [found for found in item["diagnostics"] if found["severity"] == severity]
        if severity == "warning" and item["verdict"] == "passed":
            wanted = [found for found in wanted if found["message"].startswith(_OUR_WARNINGS)]
        for found in wanted[:_MAX_DIAGNOSTICS]:
            place = ":".join(str(found[key]) for key in ("file", "line", "column") if found[key] is not None)
            place = f"{place}: " if place and item["verdict"] != "error" else ""
            yield f"{place}{severity}: {found['message']}"
        if more := len(wanted[_MAX_DIAGNOSTICS:]):
            yield f"{severity}: {more:,} more; --json has them all"


def _explanations(items: list[dict[str, Any]], with_info: bool) -> dict[str, list[str]]:
    """Each message once, with the items that it concerns: many can fail in the same words."""
    concerned: dict[str, list[str]] = {}
    for item in items:
        title = titled(item["id"], item.get("declaration"))
        for message in _messages(item, with_info):
            names = concerned.setdefault(message, [])
            names += [title] if names[-1:] != [title] else []
    return concerned


def _details(item: Mapping[str, Any]) -> Iterator[str]:
    """Lines for an item's answers, the verdict on each of its holes, and the goal at each `sorry`."""
    note = "" if item.get("answer_checked") else " (not checked against a true answer)"
    yield from (f"answer for {one['name']}{note}: {one['value']}" for one in item.get("answers", ()))
    if item["reason"] == UNCONFIRMED:
        yield f"answer_id {item['answer_id']}, by which --rulings can accept or reject it"
    if len(holes := item.get("holes", ())) > 1 and item["verdict"] != "passed":
        yield from (f"hole {hole['name']}: {hole['reason'] or hole['verdict']}" for hole in holes)
    for sorry in item["sorries"][:_MAX_DIAGNOSTICS] if item["reason"] == "sorry" else ():
        yield f"goal at {sorry['line']}:{sorry['column']}:\n{sorry['goal']}"


def open_problem_lines(items: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    if unproved := [item["id"] for item in items if item["reason"] == OPEN_PROBLEM]:
        yield f"open problems, checked as statements and not proved: {some_of(unproved)}"
    firsts: dict[str, Mapping[str, Any]] = {}
    for item in items:
        if item.get("open_problem") and item["verdict"] == "passed":
            firsts.setdefault(item["core_id"], item)
    for task, item in firsts.items():
        deed = "disproves" if item["reason"] == "disproof" else "solves"
        yield f"{task} is an open problem, and this run {deed} it (attempt {item['attempt']})"


def show(view: Mapping[str, Any]) -> None:
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 200)
    items, summary = view["items"], view["summary"]
    unblocked = [item for item in items if not item.get("blocked_by")]
    rows = (
        unblocked if len(items) <= _MAX_ROWS else [item for item in unblocked if item["verdict"] != "passed"]
    )
    if rows:
        with console.capture() as table:
            console.print(_table(rows))
        print("\n".join(row.rstrip() for row in table.get().splitlines()))
    for message, names in _explanations([*culprit_items(view), *unblocked], len(items) <= _MAX_ROWS).items():
        console.print(Text(inert(f"\n{some_of(names)}"), "bold"), soft_wrap=True)
        print(inert("  " + message.replace("\n", "\n    ")))
    for item in unblocked if len(items) <= _MAX_ROWS else ():
        if lines := list(_details(item)):
            console.print(Text(inert(f"\n{item['id']}"), "bold"), soft_wrap=True)
            print(inert("\n".join("  " + line.replace("\n", "\n    ") for line in lines)))
    if blocked := blocked_lines(view):
        print(inert("\n" + "\n".join(group.text for group in blocked)))
    if "baseline" in view:
        print(inert("\n" + "\n".join(change_lines(view))))
    counts = {name: summary.get(name, 0) for name in ("passed", "disproved", "failed", "limit", "error")}
    counts["passed"] -= counts["disproved"]
    tally = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
    tally += f", {len(items) - len(unblocked)} of them blocked" if blocked else ""
    cached = sum(item["cached"] for item in items)
    backends = sorted({sandbox["backend"] for sandbox in view["execution"]["sandboxes"]})
    engines = sorted({f"{one['engine']} engine" for one in view["execution"]["sandboxes"] if "engine" in one})
    how = [
        inert(view["toolchain"]["name"]),
        *backends,
        *engines,
        *[f"{cached} from the cache"] * bool(cached),
    ]
    print(f"\n{summary['total']} checked: {tally or 'none'} ({', '.join(how)})")
    if score := view.get("score"):
        scope = "a subset of the catalog" if score["is_subset"] else "the whole catalog"
        print(f"{score['metric']}: {score['points']} of {score['max_points']} tasks ({scope})")
    for line in open_problem_lines(items):
        print(inert(line))
    if view["kind"] == "grade-lean":
        for advisory in view["toolchain"]["advisories"]:
            print(inert(f"advisory: Lean {advisory['fixed_in']} fixes {advisory['summary']}"))
    print(f"result_sha256 {view['result_sha256']}")
