"""Writes and checks the receipt, which records that every Lean core passed, and the hashes checked."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal

from pydantic import BaseModel

from leanref.catalog.exported import is_stub
from leanref.catalog.model import Catalog, Core
from leanref.catalog.sources import Sources
from leanref.errors import Problem
from leanref.files.hashing import pretty, sha256
from leanref.files.reading import Document
from leanref.lean.project.dependencies import PATH_PACKAGES
from leanref.lean.verdict import OPEN_PROBLEM

RECEIPT = "reference-check.json"

_ENVIRONMENT_SCOPE = "selected-source-import-closure"
_SCOPE = (
    "Each reference compiled in a sandbox, was replayed by the kernel and rests on permitted axioms only. "
    "No command ran for a core: result_sha256 names the verdicts. No prose was judged."
)
_OPEN_PROBLEMS_NOTE = " Those in open_problems have no proof, and were checked as statements alone."


class _Command(BaseModel):
    command: list[str]
    returncode: int


class _Receipt(BaseModel):
    schema_version: Literal[1]
    passed: bool
    compiler_version: str
    bindings: dict[str, str]
    reference_sha256: dict[str, str]
    environment_sha256: str
    commands: list[_Command]
    # Only leanref's own receipts have these.
    result_sha256: str | None = None
    permitted_axioms: list[str] = []
    other_inputs: dict[str, str] | None = None


def _context(catalog: Catalog, core: Core, sources: Sources) -> str | None:
    if not catalog.is_export or is_stub(catalog.project, core.row["source_file"]):
        return core.context_sha256
    # An export records the sources that it was made from, which need not be those that were checked.
    paths = [entry["source_file"] for entry in (core.row, *core.row.get("supporting_declarations", []))]
    paths += catalog.project.closure(core.row["imports"]).values()
    present = [path for path in paths if path in catalog.project.files]
    return sources.context_sha256(core.row["binding_sha256"], present)


def _hashes(catalog: Catalog) -> dict[str, Any]:
    cores = [core for core in catalog.cores.values() if core.lean_enabled]
    project, sources = catalog.project, Sources(catalog.project)
    environment = {
        "scope": _ENVIRONMENT_SCOPE,
        "contexts": {core.id: _context(catalog, core, sources) for core in cores},
        "lakefile_sha256_lf": project.sha256_lf(project.lakefile) if project.lakefile else None,
    }
    return {
        "bindings": {core.id: core.row.get("binding_sha256") for core in cores},
        "reference_sha256": {core.id: sha256(core.row.get("lean_reference", "")) for core in cores},
        "environment_sha256": sha256(pretty(environment)),
    }


def other_inputs(catalog: Catalog) -> dict[str, str]:
    """The hashes of the inputs that can change a verdict, but that the benchmark's receipt does not cover."""
    project = catalog.project
    rows = [core.row for core in catalog.cores.values() if core.lean_enabled]
    sources = {
        entry["source_file"] for row in rows for entry in (row, *row.get("supporting_declarations", []))
    }
    modules = {*map(project.module_of, sources), *(name for row in rows for name in row.get("imports", []))}
    paths = {*project.configuration_files, *project.files_behind(modules)} - {project.lakefile or ""}
    paths -= set(project.closure(modules).values())
    folders = json.loads(project.files[PATH_PACKAGES]) if PATH_PACKAGES in project.files else {}
    return project.hashes(paths) | {f"dependency {name}": digest for name, digest in folders.items()}


def has_project(catalog: Catalog) -> bool:
    """Whether the catalog comes with its project's sources.

    An export that is opened alone lacks them, so only its cores can be compared with a receipt.
    """
    stubs = (is_stub(catalog.project, core.row["source_file"]) for core in catalog.cores.values())
    return not catalog.is_export or (bool(catalog.project.lakefile) and not any(stubs))


def unproved(items: Iterable[Mapping[str, Any]]) -> dict[str, list[str]]:
    """The field of a receipt that names the cores which were checked as statements alone, if any were."""
    ids = [item["id"] for item in items if item.get("reason") == OPEN_PROBLEM]
    return {"open_problems": ids} if ids else {}


def receipt(catalog: Catalog, result_view: Mapping[str, Any]) -> bytes | None:
    """The content of the receipt, or None unless every Lean core of the catalog passed in this result."""
    hashes = _hashes(catalog)
    passed = {item["id"] for item in result_view["items"] if item["verdict"] == "passed"}
    if not hashes["bindings"] or not passed >= hashes["bindings"].keys():
        return None
    return pretty(
        {
            "schema_version": 1,
            "passed": True,
            "compiler_version": result_view["toolchain"]["name"],
            **hashes,
            # Checks are forks of one driver, so there is no command line to list for a core.
            "commands": [],
            "environment_scope": _ENVIRONMENT_SCOPE,
            "scope": _SCOPE + _OPEN_PROBLEMS_NOTE * bool(unproved(result_view["items"])),
            **unproved(result_view["items"]),
            "other_inputs": other_inputs(catalog),
            "result_sha256": result_view["result_sha256"],
            "permitted_axioms": sorted(catalog.config.permitted_axioms),
        }
    )


def currency_problems(document: Document, catalog: Catalog) -> Iterator[Problem]:
    """Yields each reason why a receipt, ours or the benchmark's, does not hold for the current catalog."""
    found, now = document.parse(_Receipt), _hashes(catalog)
    if not found.passed:
        yield document.problem("does not say that the check passed", ["passed"])
    stale = {
        id
        for field in ("bindings", "reference_sha256")
        for id in {*now[field], *getattr(found, field)}
        if now[field].get(id) != getattr(found, field).get(id)
    }
    for id in sorted(stale):
        yield document.problem(
            f"is stale: {id} was added, removed or changed since the check", ["bindings", id]
        )
    if not stale and has_project(catalog) and found.environment_sha256 != now["environment_sha256"]:
        cause = "an imported source, the toolchain or a Lake file changed since the check"
        yield document.problem(f"is stale: {cause}", ["environment_sha256"])
    if not stale and has_project(catalog) and found.other_inputs is not None:
        changed = {name for name, _ in found.other_inputs.items() ^ other_inputs(catalog).items()}
        for name in sorted(changed):
            yield document.problem(f"is stale: the {name} changed since the check", ["other_inputs", name])
    if withdrawn := sorted(set(found.permitted_axioms).difference(catalog.config.permitted_axioms)):
        yield document.problem(
            f"is stale: {', '.join(withdrawn)} is no longer permitted", ["permitted_axioms"]
        )
    # The benchmark's receipt lists the commands that it ran: a version check, a build, and one for each core.
    codes = [command.returncode for command in found.commands]
    if found.result_sha256 is None and codes != [0] * (len(now["bindings"]) + 2):
        yield document.problem("does not show one successful command for each core", ["commands"])
