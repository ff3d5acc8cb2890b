"""Starts a catalog on disk, and adds drafts of cores to it."""

import fcntl
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from typing import Any

from leanref.catalog.draft import lean_fields
from leanref.catalog.lexer import IDENTIFIER
from leanref.catalog.load import load_catalog, restricted_cause
from leanref.catalog.model import Config
from leanref.catalog.scanner import THEOREMS, Command
from leanref.catalog.schema import CONFIG, CORES, PROSE_FIELDS, check_id
from leanref.catalog.snapshot import snapshot_catalog
from leanref.catalog.sources import Sources, did_you_mean
from leanref.catalog.theorem import proof_start
from leanref.errors import Conflict, InputError, Problem
from leanref.files.fields import Problems
from leanref.files.reading import read_file, read_json
from leanref.files.tree import MemoryObjects, list_files, read_files
from leanref.files.writing import write_file, write_folder
from leanref.lean.header import NAME, join_name, name_parts
from leanref.lean.project.files import LAKEFILES, TOOLCHAIN, Project, find_project
from leanref.lean.project.snapshot import DiskFiles
from leanref.resources import PINNED_TOOLCHAIN, SAMPLE_CATALOG

_NEW_CONFIG = """\
# The axioms that a proof may depend on.
permitted_axioms = ["propext", "Classical.choice", "Quot.sound"]

# Globs, from the project's root, for files that no core may use, directly or through imports.
restricted = []
"""
_DRAFTED = ("context", "reference_helpers", "reference_text", "named_target")
_THEOREM_NAME = re.compile(rf"\b(?:theorem|lemma)\s+({NAME})")


def _as_written(value: Any) -> bytes:
    return json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n"


def write_sample(folder: Path) -> None:
    write_folder(folder, read_files(SAMPLE_CATALOG, list_files(SAMPLE_CATALOG), follow_links=True))


def start_catalog(folder: Path, name: str | None) -> str | None:
    """Returns a warning if the project's toolchain cannot be checked."""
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
        write_file(folder / CONFIG, _NEW_CONFIG.encode())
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
    """Two commands at once would otherwise lose the cores of one."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def add_cores(
    folder: Path,
    names: Sequence[str],
    *,
    core_id: str | None = None,
    file: Path | None = None,
    refresh: bool = False,
) -> list[dict[str, Any]]:
    """Drafts a core for each theorem, all or none. With `refresh`, drafts the Lean fields of cores again."""
    if not (folder / CORES).is_file():
        raise InputError(Problem(f"has no {CORES}; start a catalog with `leanref catalog init`", str(folder)))
    if core_id is not None and len(names) > 1:
        raise InputError("--id names one core; give one declaration with it")
    with _locked(folder):
        config = load_catalog(snapshot_catalog(folder, MemoryObjects())).config
        library = _Library(find_project(folder) or folder.resolve(), config, file)
        whole = read_json(read_file(folder / CORES), CORES).value
        changed: list[dict[str, Any]] = []
        problems = Problems()
        for name in dict.fromkeys(names):
            with problems.collect():
                changed += _add(whole["cores"], library.draft(name), core_id, refresh)
        problems.refuse()
        write_file(folder / CORES, _as_written(whole), replace=True)
    return changed


def _add(
    cores: list[dict[str, Any]], fields: Mapping[str, Any], core_id: str | None, refresh: bool
) -> list[dict[str, Any]]:
    name = fields["declaration"]
    same = [core for core in cores if name_parts(core["declaration"]) == name_parts(name)]
    if refresh:
        same = [core for core in same if core.get("lean_enabled", True) and core_id in (None, core["id"])]
        if not same:
            raise InputError(f"no Lean core of this catalog has {name}; add it without --refresh")
        for core in same:
            for key in set(_DRAFTED) - set(fields):
                core.pop(key, None)
            core.update(fields)
        return same
    taken = {core["id"].casefold() for core in cores}
    if core_id is None:
        if same := [core for core in same if core["source_file"] == fields["source_file"]]:
            cure = "use --refresh to draft its Lean text again, or --id for a second core"
            raise Conflict(f"core {same[0]['id']} has {name} already; {cure}")
        core_id = next(
            new for new in _ids(name, [core["id"] for core in cores]) if new.casefold() not in taken
        )
    elif core_id.casefold() in taken:
        raise Conflict(f"the id {core_id} is taken")
    try:
        check_id(core_id)
    except ValueError as error:
        raise InputError(f"--id {error}") from None
    cores.append({"id": core_id, "draft": True, **deepcopy(PROSE_FIELDS), **fields})
    return cores[-1:]


def _ids(declaration: str, existing: list[str]) -> Iterator[str]:
    """The next numbers where the catalog numbers its cores, and otherwise the theorem's name."""
    numbered = [match for name in existing if (match := re.fullmatch(r"(.*-)(\d{3,9})", name))]
    if numbered and len(numbered) == len(existing) and len({match[1] for match in numbered}) == 1:
        last = max(numbered, key=lambda match: int(match[2]))
        yield from (f"{last[1]}{number:0{len(last[2])}}" for number in count(int(last[2]) + 1))
    stem = re.sub(r"[^A-Za-z0-9_.]+", "", declaration)[-90:].strip("._") or "core"
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))


