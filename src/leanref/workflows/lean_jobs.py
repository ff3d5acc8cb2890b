"""Turns a user's files into the jobs that audit, lint and grade Lean.

In each function, `fields` are further fields of the job's request.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from leanref.catalog.schema import CONFIG
from leanref.catalog.snapshot import snapshot_catalog
from leanref.errors import InputError, Problem, TooLarge
from leanref.files.hashing import lean_text
from leanref.files.reading import decode_lean, read_file
from leanref.files.tree import MemoryObjects, Objects, Tree, list_files
from leanref.jobs.kinds.audit_lean import AuditLean
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.jobs.kinds.lint_lean import LintLean
from leanref.jobs.lean_items import LeanFile
from leanref.lean.policy import Policy
from leanref.lean.project.files import LAKEFILES, Project, find_project
from leanref.lean.project.snapshot import DiskFiles, project_files
from leanref.lean.solution_modules import MAX_MODULES, module_name, path_of
from leanref.lint.waivers import WAIVERS
from leanref.settings import Settings
from leanref.syntax.header import name_parts, parse_header
from leanref.tracks.dataset.problems import DatasetLayout, read_dataset
from leanref.workflows.inputs import config_in, name_of, put_files, require_project, root_of
from leanref.workflows.running import Work


def _own_files(root: Path) -> list[str]:
    """A project's .lean files. A folder with a lakefile of its own is another project, and is skipped."""
    names = list_files(root)
    lakefiles = {name for name in names if name.rpartition("/")[2] in LAKEFILES}
    others = tuple(f"{name.rpartition('/')[0]}/" for name in lakefiles)
    own = [n for n in names if n.endswith(".lean") and n not in lakefiles and not n.startswith(others)]
    if not own:
        raise InputError(Problem("has no .lean file", str(root)))
    return own


def _below(root: Path, files: list[str], wanted: Path) -> list[str]:
    place = (wanted if wanted.exists() else root / wanted).resolve()
    if not (found := [name for name in files if (root / name).is_relative_to(place)]):
        raise InputError(Problem(f"is not a .lean file of {root}, nor a folder with some", str(wanted)))
    return found


def audit_work(project: Path, only: Sequence[Path], fields: Mapping[str, Any]) -> Work:
    root, objects = require_project(project), MemoryObjects()
    files = _own_files(root)
    paths = sorted({name for wanted in only for name in _below(root, files, wanted)}) if only else files
    tree = Tree.of(project_files(root, [*paths, CONFIG, WAIVERS]), objects)
    return Work(
        AuditLean(project=tree.save(), paths=paths, is_subset=paths != files, **fields), objects, root
    )


def lint_catalog_work(folder: Path, project: Path | None, fields: Mapping[str, Any]) -> Work:
    objects = MemoryObjects()
    request = LintLean(catalog=snapshot_catalog(folder, objects, project).save(), **fields)
    return Work(request, objects, root_of(folder, project))


def lint_dataset_work(
    path: Path, layout: DatasetLayout, settings: Settings, fields: Mapping[str, Any]
) -> Work:
    dataset = read_dataset(path, layout, settings, ())
    problems = [LeanFile(id=one.name, source=one.target.text) for one in dataset.problems]
    # Part of a dataset is a subset, in which a waiver for another problem is not stale.
    only = {"only": [one.id for one in problems]} if dataset.others else {}
    return Work(LintLean(problems=problems, **{**only, **fields}), MemoryObjects())


def _solution_modules(solution: Path, source: str, named: Sequence[str]) -> dict[str, str]:
    """The texts of the modules that the solution imports, among those `named` and the modules below them.

    They come from the solution's own project or folder, which need not be the target's.
    """
    try:
        tops = [name_parts(module_name(name)) for name in named]
    except ValueError as error:
        raise InputError(f"--solution-module: {error}") from None
    root = root_of(solution.parent)
    project = Project(DiskFiles(root))

    def path_if_own(module: str) -> str | None:
        return project.path_of(module) if any(name_parts(module)[: len(top)] == top for top in tops) else None

    for top in tops:
        if not project.has_library("/".join(top)):
            cause = f"has neither {'/'.join(top)}.lean nor modules below it, which --solution-module names"
            raise InputError(Problem(cause, str(root)))
    found = project.closure(parse_header(lean_text(source)).modules, path_if_own)
    if len(found) > MAX_MODULES:
        raise TooLarge(Problem(f"imports more than {MAX_MODULES:,} modules of its own", str(solution)))
    return {name: decode_lean(project.files[path], str(root / path)) for name, path in found.items()}


def pair_fields(
    target: Path,
    solution: Path,
    project: Path | None,
    imports: Sequence[str],
    own_modules: Sequence[str],
    objects: Objects,
) -> dict[str, Any]:
    fields: dict[str, Any] = {
        name: decode_lean(read_file(path), str(path))
        for name, path in (("target", target), ("solution", solution))
    }
    if own := _solution_modules(solution, fields["solution"], own_modules) if own_modules else {}:
        fields["solution_modules"] = own
    root = root_of(target.parent, project).resolve()
    allowed = [name for name in (*config_in(root).allowed_imports, *imports) if name not in own]
    modules, places, stubs = [], {}, {}
    if find_project(root):
        modules = [*parse_header(lean_text(fields["target"])).modules, *allowed]
        for name, file in (("target_path", target), ("solution_path", solution)):
            if file.suffix == ".lean" and file.resolve().is_relative_to(root):
                places[name] = file.resolve().relative_to(root).as_posix()
        # The solution's modules are sent as empty files, so that Lake gives their options but never sees
        # their text.
        on_disk = Project(DiskFiles(root))
        stubs = {path_of(name, on_disk): b"" for name in own}
    files = project_files(root, [CONFIG, *filter(None, [places.get("target_path")])], modules) | stubs
    if path := places.get("solution_path"):
        # The solution is an empty file too: only its path is needed, and no file that it imports may be sent
        # for it.
        files.setdefault(path, b"")
    places = {name: path for name, path in places.items() if path in files}
    return fields | places | ({"project": Tree.of(files, objects).save()} if files else {})


def pair_work(
    target: Path,
    solution: Path,
    own_modules: Sequence[str],
    answer: Path | None,
    project: Path | None,
    policy: Policy,
    fields: Mapping[str, Any],
) -> Work:
    objects = MemoryObjects()
    texts = pair_fields(target, solution, project, policy.allowed_imports, own_modules, objects)
    texts |= {"answer": decode_lean(read_file(answer), str(answer))} if answer else {}
    names = {"target_name": name_of(target), "solution_name": name_of(solution)}
    request = GradeLean.model_validate({**texts, **names, **fields, "policy": policy})
    return Work(request, objects, root_of(target.parent, project).resolve())


def lean_run_work(
    catalog: Path, project: Path | None, policy: Policy, fields: Mapping[str, Any], **paths: Path
) -> Work:
    """`paths` are the run's `submissions` and `run_metadata`."""
    objects = MemoryObjects()
    hashes = put_files(objects, **paths)
    hashes["catalog"] = snapshot_catalog(catalog, objects, project, policy.allowed_imports).save()
    request = GradeLean.model_validate({**hashes, **fields, "policy": policy})
    return Work(request, objects, root_of(catalog, project), paths)
