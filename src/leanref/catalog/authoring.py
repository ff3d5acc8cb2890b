"""Creates a catalog on disk, and adds drafts of cores to it."""

import fcntl
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from itertools import count
from pathlib import Path
from typing import Any

from leanref.catalog.config import read_config
from leanref.catalog.drafting.draft import Fields
from leanref.catalog.drafting.drafter import Drafter, Lean
from leanref.catalog.drafting.library import Library, Theorem, is_within
from leanref.catalog.load import load_catalog
from leanref.catalog.model import Config
from leanref.catalog.schema import CONFIG, CORES, PROSE_FIELDS, check_id
from leanref.catalog.snapshot import snapshot_catalog
from leanref.catalog.sources import did_you_mean
from leanref.errors import Conflict, InputError, Problem
from leanref.files.fields import Problems
from leanref.files.reading import read_file, read_json
from leanref.files.tree import MemoryObjects, list_files, read_files
from leanref.files.writing import write_file, write_folder
from leanref.lean.project.files import LAKEFILES, TOOLCHAIN, Project, find_project
from leanref.lean.project.snapshot import DiskFiles
from leanref.resources import PINNED_TOOLCHAIN, SAMPLE_CATALOG
from leanref.syntax.header import name_parts

_NEW_CONFIG = """\
# The axioms that a proof may depend on.
permitted_axioms = ["propext", "Classical.choice", "Quot.sound"]

# Globs, from the project's root, for files that no core may use, directly or through imports.
restricted = []
"""
_LEAN_ONLY = """\
# Cores have the Lean track alone, and need no prose fields.
lean_only = true

"""
_DRAFTED_FIELDS = ("context", "reference_helpers", "reference_text", "named_target", "generated_statement")
_CHECKED_FIELDS = ("declaration", "source_file", "compare_with_source", *_DRAFTED_FIELDS)


def _as_written(value: Any) -> bytes:
    return json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n"


def write_sample(folder: Path) -> None:
    write_folder(folder, read_files(SAMPLE_CATALOG, list_files(SAMPLE_CATALOG), follow_links=True))


def start_catalog(folder: Path, name: str | None, *, lean_only: bool = False) -> str | None:
    """Writes an empty catalog. Returns a warning if the project's toolchain is not leanref's pinned one."""
    root = find_project(folder)
    if root is None:
        cause = f"is in no Lake project: no folder at or above it has a {' or '.join(LAKEFILES)}"
        raise InputError(
            Problem(f"{cause}; for a catalog with a project of its own, add --sample", str(folder))
        )
    if folder.exists() and not folder.is_dir():
        raise InputError(Problem("is not a folder", str(folder)))
    if (folder / CORES).exists():
        raise Conflict(Problem("is a catalog already", str(folder)))
    disk = DiskFiles(root)
    toolchain = Project(disk).toolchain
    if not (folder / CONFIG).exists():
        write_file(folder / CONFIG, (_LEAN_ONLY * lean_only + _NEW_CONFIG).encode())
    elif lean_only and not read_config(read_file(folder / CONFIG), CONFIG)[0].lean_only:
        raise Conflict(Problem("exists already; put `lean_only = true` into it", str(folder / CONFIG)))
    identity = {
        "name": (name or "").strip() or root.name or "catalog",
        "version": "0.1.0",
        "split": "public-dev",
    }
    write_file(folder / CORES, _as_written({"schema_version": 2, **identity, "cores": []}))
    if toolchain != PINNED_TOOLCHAIN:
        return f"{TOOLCHAIN} names {toolchain}, and leanref is pinned to {PINNED_TOOLCHAIN}"
    return None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Locks the catalog's folder, so that two commands cannot overwrite each other's cores."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def _editing(folder: Path, file: Path | None) -> Iterator[tuple[list[Fields], Library]]:
    """Yields the cores of `cores.json` to be changed in place, and saves them unless the block raises."""
    if not (folder / CORES).is_file():
        raise InputError(Problem(f"has no {CORES}; start a catalog with `leanref catalog init`", str(folder)))
    with _locked(folder):
        config = load_catalog(snapshot_catalog(folder, MemoryObjects())).config
        whole = read_json(read_file(folder / CORES), CORES).value
        before = _as_written(whole)
        yield whole["cores"], Library(find_project(folder) or folder.resolve(), config, file)
        if (after := _as_written(whole)) != before:
            write_file(folder / CORES, after, replace=True)


