"""Checks that no answer is in a file meant for solvers, and that no review report is in any file.

It reads the finished bytes, archives included, so it does not depend on how they were put together.
"""

import io
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from leanref.errors import InputError, Problem
from leanref.files.reading import read_json
from leanref.syntax.header import join_name, name_parts
from leanref.syntax.scanner import PROOFS, THEOREMS, Source

_GOLD_KEYS = {
    "steps",
    "rubric",
    "lean_reference",
    "lean_explanation",
    "reference_text",
    "support_lean_source",
}
_REPORT_KEYS = {"actor_identity", "input_packet_sha256", "reviewed_at", "repair_requests"}
# The fields of a report that hold the reviewer's own words, and that no summary repeats.
_REPORT_TEXT = re.compile(r"note|repair_requests|.*_checks|semantic_slots")
_TASK_CURE = (
    "move that theorem from its context to its reference_text; if its statement needs the theorem, "
    "state it without, or remove one of the two cores"
)
_TOKEN = re.compile(r"\w+|[^\w\s]")
# The shortest texts that are searched for, not counting spaces. Shorter ones, such as `by omega` without its
# statement, turn up by chance.
_SHORTEST_PROSE, _SHORTEST_PROOF = 20, 30


class _Finder:
    """Finds any of many texts, however they are spaced or capitalised, in one pass over a file's words."""

    def __init__(self, secrets: Iterable[tuple[str, str, int]]) -> None:
        self._trie: dict[str, Any] = {}
        self._found: dict[str, set[str]] = {}
        for label, text, shortest in secrets:
            tokens = _TOKEN.findall(text.casefold())
            if sum(map(len, tokens)) >= shortest:
                node = self._trie
                for token in tokens:
                    node = node.setdefault(token, {})
                node.setdefault("", set()).add(label)

    def labels_in(self, text: str) -> set[str]:
        if text not in self._found:
            found = self._found[text] = set()
            partial: list[dict[str, Any]] = []
            for token in _TOKEN.findall(text.casefold()) if self._trie else ():
                partial = [node[token] for node in (self._trie, *partial) if token in node]
                found.update(*(node[""] for node in partial if "" in node))
        return self._found[text]


