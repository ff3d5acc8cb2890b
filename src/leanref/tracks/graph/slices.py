"""Compiles and validates the snapshots of slices.

A slice is a few chosen theorems. Its snapshot records, from compiled Lean, which of them each proof uses.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from leanref.catalog.model import Catalog, Core
from leanref.errors import InputError, Problem
from leanref.files.fields import Problems
from leanref.files.hashing import pretty, sha256
from leanref.files.reading import Document, read_json
from leanref.lean.project.files import MANIFEST, Project
from leanref.tracks.graph.rules import line_sha256
from leanref.tracks.graph.specs import SLICES, CompiledSpec, Slices, missing_sources, task_problems
from leanref.tracks.graph.wording import phrase

# A function that asks Lean: given a project, modules and names, it returns facts about each name.
Constants = Callable[[Project, list[str], list[str]], Mapping[str, Mapping[str, Any]]]

WHITELIST = "statement_constant_whitelist"
_FIRST_SPEC, _FIRST_LABEL = "compiled_graph_tasks.json", "transport"


class _SliceRow(BaseModel):
    id: str
    body_parents: list[str]
    statement_constants: list[str] = []
    axioms: list[str]


class _Snapshot(BaseModel):
    schema_version: Literal[1]
    rows: list[_SliceRow]
    graph: dict[str, Any]
    graph_sha256: str
    provenance: dict[str, Any]


@dataclass(frozen=True)
class Slice:
    catalog: Catalog
    label: str
    document: Document
    spec: CompiledSpec

    @property
    def snapshot_name(self) -> str:
        return f"compiled-{self.label}-graph.json"

    @property
    def core(self) -> Core:
        return self.catalog.cores[self.spec.core_id]

    @property
    def _required(self) -> set[str]:
        return {name for task in self.spec.tasks for name in task.required_statement_constants or ()}

    @property
    def _whitelist(self) -> list[str] | None:
        own = self.spec.statement_constant_whitelist
        named = phrase(self.catalog.wording, "compiled.context").get(WHITELIST) if own is None else own
        return None if named is None else sorted(named)

    def problems(self) -> Iterator[Problem]:
        document, spec = self.document, self.spec
        yield from missing_sources(document, spec, self.catalog.project)
        if spec.core_id not in self.catalog.cores:
            yield document.problem(f"unknown core {spec.core_id!r}", ["core_id"])
        for index, task in enumerate(spec.tasks):
            yield from task_problems(document, index, task, task.view_nodes, self.catalog.curriculum)
            for name in sorted(set(task.view_nodes) - spec.nodes.keys()):
                yield document.problem(f"{task.id}: {name} is not in nodes", ["tasks", index, "view_nodes"])
        if self._whitelist is not None and (unlisted := sorted(self._required - set(self._whitelist))):
            yield document.problem(f"{WHITELIST} lacks {', '.join(unlisted)}", [WHITELIST])

    def _provenance(self) -> dict[str, Any]:
        project, spec = self.catalog.project, self.spec
        closure = project.closure(map(project.module_of, spec.source_files)).values()
        selection = {"core_id": spec.core_id, "source_files": sorted(spec.source_files), "nodes": spec.nodes}
        return {
            "core_id": spec.core_id,
            "core_binding_sha256": self.core.row.get("binding_sha256"),
            "context_sha256": self.core.context_sha256,
            "source_sha256_lf": {path: project.sha256_lf(path) for path in spec.source_files},
            "local_import_closure_sha256_lf": {path: project.sha256_lf(path) for path in closure},
            "toolchain": project.toolchain,
            "mathlib_manifest_sha256_lf": project.sha256_lf(MANIFEST) if MANIFEST in project.files else None,
            "lakefile_sha256_lf": project.sha256_lf(project.lakefile) if project.lakefile else None,
            "selection_sha256": sha256(pretty(selection)),
        }

    def _structure(self, rows: list[_SliceRow]) -> dict[str, Any]:
        return {
            "nodes": sorted(self.spec.nodes),
            "edges": sorted([row.id, parent] for row in rows for parent in row.body_parents),
            "node_labels": self.spec.nodes,
            "statement_profiles": {row.id: row.statement_constants for row in rows},
            "source_sha256_lf": self._provenance()["source_sha256_lf"],
        }

    def _forbidden(self, axioms: list[str]) -> list[str]:
        return sorted(set(axioms).difference(self.catalog.config.permitted_axioms))

    def compile(self, constants: Constants) -> dict[str, Any]:
        """A new snapshot. This is the only step of the graph track that needs Lean."""
        if self.core.failure:
            raise InputError(self.core.failure)
        project, names = self.catalog.project, sorted(self.spec.nodes)
        found = constants(project, sorted(map(project.module_of, self.spec.source_files)), names)
        whitelist = sorted(self._required) if self._whitelist is None else self._whitelist
        problems, rows = Problems(), []
        for name in names:
            facts = found[name]
            if facts["kind"] != "theorem":
                problems.append(self.document.problem(f"{name} is not a theorem", ["nodes", name]))
            elif forbidden := self._forbidden(facts["axioms"]):
                cause = f"{name} rests on axioms that are not permitted: {', '.join(forbidden)}"
                problems.append(self.document.problem(cause, ["nodes", name]))
            else:
                parents = sorted(set(facts["body_constants"]).intersection(names) - {name})
                profile = sorted(set(facts["statement_constants"]).intersection(whitelist))
                axioms = sorted(facts["axioms"])
                rows.append(
                    _SliceRow(id=name, body_parents=parents, statement_constants=profile, axioms=axioms)
                )
        problems.refuse()
        graph = {
            **phrase(self.catalog.wording, "compiled.context"),
            WHITELIST: whitelist,
            **self._structure(rows),
        }
        return {
            "schema_version": 1,
            "name": f"{self.catalog.name} compiled proof-body snapshot",
            "rows": [row.model_dump() for row in rows],
            "graph": graph,
            "graph_sha256": line_sha256(graph),
            # The generator is named by a version. A hash of this code would make every review stale at each
            # release.
            "provenance": {**self._provenance(), "generator": "leanref-1"},
        }

    def stored(self) -> dict[str, Any] | str:
        """The catalog's snapshot if it is current, else what is wrong with it."""
        path = self.catalog.tree.in_folder(self.snapshot_name)
        if path not in self.catalog.tree:
            return "is missing"
        try:
            document = read_json(self.catalog.tree[path], path)
            snapshot = document.parse(_Snapshot)
        except InputError as error:
            return f"cannot be read ({error.problems[0].message})"
        drift = [key for key, now in self._provenance().items() if snapshot.provenance.get(key) != now]
        listed = snapshot.graph.get(WHITELIST)
        if (
            not isinstance(listed, list)
            or self._whitelist not in (None, listed)
            or any(n not in listed for n in self._required)
        ):
            drift.append(WHITELIST)
        if any(self._forbidden(row.axioms) for row in snapshot.rows):
            drift.append("permitted_axioms")
        if drift:
            return f"is stale ({', '.join(drift)} changed)"
        structure = self._structure(snapshot.rows)
        if (
            snapshot.graph_sha256 != line_sha256(snapshot.graph)
            or [row.id for row in snapshot.rows] != structure["nodes"]
            or any(snapshot.graph.get(key) != value for key, value in structure.items())
        ):
            return "was edited: its rows, graph and graph_sha256 disagree"
        return dict(document.value)


def read_slices(catalog: Catalog) -> list[Slice]:
    tree = catalog.tree
    index = tree.in_folder(SLICES)
    if index in tree:
        labels = read_json(tree[index], index).parse(Slices).slices
    else:
        # The benchmark's early catalogs have a single slice and no index.
        labels = [_FIRST_LABEL] if tree.in_folder(_FIRST_SPEC) in tree else []
    problems, slices = Problems(), []
    for label in labels:
        path = tree.in_folder(f"compiled_{label.replace('-', '_')}_graph_tasks.json")
        if path not in tree and label == _FIRST_LABEL:
            path = tree.in_folder(_FIRST_SPEC)
        with problems.collect():
            if path not in tree:
                raise InputError(Problem(f"is missing, but {SLICES} lists the slice {label}", path))
            document = read_json(tree[path], path)
            slices.append(Slice(catalog, label, document, document.parse(CompiledSpec)))
            problems += slices[-1].problems()
    problems.refuse()
    return slices