def add_cores(
    folder: Path,
    names: Sequence[str],
    *,
    namespaces: Sequence[str] = (),
    generated: bool = False,
    core_id: str | None = None,
    file: Path | None = None,
    refresh: bool = False,
    lean: Lean | None = None,
    warn: Callable[[str], None] = lambda message: None,
) -> list[Fields]:
    """Drafts a core for each theorem, and saves all of them or none.

    With `refresh`, it drafts the Lean fields of existing cores again instead. A file among `names`, or one of
    `namespaces`, stands for its theorems that have no core yet (with `refresh`, those that have one). With
    `generated`, these include the theorems that attributes generate.
    """
    with _editing(folder, file) as (cores, library):
        drafter, problems = Drafter(library, lean, warn), Problems()
        files = [name for name in names if library.is_file(name)]
        if core_id is not None and (len(names) != 1 or files or namespaces):
            raise InputError("--id names one core; give one declaration with it")
        chosen: list[tuple[Theorem, Fields]] = []

        def choose(theorem: Theorem) -> None:
            if refresh:
                chosen.extend((theorem, core) for core in _to_refresh(cores, theorem, core_id))
            else:
                cores.append(_new_core(cores, theorem, core_id, library.config))
                chosen.append((theorem, cores[-1]))

        for name in dict.fromkeys(name for name in names if name not in files):
            with problems.collect():
                same = (core for core in cores if core["id"] == core_id or _declares(core, name))
                choose(
                    library.named(
                        name, next((core["source_file"] for core in same), None) if refresh else None
                    )
                )
        problems.refuse()
        for theorem in _gather(library, drafter if generated else None, files, namespaces):
            has_core = any(_is_core_of(core, theorem) and (_is_lean(core) or not refresh) for core in cores)
            if has_core == refresh and not (refresh and any(other == theorem for other, _ in chosen)):
                choose(theorem)
        for (_, core), (fields, failure) in zip(
            chosen, drafter.draft([one for one, _ in chosen]), strict=True
        ):
            _fill(core, fields)
            if failure:
                warn(f"{core['id']}: no draft passes: {failure.message}")
    return [core for _, core in chosen]


def refresh_failing(folder: Path, lean: Lean, warn: Callable[[str], None]) -> list[Fields]:
    """Drafts each failing core again, and keeps the new draft if it passes.

    Cores that already pass are not touched, so they keep their bindings.
    """
    with _editing(folder, None) as (cores, library):
        cores = list(filter(_is_lean, cores))
        checked = lean.check([{key: core[key] for key in _CHECKED_FIELDS if key in core} for core in cores])
        drafter, chosen, mended = Drafter(library, lean, warn), [], []
        for core in (core for core, failure in zip(cores, checked, strict=True) if failure):
            try:
                chosen.append((drafter.found(library.named(core["declaration"], core["source_file"])), core))
            except InputError as error:
                cure = f"to follow a renamed theorem: leanref catalog add NAME --refresh --id {core['id']}"
                warn(f"{core['id']} is left as it was: {error}; {cure}")
        for (theorem, core), (fields, failure) in zip(
            chosen, drafter.draft([one for one, _ in chosen]), strict=True
        ):
            if failure:
                warn(f"{core['id']} is left as it was, since no draft passes: {failure.message}")
            elif drafter.checks(theorem):
                _fill(core, fields)
                mended.append(core)
            else:
                warn(f"{core['id']} is left as it was, since no draft could be checked")
    return mended