def _leaves(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each value within some JSON, with the key that it is under."""
    yield key, value
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, key)


def _contents(name: str, data: bytes) -> Iterator[tuple[str, Any]]:
    if name.endswith((".json", ".jsonl")):
        return _leaves([json.loads(row) for row in (data.splitlines() if name.endswith("l") else [data])])
    return _leaves(data.decode(errors="replace"))


def _unpacked(files: Mapping[str, bytes]) -> Iterator[tuple[str, bytes]]:
    for name, data in files.items():
        if name.endswith(".zip"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                yield from ((f"{name}/{entry}", archive.read(entry)) for entry in archive.namelist())
        else:
            yield name, data


def _proof(core: Mapping[str, Any]) -> str:
    task, reference = core["lean_task"], core["lean_reference"]
    # The target is the last declaration of both, and they agree on it up to its proof.
    starts = [one.keyword_start for one in Source(task).commands if one.keyword in PROOFS]
    statement = task[starts[-1] if starts else 0 :].rpartition(":=")[0].strip()
    if statement and statement in reference:
        return str(reference.rpartition(statement)[2]).strip().removeprefix(":=").strip().removeprefix("by")
    return str(reference)


def _proofs(cores: Sequence[Mapping[str, Any]]) -> Iterator[tuple[str, str, int]]:
    """Yields (core id, text, shortest length that counts) for each text that gives a core's proof away.

    One such text is the proof alone, if it is long enough. Two more count at any length: the statement with
    its proof, and a proved theorem in any task that has the same name and source file as the core's.
    """
    proved = [core for core in cores if core["lean_reference"] and _proof(core).strip() != "sorry"]
    ids = {(core["source_file"], join_name(name_parts(core["declaration"]))): core["id"] for core in proved}
    for core in proved:
        yield core["id"], _proof(core), _SHORTEST_PROOF
        reference = Source(core["lean_reference"])
        for last in [one for one in reference.commands if one.keyword in PROOFS][-1:]:
            yield core["id"], reference.text[last.name_end or last.keyword_end : last.end], 0
    for core in cores:
        task = Source(core["lean_task"])
        for one in task.commands[:-1]:
            id = ids.get((core["source_file"], one.name or ""))
            if id and one.keyword in THEOREMS and not task.has_hole(one):
                yield id, task.text[one.keyword_start : one.end], 0


def proofs_in_texts(cores: Sequence[Mapping[str, Any]], texts: Mapping[str, str]) -> dict[str, set[str]]:
    """For each of `texts`, by its name, the ids of the cores whose reference proof it contains."""
    proofs = _Finder(_proofs(cores))
    return {name: set(proofs.labels_in(text)) for name, text in texts.items()}


def proofs_in_tasks(cores: Sequence[Mapping[str, Any]]) -> dict[str, set[str]]:
    return proofs_in_texts(cores, {core["id"]: core["lean_task"] for core in cores})


def _answers(
    cores: Sequence[Mapping[str, Any]], graph_rows: Iterable[Mapping[str, Any]]
) -> Iterator[tuple[str, str, int]]:
    yield from ((f"the reference proof of {id}", text, shortest) for id, text, shortest in _proofs(cores))
    for core in cores:
        id = core["id"]
        yield f"the explanation of {id}'s proof", core["lean_explanation"], _SHORTEST_PROSE
        for number, step in enumerate(core["steps"], 1):
            yield f"step {number} of {id}'s answer", step, _SHORTEST_PROSE
        for number, entry in enumerate(core["rubric"], 1):
            yield f"criterion {number} of {id}'s rubric", entry["criterion"], _SHORTEST_PROSE
    for row in graph_rows:
        yield f"the binding of {row['id']}, which gives its answer away", row["binding_sha256"], 0


def _report_texts(reports: Mapping[str, bytes]) -> Iterator[tuple[str, str, int]]:
    for path, data in reports.items():
        for key, value in _leaves(read_json(data, path).value):
            if isinstance(value, str) and _REPORT_TEXT.fullmatch(key):
                yield f"text from the review report {path}", value, _SHORTEST_PROOF


def _problems_by_answer(cores: Sequence[Mapping[str, Any]]) -> dict[str, list[Problem]]:
    """For each leaked answer, by its label, problems that name the cores which show it and say what to do."""
    answers, found = _Finder(_answers(cores, [])), defaultdict[str, list[Problem]](list)
    for core in cores:
        for field in ("lean_task", "question", "assumptions", "title"):
            texts = (text for _, text in _leaves(core[field]) if isinstance(text, str))
            for label in sorted({label for text in texts for label in answers.labels_in(text)}):
                place, cure = (
                    ("task", _TASK_CURE) if field == "lean_task" else (field, "reword one of the two")
                )
                found[label].append(Problem(f"the {place} of {core['id']} holds {label}; {cure}"))
    return found


def require_no_leaks(
    files: Mapping[str, bytes],
    is_prompt_only: Callable[[str], bool],
    cores: Sequence[Mapping[str, Any]],
    graph_rows: Iterable[Mapping[str, Any]],
    reports: Mapping[str, bytes],
) -> None:
    """Raises `InputError` if `files` leak an answer or a review report.

    `is_prompt_only` says whether a file is meant for solvers. Entries of archives are passed to it as
    `archive.zip/entry`.
    """
    answers, reviews = _Finder(_answers(cores, graph_rows)), _Finder(_report_texts(reports))
    places: dict[str, str] = {}
    for name, data in _unpacked(files):
        is_prompt = is_prompt_only(name)
        for key, value in _contents(name, data):
            found = {f"the review report field {key}"} if key in _REPORT_KEYS else set()
            if is_prompt and (
                key in _GOLD_KEYS or (key == "answer" and isinstance(value, dict) and value.get("nodes"))
            ):
                found.add(f"the answer field {key}")
            if isinstance(value, str):
                found |= reviews.labels_in(value) | (answers.labels_in(value) if is_prompt else set())
            for label in sorted(found):
                places.setdefault(label, name)
    if places:
        holders = _problems_by_answer(cores)
        raise InputError(
            problem
            for label, name in places.items()
            for problem in (Problem(f"would hold {label}; nothing was exported", name), *holders[label])
        )
