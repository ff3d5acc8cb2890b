"""`leanref judgment`"""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command, group
from leanref.cli.flags import (
    Harbor,
    HarborImage,
    JobFlags,
    JsonFlag,
    MetadataPath,
    NewFolder,
    Output,
    SubmissionsPath,
)
from leanref.render.columns import print_json
from leanref.render.terminal import print_lines, say

group(
    "judgment", "Score a model in an editor's seat.", example="export --record my-record --output my-export"
)


@command("judgment export", example="--record my-record --output my-export")
def export(
    record: Annotated[
        Path, typer.Option(metavar="DIR", help="The record's folder, which holds record.json.")
    ],
    output: NewFolder,
    seed: Annotated[int, typer.Option(help="Decides the sample and the order of candidates.")] = 0,
    agree: Annotated[int, typer.Option(min=0, help="The most captures to sample for agree.")] = 200,
    outcome: Annotated[int, typer.Option(min=0, help="The most captures to sample for outcome.")] = 100,
    harbor: Harbor = False,
    harbor_image: HarborImage = None,
    as_json: JsonFlag = False,
) -> None:
    """Turn a record of rulings into tasks, with the gold kept apart.

    The same record and seed give the same bytes. Captures are drawn in one order, so that the two families
    overlap. An `agree` task needs both rulings among its candidates, which are shuffled by a seeded hash of
    their text. Nothing is written if a verdict is found in a file that a model sees.
    """
    from leanref.export.harbor import DEFAULT_IMAGE
    from leanref.export.judgment import export_files
    from leanref.files.hashing import sha256
    from leanref.files.sealing import MANIFEST
    from leanref.files.writing import write_folder
    from leanref.render.tracks import judgment_export_lines
    from leanref.tracks.judgment.record import load_record
    from leanref.tracks.judgment.tasks import build_tasks

    task_set = build_tasks(load_record(record), seed=seed, agree=agree, outcome=outcome)
    files = export_files(task_set, harbor_image or (DEFAULT_IMAGE if harbor else None))
    write_folder(output, files)
    counts, terms = task_set.reference.counts, task_set.reference.record.terms
    if as_json:
        print_json({"manifest_sha256": sha256(files[MANIFEST]), "counts": counts, "terms": terms})
    else:
        print_lines(
            *judgment_export_lines(counts),
            f"wrote {len(task_set.tasks)} tasks to {output}",
            f"terms: {terms}",
        )


@command("judgment leak-check", example="my-export")
def leak_check(
    folder: Annotated[Path, typer.Argument(metavar="EXPORT", help="A folder from `judgment export`.")],
    as_json: JsonFlag = False,
) -> int:
    """Look for verdicts in every file of an export that a model sees.

    Exits with 1 for a verdict, or for a prompt, instruction or note that was added or changed. It does not
    read the files that build Harbor's container.
    """
    from leanref.workflows.track_jobs import leaks_in_export

    seen, leaks = leaks_in_export(folder)
    if as_json:
        print_json({"files_checked": len(seen), "leaks": list(map(asdict, leaks))})
    else:
        found = (f"leak: {replace(leak, file=str(folder / (leak.file or '')))}" for leak in leaks)
        print_lines(*found, f"leaks found: {len(leaks)}, in {len(seen)} files that a model sees")
    return 1 if leaks else 0


@command("judgment grade", example="--export my-export --submissions responses.jsonl --run-metadata run.json")
def grade(
    job: JobFlags,
    folder: Annotated[
        Path, typer.Option("--export", metavar="DIR", help="The export that the run answered.")
    ],
    submissions: SubmissionsPath,
    run_metadata: MetadataPath,
    output: Output = None,
) -> None:
    """Score a run on both families and both tiers."""
    from leanref.files.sealing import seal
    from leanref.files.writing import write_folder
    from leanref.render.tracks import judgment_lines
    from leanref.workflows.track_jobs import judgment_work

    result = job.run(judgment_work(folder, submissions=submissions, run_metadata=run_metadata), output)
    if output:
        write_folder(output, seal(result.files))
        say(f"wrote {output / result.main}")
    job.show(result, judgment_lines(result))
