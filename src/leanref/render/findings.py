"""The result of lint or audit for a person to read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent
from typing import Any

from leanref.common import some_of
from leanref.render.terminal import inert

_MOST_LINES = 12
Json = Mapping[str, Any]


def _place(found: Json) -> str:
    return ":".join(str(found[key]) for key in ("file", "line") if found[key])


def _block(heading: str, body: str | None) -> str:
    lines = (body or "").rstrip().split("\n")
    shown = lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 5], "…", *lines[-4:]]
    return "\n".join([heading, indent("\n".join(shown), "    ")]).rstrip() + "\n"


def _by_message(label: str, findings: Sequence[Json]) -> Iterator[str]:
    ids = defaultdict[str, list[str]](list)
    for one in findings:
        ids[f"{one['rule']}: {one['waiver'] or one['message']}"].append(one["id"])
    for message, names in ids.items():
        yield f"{label}: {some_of(names)}: {message}"


def _lines(view: Json) -> Iterator[str]:
    for one in view["findings"]:
        heading = ": ".join(filter(None, [_place(one), one["id"], one["rule"], one["message"]]))
        yield _block(heading, one["evidence"])
    # An item that did not get as far as the rules: a module that does not build, or a fault of ours.
    stopped = defaultdict[str, list[str]](list)
    for item in view["items"]:
        if item["verdict"] != "passed" and item["reason"] != "findings":
            errors = [one for one in item["diagnostics"] if one["severity"] == "error"]
            for one in errors[:1]:
                cause = ": ".join(filter(None, [_place(one), one["message"]]))
                stopped[_block(f"{item['verdict']} ({item['reason']})", cause)].append(item["id"])
    yield from (f"not checked: {some_of(names)}: {cause}" for cause, names in stopped.items())
    yield from _by_message("not checked", view["unchecked"])
    yield from _by_message("waived", view["waived"])
    yield from _by_message("note", view["notes"])


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def show_findings(view: Json) -> None:
    if text := "\n".join(_lines(view)).rstrip():
        print(inert(text), end="\n\n")
    summary, items = view["summary"], view["items"]
    if view["kind"] == "audit-lean":
        scope = f"{_count(summary['declarations'], 'declaration')} in {_count(len(items), 'file')}"
    else:
        scope = _count(len(items), "task")
    incomplete = {one["id"] for one in view["unchecked"]}
    incomplete |= {item["id"] for item in items if item["reason"] not in (None, "findings")}
    cached = sum(item["cached"] for item in items)
    parts = [_count(summary["findings"], "finding")]
    parts += [f"{summary['waived']} waived"] * bool(summary["waived"])
    parts += [_count(summary["notes"], "note")] * bool(summary["notes"])
    parts += [f"{len(incomplete)} not checked in full"] * bool(incomplete)
    print(f"{scope}: {', '.join(parts)}" + f" ({cached} from the cache)" * bool(cached))
    print(f"result_sha256 {view['result_sha256']}")
