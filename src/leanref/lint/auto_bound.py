"""Finds names that a task does not declare, and that Lean therefore silently turns into variables."""

import re
from collections.abc import Iterator

from leanref.common import some_of
from leanref.lean.examples import ADDED_LINES, after_header
from leanref.lean.verdict import Diagnostic, Stop
from leanref.lint.findings import Finding, LintReport
from leanref.lint.open_task import OpenTask
from leanref.lint.prover import Prover, limit_of
from leanref.syntax.header import name_parts
from leanref.syntax.lexer import replace_in_code
from leanref.syntax.scanner import THEOREMS

_TURNED_ON = re.compile(r"(\bset_option\s+autoImplicit\s+)true\b")
_UNKNOWN = re.compile(r"[Uu]nknown identifier [`']([^\s.]+)[`'](?:\s|$)")
# How people name a variable that they leave to Lean: `n`, `l₁`, `x'`, `xs`, `xss`.
_LIKE_A_VARIABLE = re.compile(r"[^\W\d_](?:s{1,2})?[\d₀-₉ₐ-ₜᵢ-ᵪⱼ_']*")
# These look like variables too, but each is a notation that needs an import or an `open`.
_NOTATIONS = frozenset("πℕℤℚℝℂℍℵℶ𝓝𝓟𝓤")
_TYPE_VARIABLE = re.compile(r"[αβγδσ][\d₀-₉']*")


def _unknown_names(task: OpenTask, errors: list[Diagnostic]) -> Iterator[tuple[str, str]]:
    """Yields each name that Lean did not know, with the text of its line.

    Names within the lemmas that the task provides are skipped, since they cannot change what it asks.
    """
    source = task.source
    lines = source.text.split("\n")
    # A declaration that failed is itself unknown afterwards.
    declared = {part for name in source.declarations for part in name_parts(name)}
    in_lemmas = {
        line
        for command in source.commands
        if command is not task.goal and command.keyword in {*THEOREMS, "example"}
        for line in range(source.line_of(command.start), source.line_of(command.end) + 1)
    }
    header_line = source.line_of(source.header_end)
    for error in errors:
        line = max(header_line, (error.line or 0) - ADDED_LINES)
        if (found := _UNKNOWN.match(error.message)) and found[1] not in declared and line not in in_lemmas:
            yield found[1], lines[min(line, len(lines)) - 1].strip()


def _finding(places: dict[str, str], message: str) -> Finding:
    names = sorted(places)
    lines = "\n".join(dict.fromkeys(places[name] for name in names))
    unknown = some_of([f"`{name}`" for name in names])
    evidence = f"{lines}\n-- With `set_option autoImplicit false`, Lean does not know {unknown}."
    return Finding(rule="auto-bound", message=message.format(unknown), about=names, evidence=evidence)


def find_auto_bound(prover: Prover, options: dict[str, str], report: LintReport) -> None:
    """`options` are those that the project gives the task's file."""
    text = prover.task.source.text
    if options.get("autoImplicit") == "false" and not _TURNED_ON.search(text):
        return
    strict = after_header(replace_in_code(_TURNED_ON, r"\1false", text), "set_option autoImplicit false")
    try:
        errors = prover.elaborate(strict).errors
    except Stop as stop:
        report.cut_short("auto-bound", limit_of(stop.verdict))
        return
    suspects, others = dict[str, str](), dict[str, str]()
    for name, line in _unknown_names(prover.task, errors):
        if name in _NOTATIONS or not _LIKE_A_VARIABLE.fullmatch(name):
            suspects.setdefault(name, line)
        elif not _TYPE_VARIABLE.fullmatch(name):
            others.setdefault(name, line)
    if suspects:
        message = "nothing declares {}, so Lean states the task for any value in its place; is it misspelt?"
        report.findings.append(_finding(suspects, message))
    if others:
        report.notes.append(_finding(others, "Lean binds {} automatically, which looks deliberate"))
