"""What the two Lean kinds share: their items' form, and turning outcomes into a result."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from leanref.errors import Fault, InputError, Problem, TooLarge
from leanref.hashing import lf, line, pretty, sha256
from leanref.jobs.kind import Context, Item, Outcome, Plan, Result
from leanref.jobs.view import EXECUTION
from leanref.lean.advisories import advisories
from leanref.lean.dependencies import environment_name
from leanref.lean.driver import driver_sha256
from leanref.lean.installs import tag_of
from leanref.lean.named import Name
from leanref.lean.project import TOOLCHAIN, Project
from leanref.lean.verdict import Checked, Diagnostic
from leanref.limits import MIB, Limits
from leanref.resources import PINNED_TOOLCHAIN
from leanref.settings import load_settings
from leanref.tree import Objects, Tree

# The name that `lean` gives a file that is no module of a project.
LOOSE_MODULE = "_stdin"
Timeout = Annotated[float | None, Field(gt=0, le=86_400, description="seconds for each item")]
MemoryMb = Annotated[int | None, Field(ge=256, le=4 * MIB, description="MiB for each item")]
EnvironmentName = Annotated[Name | None, Field(description="one of those that /v1/environments lists")]
_MARK_WARNING = (
    "checked without its byte-order mark, but Lean itself refuses the file: save it as plain UTF-8"
)
_NO_PROJECT = Project({})
_projects: dict[str, tuple[Project, Objects]] = {}
_lock = threading.Lock()


class LeanFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: Annotated[str, StringConstraints(min_length=1, max_length=1000)]
    source: str


def lean_text(source: str) -> str:
    """A text as it is checked and hashed, however it was saved."""
    return lf(source).lstrip("\ufeff")


def text_sha256(text: str) -> str:
    """The hash of a checked text, whatever an editor did to its end."""
    return sha256(text.rstrip(" \n") + "\n")


def require_within_limits(texts: Sequence[tuple[str, str]]) -> None:
    """Refuses too many texts, an oversized one, and ids that repeat."""
    settings = load_settings()
    if not texts:
        raise InputError("there is nothing to check")
    if len(texts) > settings.max_items:
        raise TooLarge(f"{len(texts):,} items are more than the limit of {settings.max_items:,} for a job")
    seen: set[str] = set()
    for name, text in texts:
        if len(text.encode()) > settings.max_lean_file_mb * MIB:
            raise TooLarge(Problem(f"is larger than the limit of {settings.max_lean_file_mb} MiB", name))
        if name in seen:
            raise InputError(Problem("this id is given twice", name))
        seen.add(name)


def project_of(tree: str | None, objects: Objects) -> Project:
    """The same object for all items and chunks of a job, so that they share what it has worked out."""
    if tree is None:
        return _NO_PROJECT
    with _lock:
        if tree not in _projects:
            _projects[tree] = (Project(Tree.load(tree, objects)), objects)
        project, reader = _projects.pop(tree)
        if reader is not objects:  # What it has yet to read is certain to be only in the caller's objects.
            project.files = Tree.load(tree, objects)
        _projects[tree] = (project, objects)
        while len(_projects) > 8:
            del _projects[next(iter(_projects))]
        return project


def with_pins(digest: str | None, pins: Mapping[str, str], objects: Objects) -> str | None:
    """The tree that items are checked in: the request's own, with an environment's files added."""
    if not pins:
        return digest
    own = Tree.load(digest, objects).hashes if digest else {}
    return Tree({**own, **{path: objects.put(text.encode()) for path, text in pins.items()}}, objects).save()


def lean_plan(items: Sequence[Item], tree: str | None, objects: Objects, *inputs: str | None) -> Plan:
    project = project_of(tree, objects)
    files = Tree.load(tree, objects).hashes.values() if tree else ()
    needed = frozenset([*files, *filter(None, [tree, *inputs])])
    return Plan(items, needed, environment_name(project), tag_of(project.toolchain))


def chosen_limits(*choices: Mapping[str, Any]) -> dict[str, Any]:
    """The limits that a catalog or a request sets, the later winning. The worker's settings give the rest."""
    pairs = (pair for choice in choices for pair in choice.items())
    return {name: value for name, value in pairs if name in Limits.model_fields and value is not None}


