"""`leanref grade-lean`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leanref.cli.inputs import put_files, require_free
from leanref.cli.lean_flags import (
    AllowDisproof,
    AllowImport,
    AllowNative,
    ComputableAnswers,
    Engine,
    EnvironmentName,
    Junit,
    KeepProofs,
    Kernels,
    Memory,
    NoCache,
    Output,
    Parallel,
    PermitAxiom,
    ProjectFolder,
    Rulings,
    Sandbox,
    Timeout,
    policy_of,
)
from leanref.cli.naming import naming
from leanref.cli.submit import JsonFlag, Labels, NoWait, Priority, Server, Submission, run_job
from leanref.errors import InputError

if TYPE_CHECKING:
    from leanref.files.tree import Objects


def _root_of(target: Path, project: Path | None) -> Path:
    from leanref.lean.project.files import find_project

    return (project or find_project(target.parent) or target.parent).resolve()


def pair_fields(
    target: Path, solution: Path, project: Path | None, imports: Sequence[str], objects: "Objects"
) -> dict[str, str]:
    from leanref.catalog.config import read_config
    from leanref.catalog.schema import CONFIG
    from leanref.files.reading import decode_lean, read_file
    from leanref.files.tree import Tree
    from leanref.jobs.lean_items import lean_text
    from leanref.lean.project.files import find_project
    from leanref.lean.project.snapshot import project_files
    from leanref.syntax.header import parse_header

    fields = {
        name: decode_lean(read_file(path), str(path))
        for name, path in (("target", target), ("solution", solution))
    }
    root = _root_of(target, project)
    config = root / CONFIG
    allowed = read_config(read_file(config), str(config))[0].allowed_imports if config.is_file() else ()
    modules, places = [], {}
    if find_project(root):
        modules = [*parse_header(lean_text(fields["target"])).modules, *allowed, *imports]
        for name, file in (("target_path", target), ("solution_path", solution)):
            if file.suffix == ".lean" and file.resolve().is_relative_to(root):
                places[name] = file.resolve().relative_to(root).as_posix()
    files = project_files(root, [CONFIG, *filter(None, [places.get("target_path")])], modules)
    if path := places.get("solution_path"):
        # Only its place is needed. Nothing that it imports or names may be sent for its sake.
        files.setdefault(path, b"")
    places = {name: path for name, path in places.items() if path in files}
    return fields | places | ({"project": Tree.of(files, objects).save()} if files else {})


def grade_lean(
    target: Annotated[Path | None, typer.Option(metavar="FILE", help="Its `sorry`s are the holes.")] = None,
    solution: Annotated[Path | None, typer.Option(metavar="FILE", help="The untrusted file.")] = None,
    catalog: Annotated[Path | None, typer.Option(metavar="DIR", help="A catalog, or an export.")] = None,
    submissions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Responses, as JSON Lines.")
    ] = None,
    run_metadata: Annotated[Path | None, typer.Option(metavar="FILE", help="What produced them.")] = None,
    answer: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The target with the true answers in their holes.")
    ] = None,
    allow_import: AllowImport = None,
    permit_axiom: PermitAxiom = None,
    allow_native: AllowNative = False,
    allow_disproof: AllowDisproof = False,
    computable_answers: ComputableAnswers = False,
    rulings: Rulings = None,
    kernel: Kernels = None,
    keep_proofs: KeepProofs = False,
    project: ProjectFolder = None,
    environment: EnvironmentName = None,
    engine: Engine = None,
    no_cache: NoCache = False,
    timeout: Timeout = None,
    memory: Memory = None,
    parallel: Parallel = None,
    sandbox: Sandbox = None,
    junit: Junit = None,
    output: Output = None,
    as_json: JsonFlag = False,
    server: Server = None,
    no_wait: NoWait = False,
    priority: Priority = None,
    label: Labels = None,
) -> None:
    """Judge untrusted Lean: one solution against a target file, or a model's run on a catalog."""
    from leanref.catalog.snapshot import snapshot_catalog
    from leanref.files.reading import decode_lean, read_file
    from leanref.files.tree import MemoryObjects
    from leanref.jobs.kinds.grade_lean import GradeLean
    from leanref.lean.project.files import find_project
    from leanref.render.lean_report import deliver
    from leanref.settings import load_settings

    settings = load_settings(parallel=parallel, sandbox=sandbox)
    submission = Submission(server, no_wait, priority, label, no_cache)
    require_free(output, submission)
    objects = MemoryObjects()
    policy = policy_of(allow_import, permit_axiom, allow_native, allow_disproof, computable_answers, rulings)
    fields: dict[str, Any] = {"policy": policy} if policy.model_fields_set else {}
    if target and solution and not (catalog or submissions or run_metadata):
        fields |= pair_fields(target, solution, project, policy.allowed_imports, objects)
        fields |= {"answer": decode_lean(read_file(answer), str(answer))} if answer else {}
        root = _root_of(target, project)
    elif catalog and submissions and run_metadata and not (target or solution or answer):
        fields |= put_files(objects, submissions=submissions, run_metadata=run_metadata)
        fields["catalog"] = snapshot_catalog(catalog, objects, project, policy.allowed_imports).save()
        root = project or find_project(catalog) or catalog
    else:
        raise InputError("give --target and --solution, or else --catalog, --submissions and --run-metadata")
    chosen = {"environment": environment, "engine": engine, "kernels": kernel, "keep_proofs": keep_proofs}
    fields |= {name: value for name, value in chosen.items() if value}
    request = GradeLean.model_validate({**fields, "timeout": timeout, "memory_mb": memory})
    with naming(submissions=submissions, run_metadata=run_metadata):
        result = run_job(request, objects, submission, settings, root)
    if result:
        raise typer.Exit(deliver(result, as_json, output, junit))


def register(app: typer.Typer) -> None:
    example = "Example: leanref grade-lean --target Target.lean --solution Solution.lean"
    app.command("grade-lean", epilog=example)(grade_lean)
