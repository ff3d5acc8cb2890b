"""Reads a catalog or an export from disk, with the part of its Lake project that it needs."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from leanref.catalog.config import read_config, read_wording, restriction
from leanref.catalog.exercises import EXERCISES, WORDING_KEY, Exercises
from leanref.catalog.exported import exported_project
from leanref.catalog.load import NOT_A_CATALOG, is_graph_specification, load_catalog, source_files_of
from leanref.catalog.model import Config
from leanref.catalog.schema import CONFIG, CORES, EXPORT_MANIFEST, EXPORT_ROWS, ExportManifest
from leanref.catalog.sources import Sources
from leanref.errors import InputError, Problem
from leanref.files.reading import read_json, read_rows
from leanref.files.tree import Objects, Tree, list_files, read_files
from leanref.lean.project.files import LAKEFILES, MANIFEST, TOOLCHAIN, Project, find_project
from leanref.lean.project.snapshot import DiskFiles, project_files
from leanref.syntax.lexer import IDENTIFIER

# Where an export's files go in the tree. No module name maps to this folder, so the export's own .lean files
# are never taken for the project's.
EXPORT_FOLDER = ".leanref/export"


def is_catalog(folder: Path) -> bool:
    """Whether a folder is a source catalog or an export."""
    return (folder / CORES).is_file() or all((folder / n).is_file() for n in (EXPORT_MANIFEST, EXPORT_ROWS))


def snapshot_catalog(
    folder: Path,
    objects: Objects,
    project: Path | None = None,
    imports: Sequence[str] = (),
    cores: bytes | None = None,
) -> Tree:
    """Reads a catalog from disk into a tree, and validates it before any of it can be uploaded.

    `imports` names further modules that submissions may import. `cores` replaces the `cores.json` on disk.
    """
    if not is_catalog(folder):
        raise InputError(Problem(NOT_A_CATALOG if folder.is_dir() else "is not a folder", str(folder)))
    if project and not any((project / name).is_file() for name in LAKEFILES):
        raise InputError(Problem(f"is not a Lake project: it has no {' or '.join(LAKEFILES)}", str(project)))
    folder = folder.resolve()
    is_export = not (folder / CORES).is_file()
    root = project.resolve() if project else None if is_export else find_project(folder) or folder
    if root and not is_export and folder.is_relative_to(root):
        inside = "/".join(folder.relative_to(root).parts)
    else:
        inside = EXPORT_FOLDER if is_export else ".leanref/catalog"
    prefix = f"{inside}/" if inside else ""

    config = _config(folder)
    names = [name for name in list_files(folder) if is_export or not name.endswith(".lean")]
    own = read_files(
        folder, [n for n in names if n in (CORES, CONFIG) or not restriction(config, prefix + n)]
    )
    own |= {CORES: cores} if cores else {}
    files = {prefix + name: data for name, data in own.items()}
    if root:
        files |= _lean_files(root, own, [*config.allowed_imports, *imports])
    if is_export and TOOLCHAIN not in files:
        manifest = read_json(own[EXPORT_MANIFEST], EXPORT_MANIFEST).parse(ExportManifest)
        files |= {TOOLCHAIN: manifest.toolchain.encode()} if manifest.toolchain else {}
        files |= {} if root else exported_project(own, manifest)
    tree = Tree.of(files, objects, inside)
    load_catalog(tree)
    if root and config.restricted:
        _refuse_restricted(root, files.keys() - {prefix + name for name in own}, config)
    return tree


def _config(folder: Path) -> Config:
    with suppress(InputError):  # `load_catalog` reports this error later.
        return read_config(read_files(folder, [CONFIG])[CONFIG], CONFIG)[0]
    return Config()


def _refuse_restricted(root: Path, paths: set[str], config: Config) -> None:
    """Refuses the restricted files that `load_catalog` cannot notice.

    Those are data files, the targets of links, and files that `allowed_imports` reach.
    """
    problems = []
    for path in sorted(paths - {"lakefile.toml", MANIFEST, TOOLCHAIN}):
        real = (root / path).resolve()
        if real.is_file() and real.is_relative_to(root):
            target = real.relative_to(root).as_posix()
            if glob := restriction(config, path) or restriction(config, target):
                problems.append(
                    Problem(f"is needed, but {target} is restricted by {glob!r} in {CONFIG}", path)
                )
    if problems:
        raise InputError(problems)


def _rows(own: dict[str, bytes]) -> list[dict[str, Any]]:
    values: Any = []
    with suppress(InputError):
        if CORES not in own:
            values = [row.value for row in read_rows(own[EXPORT_ROWS], EXPORT_ROWS)]
        elif isinstance(whole := read_json(own[CORES], CORES).value, dict):
            values = whole.get("cores")
    return [value for value in values if isinstance(value, dict)] if isinstance(values, list) else []


def _names(rows: list[dict[str, Any]], field: str) -> set[str]:
    lists = (row[field] for row in rows if isinstance(row.get(field), list))
    return {name for names in lists for name in names if isinstance(name, str) and IDENTIFIER.fullmatch(name)}


def _exercise_answers(rows: list[dict[str, Any]], own: dict[str, bytes], project: DiskFiles) -> set[str]:
    """The theorems that answer the cores' exercises.

    As a side effect, `project` remembers the publication records that were read, so they can join the tree.
    """
    answers: set[str] = set()
    with suppress(InputError):  # `load_catalog` reports this error later.
        wording = read_config(own.get(CONFIG), CONFIG)[1]
        if CORES in own and EXERCISES in own and wording and WORDING_KEY in read_wording(own, wording):
            exercises = Exercises(project, own[EXERCISES], EXERCISES)
            for id in {str(row["textbook_exercise_id"]) for row in rows if "textbook_exercise_id" in row}:
                with suppress(InputError):
                    answers.update(exercises.answers(id))
    return answers


def _lean_files(root: Path, own: dict[str, bytes], allowed: Sequence[str]) -> dict[str, bytes]:
    rows = _rows(own)
    paths = [row["source_file"] for row in rows if isinstance(row.get("source_file"), str)]
    for name in filter(is_graph_specification, own):
        with suppress(InputError):
            paths += source_files_of(read_json(own[name], name).value)
    modules = [*allowed, *_names(rows, "imports")]
    wanted = {path for path in paths if path.endswith(".lean")}
    files = project_files(root, sorted(wanted), modules)
    records = DiskFiles(root)
    supporting = _names(rows, "additional_source_declarations") | _exercise_answers(rows, own, records)
    if CORES in own and supporting:
        near = Sources(Project(files))
        if far := [
            name for name in supporting if not near.search(name, (p for p in files if p.endswith(".lean")))
        ]:
            everything = read_files(
                root, [p for p in list_files(root) if p.endswith(".lean")], follow_links=True
            )
            sources = Sources(Project(everything))
            wanted.update(path for name in far for path in sources.search(name, everything)[:1])
            files = project_files(root, sorted(wanted), modules)
    return files | records.read
