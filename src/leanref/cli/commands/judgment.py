"""`leanref judgment`"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from leanref.cli.inputs import MetadataPath, SubmissionsPath, put_files, require_free
from leanref.cli.naming import naming
from leanref.cli.submit import JsonFlag, Labels, NoWait, Priority, Server, Submission, run_job
from leanref.errors import InputError, Problem
from leanref.render.terminal import inert, say


def _show(*lines: str) -> None:
    print(inert("\n".join(lines)))


def _count_lines(counts: Mapping[str, Any]) -> Iterator[str]:
    yield f"{counts['captures']} captures with {counts['candidates']} candidates"
    for family, size in counts["sampled"].items():
        yield f"{family}: {size} of {counts['qualifying'][family]} qualifying captures, in two tiers"
    yield f"removed {counts['frontmatter_fields_removed']} frontmatter fields that bear a verdict"
    yield from (f"left out {count} × {cause}" for cause, count in counts["dropped"].items())


def export(
    record: Annotated[
        Path, typer.Option(metavar="DIR", help="The record's folder, which holds record.json.")
    ],
    output: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the export.")],
    seed: Annotated[int, typer.Option(help="Decides the sample and the order of candidates.")] = 0,
    agree: Annotated[int, typer.Option(min=0, help="The most captures to sample for agree.")] = 200,
    outcome: Annotated[int, typer.Option(min=0, help="The most captures to sample for outcome.")] = 100,
    harbor: Annotated[
        bool, typer.Option("--harbor", help="Also write Harbor tasks, for both tiers.")
    ] = False,
    harbor_image: Annotated[str | None, typer.Option(help="Their base image. Implies --harbor.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Turn a record of rulings into tasks, with the gold kept apart."""
    from leanref.export.harbor import DEFAULT_IMAGE
    from leanref.export.judgment import export_files
    from leanref.files.hashing import sha256
    from leanref.files.sealing import MANIFEST
    from leanref.files.writing import require_new_folder, write_folder
    from leanref.tracks.judgment.record import load_record
    from leanref.tracks.judgment.tasks import build_tasks

    require_new_folder(output)
    task_set = build_tasks(load_record(record), seed=seed, agree=agree, outcome=outcome)
    files = export_files(task_set, harbor_image or (DEFAULT_IMAGE if harbor else None))
    write_folder(output, files)
    counts, terms = task_set.reference.counts, task_set.reference.record.terms
    if as_json:
        print(
            json.dumps(
                {"manifest_sha256": sha256(files[MANIFEST]), "counts": counts, "terms": terms}, indent=2
            )
        )
    else:
        _show(*_count_lines(counts), f"wrote {len(task_set.tasks)} tasks to {output}", f"terms: {terms}")


def _reference_of(folder: Path) -> Path:
    from leanref.tracks.judgment.reference import REFERENCE

    if not (folder / REFERENCE).is_file():
        cure = "make one with `leanref judgment export`"
        raise InputError(Problem(f"is not a judgment export: it has no {REFERENCE}; {cure}", str(folder)))
    return folder / REFERENCE


def leak_check(
    folder: Annotated[Path, typer.Argument(metavar="EXPORT", help="A folder from `judgment export`.")],
    as_json: JsonFlag = False,
) -> None:
    """Look for verdicts in every file of an export that a model sees. Exits with 1 if it finds any."""
    from leanref.export.judgment import find_leaks, seen_by_a_model
    from leanref.files.tree import read_files

    reference = _reference_of(folder).name
    # Hidden files too: a model can read them.
    paths = (
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    )
    seen = sorted(filter(seen_by_a_model, paths))
    leaks = find_leaks(read_files(folder, [reference, *seen]))
    if as_json:
        print(json.dumps({"files_checked": len(seen), "leaks": list(map(asdict, leaks))}, indent=2))
    else:
        found = (f"leak: {replace(leak, file=str(folder / (leak.file or '')))}" for leak in leaks)
        _show(*found, f"leaks found: {len(leaks)}, in {len(seen)} files that a model sees")
    if leaks:
        raise typer.Exit(1)


def _report_lines(report: Mapping[str, Any]) -> Iterator[str]:
    yield "family   tier  tasks  missing  malformed  balanced  accuracy  best constant: balanced, accuracy"
    for name, family in report["families"].items():
        for tier in ("t1", "t2"):
            if scores := family[tier]:
                best = scores["best_constant"]
                yield (
                    f"{name:8} {tier:4} {scores['tasks']:6} {scores['missing']:8} {scores['malformed']:10}"
                    f" {scores['balanced_accuracy']:9.3f} {scores['accuracy']:9.3f}"
                    f"  {best['answer']}: {best['balanced_accuracy']:.3f}, {best['accuracy']:.3f}"
                )
    for name, family in report["families"].items():
        if paired := family["tier_difference"]:
            change = paired["balanced_accuracy"]
            ends = change["interval"]
            spread = f"95% interval {ends[0]:+.3f} to {ends[1]:+.3f}" if ends else "no interval"
            basis = f"{spread}, {paired['captures']} captures"
            yield f"{name} t2 - t1: {change['difference']:+.3f} balanced ({basis})"
    for tier, table in report["disagreement"].items():
        if table["captures"]:
            yield (
                f"{tier}, {table['captures']} captures in both families: {table['both_right']} right in both,"
                f" {table['agree_only']} in agree only, {table['outcome_only']} in outcome only,"
                f" {table['both_wrong']} in neither"
            )
    yield from (f"limit: {limit}" for limit in report["limits"])
    yield f"terms: {report['record']['terms']}"


def grade(
    folder: Annotated[
        Path, typer.Option("--export", metavar="DIR", help="The export that the run answered.")
    ],
    submissions: SubmissionsPath,
    run_metadata: MetadataPath,
    output: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder for the report.")] = None,
    as_json: JsonFlag = False,
    server: Server = None,
    no_wait: NoWait = False,
    priority: Priority = None,
    label: Labels = None,
) -> None:
    """Score a run on both families and both tiers."""
    from leanref.files.sealing import seal
    from leanref.files.tree import MemoryObjects
    from leanref.files.writing import write_folder
    from leanref.jobs.kinds.judgment_grade import JudgmentGradeRequest
    from leanref.jobs.view import view

    submission = Submission(server, no_wait, priority, label)
    require_free(output, submission)
    objects = MemoryObjects()
    paths = {"reference": _reference_of(folder), "submissions": submissions, "run_metadata": run_metadata}
    request = JudgmentGradeRequest.model_validate(put_files(objects, **paths))
    with naming(**paths):
        result = run_job(request, objects, submission)
    if result is None:
        return
    if output:
        write_folder(output, seal(result.files))
        say(f"wrote {output / result.main}")
    shown = view(result)
    if as_json:
        print(json.dumps(shown, indent=2))
    else:
        _show(*_report_lines(shown["report"]), f"result_sha256 {shown['result_sha256']}")


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    exporting = "Example: leanref judgment export --record my-record --output my-export"
    group.command(epilog=exporting)(export)
    group.command(epilog="Example: leanref judgment leak-check my-export")(leak_check)
    group.command(
        epilog="Example: leanref judgment grade --export my-export --submissions responses.jsonl"
        " --run-metadata run.json --output report"
    )(grade)
    app.add_typer(group, name="judgment", help="Score a model in an editor's seat.", epilog=exporting)
