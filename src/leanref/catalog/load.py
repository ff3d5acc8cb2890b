"""Loads a source catalog or an export, and reports all that is wrong with it at once."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from leanref.catalog.assembled import assembled_core, is_assembled
from leanref.catalog.config import read_config, read_wording, restriction
from leanref.catalog.exercises import EXERCISES, WORDING_KEY, Exercises
from leanref.catalog.exported import altered_files, exported_core, exported_meanings
from leanref.catalog.materialise import materialise
from leanref.catalog.model import Catalog, Config, Core
from leanref.catalog.schema import (
    CONFIG,
    CORES,
    CURRICULUM,
    EXPORT_MANIFEST,
    EXPORT_ROWS,
    CoresFile,
    Curriculum,
    ExportedRow,
    ExportManifest,
    Formal,
)
from leanref.catalog.sources import Sources
from leanref.catalog.validate import Entry, repeated_ids, validate, with_defaults
from leanref.errors import InputError, Problem, TooLarge
from leanref.files.fields import Problems
from leanref.files.reading import read_json, read_rows
from leanref.files.tree import MemoryObjects, Tree
from leanref.lean.project.files import Project
from leanref.settings import input_limits

NOT_A_CATALOG = f"has no {CORES}, and is not an export with {EXPORT_MANIFEST} and {EXPORT_ROWS}"

_CACHE_SIZE = 4
_NO_FILES = Tree({}, MemoryObjects())
_recent: dict[tuple[str, frozenset[tuple[str, str]]], Catalog] = {}
_lock = threading.Lock()


def load_catalog(tree: Tree) -> Catalog:
    key = (tree.folder, frozenset(tree.hashes.items()))
    with _lock:
        catalog = _recent.pop(key, None)
    # The cached catalog holds no tree, since a tree may hold a connection to a store.
    catalog = catalog or replace(_Loader(tree).load(), tree=_NO_FILES, project=Project(_NO_FILES))
    with _lock:
        _recent[key] = catalog
        while len(_recent) > _CACHE_SIZE:
            del _recent[next(iter(_recent))]
    return replace(catalog, tree=tree, project=Project(tree))


def source_files_of(value: Any) -> list[str]:
    """The `source_files` of a graph specification.

    Malformed entries are left to the graph track to report.
    """
    paths = value.get("source_files") if isinstance(value, dict) else None
    return [path for path in paths if isinstance(path, str)] if isinstance(paths, list) else []


def is_graph_specification(name: str) -> bool:
    return name.endswith("graph_tasks.json") and "/" not in name


class _Loader:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.sources = Sources(Project(tree))
        self.problems = Problems()
        self.config = Config()
        self.wording: Mapping[str, Any] = {}
        self.curriculum: Curriculum | None = None
        self.curriculum_value: Mapping[str, Any] | None = None

    def _stop_on_problems(self) -> None:
        if self.problems:
            unique = dict.fromkeys(self.problems)
            raise InputError(sorted(unique, key=lambda problem: (problem.file or "", problem.line or 0)))

    def load(self) -> Catalog:
        tree = self.tree
        is_export = tree.in_folder(CORES) not in tree
        if is_export and not all(tree.in_folder(name) in tree for name in (EXPORT_MANIFEST, EXPORT_ROWS)):
            raise InputError(f"the catalog {NOT_A_CATALOG}")
        self._read_settings(is_export)
        with self.problems.collect():
            identity, cores = self._export() if is_export else self._source()
        self._stop_on_problems()
        return Catalog(
            name=identity.name,
            version=identity.version,
            split=identity.split,
            cores={core.id: core for core in cores},
            curriculum=self.curriculum_value,
            config=self.config,
            wording=self.wording,
            is_export=is_export,
            tree=tree,
            project=self.sources.project,
            author=identity.author.model_dump() if identity.author else None,
            meanings=exported_meanings(tree) if is_export else {},
        )

    def _read_settings(self, is_export: bool) -> None:
        tree = self.tree
        path = tree.in_folder(CONFIG)
        # Errors in the configuration are raised at once, since the other checks depend on what it says.
        self.config, wording = read_config(tree.get(path), path)
        with self.problems.collect():
            if wording and (not is_export or tree.in_folder(wording) in tree):
                self.wording = read_wording(tree, tree.in_folder(wording))
        if (path := tree.in_folder(CURRICULUM)) in tree:
            with self.problems.collect():
                document = read_json(tree[path], path)
                self.curriculum, self.curriculum_value = document.parse(Curriculum), document.value

    def _validated(self, entries: list[Entry], model: type[Formal]) -> list[tuple[Entry, Formal]]:
        self.problems += repeated_ids(entries)
        valid = []
        for entry in entries:
            with self.problems.collect():
                # An export is not checked against the curriculum: the benchmark's exports have domains that
                # it lacks.
                valid.append((entry, validate(entry, self.curriculum if model is Formal else None, model)))
        return valid

    def _source(self) -> tuple[CoresFile, list[Core]]:
        path = self.tree.in_folder(CORES)
        document = read_json(self.tree[path], path)
        values = document.value.get("cores") if isinstance(document.value, dict) else None
        values = values if isinstance(values, list) else []
        if len(values) > (limit := input_limits().max_items):
            raise TooLarge(Problem(f"has {len(values):,} cores, more than the limit of {limit:,}", path))
        entries = [Entry(with_defaults(v, self.config), document, ("cores", i)) for i, v in enumerate(values)]
        valid = self._validated(entries, Formal)
        self._refuse_restricted(valid)
        identity = document.parse(CoresFile)
        self._stop_on_problems()
        path = self.tree.in_folder(EXERCISES)
        joins = WORDING_KEY in self.wording and path in self.tree
        exercises = Exercises(self.tree, self.tree[path], path) if joins else None
        cores = [
            assembled_core(*pair, self.sources, identity.split, self.tree)
            if is_assembled(*pair)
            else materialise(*pair, self.sources, identity.split, self.wording, exercises)
            for pair in valid
        ]
        for (entry, formal), core in zip(valid, cores, strict=True):
            if formal.additional_source_declarations and not core.failure:
                paths = [other["source_file"] for other in core.row["supporting_declarations"]]
                if cause := self._restricted(paths):
                    self.problems.append(entry.problem(cause, "additional_source_declarations"))
        return identity, cores

    def _export(self) -> tuple[ExportManifest, list[Core]]:
        tree = self.tree
        manifest = read_json(tree[tree.in_folder(EXPORT_MANIFEST)], EXPORT_MANIFEST).parse(ExportManifest)
        self.problems += altered_files(tree, manifest)
        rows = read_rows(tree[tree.in_folder(EXPORT_ROWS)], EXPORT_ROWS)
        valid = self._validated([Entry(row.value, row) for row in rows], ExportedRow)
        self._refuse_restricted(valid)
        cores = []
        for entry, row in valid:
            assert isinstance(row, ExportedRow)
            with self.problems.collect():
                cores.append(
                    exported_core(entry, row, self.sources.project, manifest.context_sha256.get(row.id))
                )
        return manifest, cores

    def _refuse_restricted(self, valid: list[tuple[Entry, Formal]]) -> None:
        if not self.config.restricted:
            return
        causes = {path: self._restricted([path]) for path in {core.source_file for _, core in valid}}
        for entry, core in valid:
            if cause := causes[core.source_file]:
                self.problems.append(entry.problem(cause, "source_file"))
        for path in self.tree:
            if is_graph_specification(path.removeprefix(self.tree.in_folder(""))):
                with self.problems.collect():
                    document = read_json(self.tree[path], path)
                    if cause := self._restricted(source_files_of(document.value)):
                        self.problems.append(document.problem(cause, ["source_files"]))

    def _restricted(self, paths: list[str]) -> str | None:
        return restricted_cause(self.config, self.sources, paths)


def restricted_cause(config: Config, sources: Sources, paths: list[str]) -> str | None:
    """Why these files may not be used, with the imports that lead to the restricted one."""
    if not config.restricted:
        return None
    reached = {
        **dict.fromkeys(paths),
        **sources.reach(path for path in paths if path in sources.project.files),
    }
    for path in reached:
        if glob := restriction(config, path):
            chain = [path]
            while importer := reached[chain[0]]:
                chain.insert(0, importer)
            route = f" (reached through imports: {' -> '.join(chain)})" if len(chain) > 1 else ""
            return f"{path} is restricted by {glob!r} in {CONFIG}{route}"
    return None
