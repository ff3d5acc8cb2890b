"""`leanref prose`"""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leanref.cli.inputs import (
    CatalogPath,
    MetadataPath,
    SubmissionsPath,
    open_catalog,
    put_files,
    require_free,
)
from leanref.cli.naming import naming
from leanref.cli.submit import JsonFlag, Labels, NoWait, Priority, Server, Submission, run_job
from leanref.errors import InputError, Problem
from leanref.render.terminal import inert, say

if TYPE_CHECKING:
    from leanref.jobs.kind import Result

Packet = Annotated[Path, typer.Option(metavar="DIR", help="The frozen run.")]
First = Annotated[Path, typer.Option(metavar="FILE", help="A completed worksheet.")]
Second = Annotated[Path, typer.Option(metavar="FILE", help="The second grader's completed worksheet.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="A new file for the report.")]


def _show(result: "Result", as_json: bool, text: str) -> None:
    from leanref.jobs.view import view

    print(json.dumps(view(result), indent=2) if as_json else inert(text))


def plan(
    catalog: CatalogPath,
    run_metadata: MetadataPath,
    output: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the plan and its prompts.")],
    as_json: JsonFlag = False,
) -> None:
    """Fix a run's selection and prompts before the model sees them. Prints the plan's hash."""
    from leanref.files.hashing import sha256
    from leanref.files.reading import read_file
    from leanref.files.writing import write_folder
    from leanref.tracks.prose.freeze import PLAN_FILE, plan_files

    with naming(run_metadata=run_metadata):
        files = plan_files(open_catalog(catalog), read_file(run_metadata))
    write_folder(output, files)
    say(f"Wrote {output}. Keep this hash somewhere else, and give it to `prose prepare --plan-sha256`:")
    digest = sha256(files[PLAN_FILE])
    print(json.dumps({"plan_sha256": digest}) if as_json else digest)


def _attachments(paths: list[Path]) -> dict[str, Path]:
    from leanref.files.tree import list_files

    found: dict[str, Path] = {}
    for path in paths:
        name = path.resolve().name if path.name in ("", "..") else path.name
        files = (
            {f"{name}/{inner}": path / inner for inner in list_files(path)} if path.is_dir() else {name: path}
        )
        if any(other.partition("/")[0] == name for other in found):
            raise InputError(Problem("has the name of another attachment; rename one", str(path)))
        found |= files
    return found


def prepare(
    catalog: CatalogPath,
    submissions: SubmissionsPath,
    run_metadata: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The run's metadata, as JSON. By default the plan's.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder for the frozen run.")
    ] = None,
    plan: Annotated[Path | None, typer.Option(help="The run's plan.json, or its folder.")] = None,
    plan_sha256: Annotated[
        str | None, typer.Option(metavar="HASH", help="What `prose plan` printed.")
    ] = None,
    attach: Annotated[
        list[Path] | None, typer.Option(help="A transcript, receipt or folder of them to keep. Repeatable.")
    ] = None,
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Freeze a run with no answer at all.")
    ] = False,
    as_json: JsonFlag = False,
    server: Server = None,
    no_wait: NoWait = False,
    priority: Priority = None,
    label: Labels = None,
) -> None:
    """Freeze a run's responses with their rubric, and write a blank worksheet."""
    from leanref.catalog.snapshot import snapshot_catalog
    from leanref.files.hashing import SHA256_PATTERN, sha256
    from leanref.files.reading import read_file
    from leanref.files.tree import MemoryObjects
    from leanref.files.writing import write_folder
    from leanref.jobs.kinds.prose_freeze import ProseFreezeRequest
    from leanref.tracks.prose.attachments import name_problems
    from leanref.tracks.prose.freeze import PLAN_FILE, TEMPLATE, planned_metadata

    kept = plan_sha256.strip().lower() if plan_sha256 else None
    if (plan is None) != (kept is None):
        raise InputError("--plan and --plan-sha256 go together")
    if not (run_metadata or plan):
        raise InputError("give --run-metadata, or a --plan that holds it")
    if kept is not None and not re.fullmatch(SHA256_PATTERN, kept):
        raise InputError("--plan-sha256 should be the 64 hexadecimal digits that `prose plan` printed")
    submission = Submission(server, no_wait, priority, label)
    require_free(output, submission)
    attached = _attachments(attach or [])
    if problems := name_problems(attached):
        raise InputError(map(Problem, problems))
    objects = MemoryObjects()
    paths = {"run_metadata": run_metadata, "submissions": submissions}
    if plan:
        paths["plan"] = plan / PLAN_FILE if plan.is_dir() else plan
    stored = put_files(objects, **paths)
    if kept and not run_metadata:
        paths["run_metadata"] = paths["plan"]
        with naming(**paths):
            stored["run_metadata"] = objects.put(planned_metadata(objects.get(stored["plan"]), kept))
    request = ProseFreezeRequest.model_validate(
        {
            **stored,
            "catalog": snapshot_catalog(catalog, objects).save(),
            "plan_sha256": kept,
            **({"allow_empty": True} if allow_empty else {}),
            "attachments": {name: objects.put(read_file(path)) for name, path in attached.items()},
        }
    )
    with naming(**paths):
        result = run_job(request, objects, submission)
    if result is None:
        return
    if output:
        write_folder(output, result.files)
        say(f"Each grader fills in a copy of {output / TEMPLATE}")
    text = "Froze {run_id}: {selected_cores} cores, {missing_or_empty_count} missing or empty".format(
        **result.summary
    )
    _show(result, as_json, f"{text}\nmanifest_sha256 {sha256(result.files[result.main])}")