class _Library:
    """The theorems of a project on disk."""

    def __init__(self, root: Path, config: Config, only: Path | None) -> None:
        self.config = config
        self.sources = Sources(Project(DiskFiles(root)))
        if only is None:
            paths = [path for path in list_files(root) if path.endswith(".lean") and path not in LAKEFILES]
            self.paths = [path for path in paths if self._is_readable(path)]
        else:
            file = next((place.resolve() for place in (only, root / only) if place.is_file()), None)
            if not file or not file.is_relative_to(root) or file.suffix != ".lean":
                raise InputError(Problem(f"is not a .lean file of the project {root}", str(only)))
            self.paths = [file.relative_to(root).as_posix()]

    def _is_readable(self, path: str) -> bool:
        with suppress(InputError, KeyError):  # One odd file must not hide the theorems of all the others.
            self.sources.project.text(path)
            return True
        return False

    def draft(self, name: str) -> dict[str, Any]:
        path, target = self._find(name)
        source = self.sources[path]
        if cause := restricted_cause(self.config, self.sources, [path]):
            raise InputError(f"{name} cannot be used: {cause}")
        proof = proof_start(source, target) if target.keyword in THEOREMS else None
        if proof is None:
            cause = "has no proof" if target.keyword in THEOREMS else f"is declared with `{target.keyword}`"
            line = source.line_of(target.keyword_start)
            raise InputError(Problem(f"{name} {cause}; a core needs a proved theorem", path, line))
        return {"declaration": target.name, "source_file": path, **lean_fields(source, target, proof)}

    def _find(self, name: str) -> tuple[str, Command]:
        if not IDENTIFIER.fullmatch(name):
            raise InputError(f"{name[:200]!r} is not a Lean name")
        paths = self.sources.search(name, self.paths)
        if not paths:
            raise InputError(f"no file of the project declares {name}{self._suggestion(name)}")
        if len(paths) > 1:
            raise InputError(f"{name} is declared in {' and '.join(paths)}; choose one with --file")
        return paths[0], self.sources[paths[0]].declarations[join_name(name_parts(name))]

    def _suggestion(self, name: str) -> str:
        """Scans only the files in which a theorem has a similar name, since there may be thousands."""
        files: dict[str, list[str]] = {}
        for path in self.paths:
            for written in _THEOREM_NAME.findall(self.sources.project.text(path)):
                files.setdefault(written.rpartition(".")[2], []).append(path)
        close = get_close_matches(name.rpartition(".")[2][:200], files, n=5, cutoff=0.7)
        paths = dict.fromkeys(path for part in close for path in files[part][:50])
        allowed = (path for path in paths if not restricted_cause(self.config, self.sources, [path]))
        return did_you_mean(name, [known for path in allowed for known in self.sources[path].declarations])
