"""Derives a wording file from what the benchmark published: an export, or a checkout of its repository.

The benchmark's hashes depend on its fixed strings, which are not ours to ship. Most can be read off its rows.
A checkout has such rows in the inputs of its review rounds. The other strings are only in its Python tools,
which are parsed here and never run.
"""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from leanref.catalog.admission import SUMMARY
from leanref.catalog.exercises import WORDING_KEY
from leanref.catalog.model import Catalog
from leanref.catalog.reviews.rounds import frozen_rows
from leanref.catalog.schema import CORES, EXPORT_ROWS, FIXED_CANDIDATE, LEAN_TRACK
from leanref.errors import InputError, Problem
from leanref.files.hashing import json_line
from leanref.files.reading import read_file, read_json, read_rows
from leanref.files.tree import list_files, read_files
from leanref.tracks.graph.rows import REFERENCES
from leanref.tracks.graph.scanned import scanned_operations
from leanref.tracks.graph.slices import read_slices

Row = Mapping[str, Any]
Found = Iterator[tuple[str, Any]]

_TASK = re.compile(r"(.*?)^import .*( := by\n.*)", re.DOTALL | re.MULTILINE)
# The keys of a graph's context that describe that one graph, and so are not wording.
_OF_ONE_GRAPH = {
    *("nodes", "edges", "node_labels", "statement_profiles"),
    *("source_sha256_lf", "provenance", "snapshot_sha256"),
}
# Maps a (file, dictionary key) in the benchmark's tools to the wording key whose string is found there.
_IN_TOOLS = {
    ("sog_bench_prose.py", "warning"): "prose.warning",
    ("sog_bench_prose.py", "purpose"): "prose.purpose",
    ("sog_bench_review.py", "kind"): "review.kind",
    ("sog_bench_exercises.py", "wording_status"): WORDING_KEY,
    ("sog_bench_curriculum.py", "reference_status"): "scan.reference_status",
    ("sog_bench_compiled_graph.py", "reference_status"): "compiled.reference_status",
}


def _wording_in_core(row: Row) -> Found:
    if FIXED_CANDIDATE not in row and (task := _TASK.fullmatch(str(row.get("lean_task", "")))):
        yield from (("lean.header", task[1]), ("lean.slot", task[2]))
    if isinstance(exercise := row.get("textbook_exercise"), dict) and "wording_status" in exercise:
        yield WORDING_KEY, exercise["wording_status"]


def _wording_in_graph_task(row: Row, operations: Mapping[str, str]) -> Found:
    if not isinstance(context := row.get("context"), dict):
        return
    kind = "compiled" if "snapshot_sha256" in context else "scan"
    yield f"{kind}.context", {key: value for key, value in context.items() if key not in _OF_ONE_GRAPH}
    yield from ((f"{kind}.{key}", row[key]) for key in ("answer_schema", "reference_status") if key in row)
    if (operation := operations.get(str(row.get("id")))) and "question" in row:
        yield f"question/{operation}", row["question"]


def _wording_in_tool(name: str, text: bytes) -> Found:
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(text)):
            match node:
                case ast.Dict(keys, values):
                    for key, value in zip(keys, values, strict=True):
                        if isinstance(key, ast.Constant) and isinstance(value, ast.Constant):
                            wanted = _IN_TOOLS.get((name, str(key.value)))
                            yield from [(wanted, value.value)] if wanted else []
                case ast.BinOp(
                    ast.Constant(str(lead)), ast.Add(), ast.Subscript(slice=ast.Constant("lean_task"))
                ):
                    yield from [("lean.preamble", lead)] if name == "sog_bench.py" else []


def _rows(file: Path) -> list[Row]:
    rows = read_rows(read_file(file), str(file)) if file.is_file() else []
    return [row.value for row in rows if isinstance(row.value, dict)]


def _wording_in_rows(rows: Iterable[Row], catalog: Catalog) -> Found:
    operations = scanned_operations(catalog)
    operations |= {task.id: task.operation for part in read_slices(catalog) for task in part.spec.tasks}
    for row in rows:
        yield from _wording_in_core(row)
        yield from _wording_in_graph_task(row, operations)


def _wording_in_export(folder: Path, catalog: Catalog) -> Found:
    cores = _rows(folder / EXPORT_ROWS)
    yield from _wording_in_rows([*cores, *_rows(folder / REFERENCES)], catalog)
    tasks = {str(core.get("id")): str(core.get("lean_task", "")) for core in cores}
    for prompt in _rows(folder / "questions.jsonl"):
        task, question = tasks.get(str(prompt.get("id"))), str(prompt.get("question"))
        if prompt.get("track") == LEAN_TRACK and task and question.endswith(task):
            yield "lean.preamble", question.removesuffix(task)
    if (file := folder / SUMMARY).is_file():
        summary = read_json(read_file(file), str(file)).value
        yield from (
            [("review.kind", summary["kind"])] if isinstance(summary, dict) and "kind" in summary else []
        )


def _wording_in_checkout(root: Path, catalog: Catalog) -> Found:
    for folder in (file.parent for file in (root / CORES, *sorted(root.glob(f"benchmarks/*/{CORES}")))):
        if (folder / "reviews").is_dir():
            names = [f"reviews/{name}" for name in list_files(folder / "reviews") if name.endswith(".json")]
            yield from _wording_in_rows(frozen_rows(read_files(folder, names), "reviews"), catalog)
    for file in sorted(root.glob("tools/sog_bench*.py")):
        yield from _wording_in_tool(file.name, read_file(file))


def derive_wording(source: Path, catalog: Catalog) -> dict[str, Any]:
    """Collects the wording in `source`.

    If rows disagree, as superseded rounds may, the commonest one wins.
    """
    if not source.is_dir():
        raise InputError(Problem("is not a folder", str(source)))
    read = _wording_in_export if (source / EXPORT_ROWS).is_file() else _wording_in_checkout
    counts: dict[str, Counter[bytes]] = defaultdict(Counter)
    values = {}
    for key, value in read(source, catalog):
        counts[key][text := json_line(value)] += 1
        values[text] = value
    if not counts:
        cause = (
            f"has no {EXPORT_ROWS}, no review rounds and no tools of the benchmark, so it shows no wording"
        )
        raise InputError(Problem(cause, str(source)))
    wording: dict[str, Any] = {}
    for key, count in sorted(counts.items()):
        table, _, entry = key.rpartition("/")
        (wording.setdefault(table, {}) if table else wording)[entry] = values[count.most_common(1)[0][0]]
    return wording
