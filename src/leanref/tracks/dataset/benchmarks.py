"""Reads benchmarks whose problems are folders or whole files: Verina, comparator workspaces, CombiBench."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, RootModel

from leanref.errors import InputError, Problem
from leanref.files.hashing import lf
from leanref.files.reading import decode, read_file, read_json, read_toml
from leanref.limits import MIB
from leanref.settings import Settings
from leanref.syntax.edits import note_of_replaced
from leanref.syntax.scanner import PROOFS, Source
from leanref.tracks.dataset.columns import answers_in, text_in
from leanref.tracks.dataset.tables import read_table
from leanref.tracks.dataset.targets import ALL_HOLES


@dataclass(frozen=True)
class StatedProblem:
    """A problem as its files state it."""

    name: str
    file: Path
    text: str
    columns: dict[str, Any] = field(default_factory=dict)
    answers: list[str] = field(default_factory=list)
    aliases: tuple[str, ...] = ()


def lean_text(path: Path, settings: Settings) -> str:
    return lf(decode(read_file(path, settings.max_lean_file_mb * MIB), str(path)))


class _Parameter(BaseModel):
    param_name: str
    param_type: str


class _Signature(BaseModel):
    name: str
    parameters: list[_Parameter]
    return_type: str


class _VerinaTask(BaseModel):
    id: str
    signature: _Signature


class _VerinaTest(BaseModel):
    input: dict[str, Any]
    expected: Any


def _literal(value: Any, lean_type: str) -> str:
    """A test's value as a Lean term. Verina already writes it as one, unless it is a String, Char or Bool."""
    quote = {"String": '"', "Char": "'"}.get(lean_type, "")
    return f"({str(value).lower() if lean_type == 'Bool' else f'{quote}{value}{quote}'})"


def _verina(description: Path, settings: Settings) -> Iterator[StatedProblem]:
    """Reads a Verina task. Its code and proof become holes, and its tests become `#guard` commands."""
    file, tests = description.with_suffix(".lean"), description.with_name("test.json")
    if not file.is_file() or "!benchmark @start code" not in (text := lean_text(file, settings)):
        return
    task = read_json(read_file(description), str(description)).parse(_VerinaTask)
    for part, other in (("code_aux", ""), ("proof_aux", ""), ("code", "sorry"), ("proof", "sorry")):
        text = re.sub(rf"(?s)-- !benchmark @start {part}\b.*?-- !benchmark @end {part}\b", other, text)
    text = re.sub(r"\n{3,}", "\n\n", re.sub(r"(?m)^ *-- !benchmark.*\n?", "", text)).strip() + "\n\n"
    document, signature = read_json(read_file(tests), str(tests)), task.signature
    # Nearly every function takes a proof of its precondition, which a test need not give.
    has_precondition = re.search(rf"def {re.escape(signature.name)}\s[^=]*precond", text)
    for test in document.parse(RootModel[list[_VerinaTest]]).root:
        if lacking := [one.param_name for one in signature.parameters if one.param_name not in test.input]:
            raise InputError(Problem(f"a test gives no value for {lacking[0]}", str(tests)))
        inputs = [_literal(test.input[one.param_name], one.param_type) for one in signature.parameters]
        call = " ".join([signature.name, *inputs, *["(by sorry)"] * bool(has_precondition)])
        text += f"#guard {call} == {_literal(test.expected, signature.return_type)}\n"
    words = description.with_name("description.txt")
    yield StatedProblem(
        task.id, file, text, {"description": lean_text(words, settings)} if words.is_file() else {}
    )


class _Comparator(BaseModel):
    definition_names: list[str] = []


def _options(lakefile: Path) -> list[str]:
    options = read_toml(read_file(lakefile), str(lakefile)).get("leanOptions") if lakefile.is_file() else None
    named = options.items() if isinstance(options, dict) else ()
    return [f"set_option {name} {json.dumps(value)}" for name, value in named if isinstance(value, int | str)]


def _in_section(source: Source) -> str:
    """A file's commands wrapped in a section, so that nothing that they open or set stays in force."""
    ends, scope = "", source.last_scope
    while scope:
        ends, scope = f"{ends}\nend {scope.written_name}".rstrip(), scope.parent
    return f"section\n{source.text[source.header_end :].strip()}{ends}\nend"


def _workspace(config: Path, settings: Settings) -> Iterator[StatedProblem]:
    """Reads a lean-eval workspace as one problem: `Challenge.lean`, with `ChallengeDeps.lean` inlined."""
    folder = config.parent
    if not (file := folder / "Challenge.lean").is_file():
        return
    challenge, helpers = Source(lean_text(file, settings)), folder / "ChallengeDeps.lean"
    library = Source(lean_text(helpers, settings)) if helpers.is_file() else None
    imports = [*challenge.header.imports, *(library.header.imports if library else ())]
    header = [str(one) for one in dict.fromkeys(imports) if one.module != helpers.stem]
    header += _options(folder / "lakefile.toml")
    # A response may be written like the workspace's `Submission.lean`. These commands are then dropped from
    # it.
    note = note_of_replaced(
        ["import ChallengeDeps", "import Submission.Helpers", "namespace Submission", "end Submission"]
    )
    parts = ["\n".join(header), note + ALL_HOLES, *([_in_section(library)] if library else [])]
    if read_json(read_file(config), str(config)).parse(_Comparator).definition_names:
        parts.append("noncomputable section")  # Comparator does not ask that a definition be computable.
    yield StatedProblem(
        folder.resolve().name, file, "\n\n".join([*parts, challenge.text[challenge.header_end :].strip()])
    )


def _combibench(table: Path, settings: Settings) -> Iterator[StatedProblem]:
    """Reads CombiBench, whose table names a Lean file for each problem and gives its answers."""
    rows = [row for row in read_table(table, settings.max_request_mb) if "theorem_name" in row.values]
    names = [text_in(row, "theorem_name").strip() for row in rows]
    files = [table.with_name(f"{Path(name).name}.lean") for name in names]
    if not any(map(Path.is_file, files)):  # Then it is a table about something else.
        return
    for row, name, file in zip(rows, names, files, strict=True):
        if not file.is_file():
            raise row.error(f"there is no {file.name} beside it")
        source = Source(lean_text(file, settings))
        has_parts = sum(one.keyword in PROOFS and source.has_hole(one) for one in source.commands) > 1
        text = f"{source.text.rstrip()}\n\n{ALL_HOLES}" if has_parts else source.text
        columns = {key: value for key, value in row.values.items() if key not in ("theorem_name", "answer")}
        yield StatedProblem(name, file, text, columns, answers_in(row))


_READERS: dict[str, Callable[[Path, Settings], Iterator[StatedProblem]]] = {
    "task.json": _verina,
    "config.json": _workspace,
    "metadata.csv": _combibench,
}


def benchmark_problems(files: Collection[Path], settings: Settings) -> list[StatedProblem]:
    """The problems in `files`. The list is empty unless they have the layout of one of these benchmarks."""
    return [one for file in files if file.name in _READERS for one in _READERS[file.name](file, settings)]
