"""`leanref prose`"""

import json
import re
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command, group
from leanref.cli.flags import (
    CatalogPath,
    JobFlags,
    JsonFlag,
    MetadataPath,
    Output,
    SubmissionsPath,
)
from leanref.errors import Conflict, InputError, Problem
from leanref.render.terminal import print_lines, say

Packet = Annotated[Path, typer.Option(metavar="DIR", help="The frozen run.")]
First = Annotated[Path, typer.Option(metavar="FILE", help="A completed worksheet.")]
Second = Annotated[Path, typer.Option(metavar="FILE", help="The second grader's completed worksheet.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE", help="A new file for the report.")]


group(
    "prose",
    "Freeze natural-language runs, and score them from people's worksheets.",
    example="score --packet frozen --adjudication a.json",
)


@command("prose plan", example="--catalog export --run-metadata run.json --output plan")
def plan(
    catalog: CatalogPath,
    run_metadata: MetadataPath,
    output: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the plan and its prompts.")],
    as_json: JsonFlag = False,
) -> None:
    """Fix a run's selection and prompts before the model sees them. Prints the plan's hash.

    Keep the hash where you cannot change it later. `prose prepare --plan` then refuses a run whose metadata,
    selection or prompts differ. leanref cannot tell when a plan was made, so reports say
    `selection_timing_verified: false`.
    """
    from leanref.files.hashing import sha256
    from leanref.files.reading import read_file
    from leanref.files.writing import write_folder
    from leanref.tracks.prose.freeze import PLAN_FILE, plan_files
    from leanref.workflows.inputs import naming, open_catalog

    with naming(run_metadata=run_metadata):
        files = plan_files(open_catalog(catalog), read_file(run_metadata))
    write_folder(output, files)
    say(f"Wrote {output}. Keep this hash somewhere else, and give it to `prose prepare --plan-sha256`:")
    digest = sha256(files[PLAN_FILE])
    print(json.dumps({"plan_sha256": digest}) if as_json else digest)


@command(
    "prose prepare",
    example="--catalog export --run-metadata run.json --submissions responses.jsonl --output frozen",
)
def prepare(
    job: JobFlags,
    catalog: CatalogPath,
    submissions: SubmissionsPath,
    run_metadata: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The run's metadata, as JSON. By default the plan's.")
    ] = None,
    output: Output = None,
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
) -> None:
    """Freeze a run's responses with their rubric, and write a blank worksheet.

    Every selected core has to be admitted. The folder appears whole or not at all, and is never overwritten.
    Attachments are kept byte for byte, without hidden files, and do not change manifest.json.

    A `run_id` names one content for good, attachments included. Sending it again with other content is
    refused, by a service or on the same LEANREF_HOME. If you keep a frozen run in git, mark its files `-text`
    in .gitattributes, so that line ends stay as they are.
    """
    from leanref.files.hashing import SHA256_PATTERN
    from leanref.files.writing import write_folder
    from leanref.render.tracks import frozen_lines
    from leanref.tracks.prose.freeze import TEMPLATE
    from leanref.workflows.track_jobs import freeze_work

    kept = plan_sha256.strip().lower() if plan_sha256 else None
    if (plan is None) != (kept is None):
        raise InputError("--plan and --plan-sha256 go together")
    if not (run_metadata or plan):
        raise InputError("give --run-metadata, or a --plan that holds it")
    if kept is not None and not re.fullmatch(SHA256_PATTERN, kept):
        raise InputError("--plan-sha256 should be the 64 hexadecimal digits that `prose plan` printed")
    paths = {"run_metadata": run_metadata, "submissions": submissions, "plan": plan}
    result = job.run(freeze_work(catalog, paths, kept, attach or [], allow_empty), output)
    if output:
        write_folder(output, result.files)
        say(f"Each grader fills in a copy of {output / TEMPLATE}")
    job.show(result, frozen_lines(result))


def _score(packet: Path, output: Path | None, job: JobFlags, **sheets: Path | None) -> None:
    from leanref.files.sealing import SIGNATURE, signature_beside
    from leanref.files.writing import write_file
    from leanref.render.tracks import prose_score_lines
    from leanref.workflows.track_jobs import prose_score_work

    if output and output.exists():
        raise Conflict(Problem("exists already and is never overwritten; name a new file", str(output)))
    result = job.run(prose_score_work(packet, **sheets), output)
    if output:
        write_file(output, result.files[result.main])
        if SIGNATURE in result.files:
            write_file(signature_beside(output), result.files[SIGNATURE], replace=True)
    job.show(result, prose_score_lines(result))


@command("prose score", example="--packet frozen --adjudication a.json --output score.json")
def score(job: JobFlags, packet: Packet, adjudication: First, output: Report = None) -> None:
    """Score a frozen run from one person's worksheet, by the rubric that was frozen with it.

    The report has each core's marks, totals by family and level, and the hashes of all its inputs. With
    --server, any token with the scope `upload` or `grade` can read it, a second grader's included.
    """
    _score(packet, output, job, adjudication=adjudication)


@command(
    "prose panel-template",
    example="--packet frozen --adjudication a.json --second-adjudication b.json --output disputes.json",
)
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
    from leanref.workflows.inputs import naming

    run = load_frozen(read_frozen_folder(packet))
    with naming(adjudication=adjudication, second_adjudication=second_adjudication):
        sheet = dispute_sheet(read_panel(run, read_file(adjudication), read_file(second_adjudication)))
    write_file(output, pretty(sheet))
    count = sum(map(len, sheet["items"].values()))
    advice = "" if count else "; run `prose score-panel` without --resolution"
    print_lines(f"Wrote {output}: {count} disputed criteria{advice}")


@command(
    "prose score-panel",
    example="--packet frozen --adjudication a.json --second-adjudication b.json --resolution disputes.json",
)
def score_panel(
    job: JobFlags,
    packet: Packet,
    adjudication: First,
    second_adjudication: Second,
    resolution: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The completed dispute sheet, if there are disputes.")
    ] = None,
    output: Report = None,
) -> None:
    """Score a frozen run from two independent worksheets, and report how far they agree.

    Give --resolution exactly when there are disputes, and keep the worksheets in the order that
    `panel-template` had them. The three people's names have to differ, whatever their case and spacing.
    `criterion_agreement` has Cohen's kappa over the initial marks on nonempty answers; it is null if nothing
    was compared or all marks are the same.
    """
    sheets = {"adjudication": adjudication, "second_adjudication": second_adjudication}
    _score(packet, output, job, **sheets, resolution=resolution)