def _score(
    packet: Path, output: Path | None, as_json: bool, submission: Submission, **sheets: Path | None
) -> None:
    from leanref.files.tree import MemoryObjects, Tree
    from leanref.files.writing import write_file
    from leanref.jobs.kinds.prose_score import ProseScoreRequest
    from leanref.tracks.prose.frozen import read_frozen_folder

    require_free(output, submission, is_folder=False)
    objects = MemoryObjects()
    tree = Tree.of(read_frozen_folder(packet), objects)
    request = ProseScoreRequest.model_validate({"packet": tree.save(), **put_files(objects, **sheets)})
    with naming(**sheets):
        result = run_job(request, objects, submission)
    if result is None:
        return
    if output:
        write_file(output, result.files[result.main])
    lines = [
        "{run_id} ({track}, {retrieval_profile}): {points}/{max_points} points "
        "on {selected_cores} selected cores, {missing_or_empty_count} missing or empty".format(
            **result.summary
        )
    ]
    if agreement := json.loads(result.files[result.main]).get("criterion_agreement"):
        kappa = "undefined" if agreement["cohens_kappa"] is None else f"{agreement['cohens_kappa']:.3f}"
        lines.append(
            f"The graders agreed on {agreement['agreed']}/{agreement['compared']} criteria; kappa is {kappa}"
        )
    _show(result, as_json, "\n".join([*lines, "Judgments are attested, not verified."]))


def score(
    packet: Packet,
    adjudication: First,
    output: Report = None,
    as_json: JsonFlag = False,
    server: Server = None,
    no_wait: NoWait = False,
    priority: Priority = None,
    label: Labels = None,
) -> None:
    """Score a frozen run from one person's worksheet, by its archived rubric."""
    _score(packet, output, as_json, Submission(server, no_wait, priority, label), adjudication=adjudication)


def panel_template(
    packet: Packet,
    adjudication: First,
    second_adjudication: Second,
    output: Annotated[Path, typer.Option(metavar="FILE", help="A new file for the dispute sheet.")],
) -> None:
    """Write the criteria that two graders dispute, for a third person to resolve."""
    from leanref.files.hashing import pretty
    from leanref.files.reading import read_file
    from leanref.files.writing import write_file
    from leanref.tracks.prose.frozen import load_frozen, read_frozen_folder
    from leanref.tracks.prose.panel import dispute_sheet, read_panel

    run = load_frozen(read_frozen_folder(packet))
    with naming(adjudication=adjudication, second_adjudication=second_adjudication):
        sheet = dispute_sheet(read_panel(run, read_file(adjudication), read_file(second_adjudication)))
    write_file(output, pretty(sheet))
    count = sum(map(len, sheet["items"].values()))
    advice = "" if count else "; run `prose score-panel` without --resolution"
    print(inert(f"Wrote {output}: {count} disputed criteria{advice}"))


def score_panel(
    packet: Packet,
    adjudication: First,
    second_adjudication: Second,
    resolution: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The completed dispute sheet, if there are disputes.")
    ] = None,
    output: Report = None,
    as_json: JsonFlag = False,
    server: Server = None,
    no_wait: NoWait = False,
    priority: Priority = None,
    label: Labels = None,
) -> None:
    """Score a frozen run from two independent worksheets, and report how far they agree."""
    sheets = {
        "adjudication": adjudication,
        "second_adjudication": second_adjudication,
        "resolution": resolution,
    }
    _score(packet, output, as_json, Submission(server, no_wait, priority, label), **sheets)


def register(app: typer.Typer) -> None:
    run, pair = (
        "--catalog export --run-metadata run.json",
        "--packet frozen --adjudication a.json --second-adjudication b.json",
    )
    examples: dict[Callable[..., None], str] = {
        plan: f"plan {run} --output plan",
        prepare: f"prepare {run} --submissions responses.jsonl --output frozen",
        score: "score --packet frozen --adjudication a.json --output score.json",
        panel_template: f"panel-template {pair} --output disputes.json",
        score_panel: f"score-panel {pair} --resolution disputes.json --output score.json",
    }
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    for command, example in examples.items():
        group.command(epilog=f"Example: leanref prose {example}")(command)
    app.add_typer(
        group,
        name="prose",
        help="Freeze natural-language runs, and score them from people's worksheets.",
        epilog=f"Example: leanref prose {examples[prepare]}",
    )