def _gather(
    library: Library, drafter: Drafter | None, files: Sequence[str], namespaces: Sequence[str]
) -> Iterator[Theorem]:
    """Yields the theorems of files and namespaces. Given a `drafter`, it yields generated theorems too."""

    def within(paths: list[str]) -> list[Theorem]:
        written = [theorem for path in paths for theorem in library.in_file(path)]
        return [*written, *(drafter.generated_in(paths) if drafter else ())]

    for file in files:
        library.require_allowed(file, path := library.path_of(Path(file)))
        if not (found := within([path])):
            raise InputError(Problem("has no theorem that is not private", path))
        yield from found
    for namespace in namespaces:
        if not (
            found := [one for one in within(library.files_of(namespace)) if is_within(one.name, namespace)]
        ):
            raise InputError(f"the project has no theorem in the namespace {namespace}")
        yield from found


def _is_lean(core: Fields) -> bool:
    return bool(core.get("lean_enabled", True))


def _declares(core: Fields, name: str) -> bool:
    written = core["declaration"]
    return bool(written == name or ("«" in written + name and name_parts(written) == name_parts(name)))


def _is_core_of(core: Fields, theorem: Theorem) -> bool:
    return core["source_file"] == theorem.path and _declares(core, theorem.name)


def _fill(core: Fields, fields: Fields) -> None:
    for key in set(_DRAFTED_FIELDS) - set(fields):
        core.pop(key, None)
    core.update(fields)


def _to_refresh(cores: list[Fields], theorem: Theorem, core_id: str | None) -> list[Fields]:
    """The cores to draft again from `theorem`.

    A core named by `core_id` is chosen whatever its theorem was.
    """
    cores = list(filter(_is_lean, cores))
    if core_id is not None:
        if not (same := [core for core in cores if core["id"] == core_id]):
            raise InputError(
                f"no Lean core has the id {core_id}{did_you_mean(core_id, (c['id'] for c in cores))}"
            )
        return same
    same = [core for core in cores if _declares(core, theorem.name)]
    if not same:
        cure = "add it without --refresh, or name the core that is to follow it with --id"
        raise InputError(f"no Lean core of this catalog has {theorem.name}; {cure}")
    return [core for core in same if _is_core_of(core, theorem)] or same


def _new_core(cores: list[Fields], theorem: Theorem, core_id: str | None, config: Config) -> Fields:
    taken = {core["id"].casefold() for core in cores}
    if core_id is None:
        if same := [core for core in cores if _is_core_of(core, theorem)]:
            cure = "use --refresh to draft its Lean text again, or --id for a second core"
            raise Conflict(f"core {same[0]['id']} has {theorem.name} already; {cure}")
        ids = _candidate_ids(theorem.name, [core["id"] for core in cores])
        core_id = next(new for new in ids if new.casefold() not in taken)
    elif core_id.casefold() in taken:
        raise Conflict(f"the id {core_id} is taken")
    try:
        check_id(core_id)
    except ValueError as error:
        raise InputError(f"--id {error}") from None
    prose = {} if config.lean_only else {"draft": True, **deepcopy(PROSE_FIELDS)}
    return {"id": core_id, **prose, "declaration": theorem.name, "source_file": theorem.path}


def _candidate_ids(declaration: str, existing: list[str]) -> Iterator[str]:
    """Yields ids to try for a new core: the next numbers in a numbered catalog, else the theorem's name."""
    numbered = [match for name in existing if (match := re.fullmatch(r"(.*-)(\d{3,9})", name))]
    if numbered and len(numbered) == len(existing) and len({match[1] for match in numbered}) == 1:
        last = max(numbered, key=lambda match: int(match[2]))
        yield from (f"{last[1]}{number:0{len(last[2])}}" for number in count(int(last[2]) + 1))
    stem = re.sub(r"[^A-Za-z0-9_.]+", "", declaration)[-90:].strip("._") or "core"
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))