def fingerprint_of(
    context: Context, project: Project, modules: Sequence[str], limits: Limits, **parts: Any
) -> dict[str, str] | None:
    try:
        shared = context.checker.workspace(project).fingerprint(modules) | {TOOLCHAIN: project.toolchain}
    except Fault:
        return None  # Running the item will say what is missing.
    return shared | {
        name: sha256(line(part)) for name, part in {**parts, "limits": limits.model_dump()}.items()
    }


def outcome_of(item_id: str, checked: Checked, project: Project) -> Outcome:
    data = {
        "toolchain": project.toolchain,
        "axioms": checked.axioms,
        "diagnostics": [diagnostic.model_dump(exclude_none=True) for diagnostic in checked.diagnostics],
        "sorries": [sorry.model_dump() for sorry in checked.sorries],
        "conditions": checked.conditions,
        "execution": checked.execution,
    }
    return Outcome(item_id, checked.verdict, checked.reason, data, retry=checked.retry)


def with_mark_warnings(outcome: Outcome, files: Iterable[str | None]) -> Outcome:
    """Warns of each file's byte-order mark. Added late, so that the clean file's cached verdict serves."""
    warnings = [
        {"severity": "warning", "message": _MARK_WARNING, "file": name, "line": 1, "column": 0}
        for name in files
    ]
    diagnostics = [*warnings, *outcome.data.get("diagnostics", [])]
    return replace(outcome, data={**outcome.data, "diagnostics": diagnostics}) if warnings else outcome


def counts(outcomes: Sequence[Outcome]) -> dict[str, int]:
    verdicts = [outcome.verdict for outcome in outcomes]
    return {"total": len(verdicts)} | {
        name: verdicts.count(name) for name in ("passed", "failed", "limit", "error")
    }


def lean_result(
    head: Mapping[str, Any],
    outcomes: Sequence[Outcome],
    inputs: Callable[[str], Mapping[str, Any]],
    place: Callable[[str, Diagnostic], Diagnostic],
    source: Callable[[str], str | None],
) -> Result:
    """`inputs` gives an item's hashes, `place` moves a diagnostic into the user's files, and `source`
    gives the object that holds one of those files."""
    hashed, details, sandboxes, files = [], [], [], set[str]()
    for outcome in sorted(outcomes, key=lambda outcome: outcome.id):
        data = outcome.data
        verdict = {"verdict": outcome.verdict, "reason": outcome.reason, "axioms": data.get("axioms", [])}
        hashed.append({"id": outcome.id, **verdict, **inputs(outcome.id), **data.get("conditions", {})})
        diagnostics = [
            place(outcome.id, Diagnostic.model_validate(row)) for row in data.get("diagnostics", [])
        ]
        files.update(diagnostic.file for diagnostic in diagnostics if diagnostic.file)
        execution = {"seconds": 0, "peak_memory_mb": 0, **data.get("execution", {})}
        if sandbox := execution.get("sandbox"):
            if sandbox not in sandboxes:
                sandboxes.append(sandbox)
            execution["sandbox"] = sandboxes.index(sandbox)
        if outcome.cached:
            execution.pop("built", None)
        details.append(
            {
                **execution,
                "id": outcome.id,
                "diagnostics": [diagnostic.model_dump() for diagnostic in diagnostics],
                "sorries": data.get("sorries", []),
                "cached": outcome.cached,
                "rechecked": outcome.rechecked,
            }
        )
    toolchain = next(filter(None, (outcome.data.get("toolchain") for outcome in outcomes)), PINNED_TOOLCHAIN)
    summary = {**counts(outcomes), **head.get("summary", {})}
    result = pretty(
        {
            **head,
            "schema_version": 1,
            "toolchain": {"name": toolchain, "advisories": advisories(toolchain)},
            "driver_sha256": driver_sha256(),
            "summary": summary,
            "items": hashed,
        }
    )
    record = {
        "schema_version": 1,
        "result_sha256": sha256(result),
        "sandboxes": sandboxes,
        "sources": {name: digest for name in files if (digest := source(name))},
        "items": details,
    }
    return Result({"result.json": result, EXECUTION: pretty(record)}, "result.json", summary)
