"""`leanref grade-graph`"""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.flags import JobFlags, Output
from leanref.errors import InputError


@command("grade-graph", example="--catalog export --submissions answers.jsonl --run-metadata run.json")
def grade_graph(
    job: JobFlags,
    catalog: Annotated[Path, typer.Option(help="A source catalog, an export, or its graph-reference.jsonl.")],
    submissions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The answers, as JSON Lines.")
    ] = None,
    run_metadata: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The run's metadata, as JSON.")
    ] = None,
    output: Output = None,
    self_test: Annotated[bool, typer.Option("--self-test", help="Grade the reference answers.")] = False,
) -> None:
    """Grade a run's answers to graph tasks, exactly.

    It needs no Lean, and does not look at admission. The report holds the reference answers, so keep it from
    the model.
    """
    from leanref.files.writing import write_folder
    from leanref.render.tracks import graph_lines
    from leanref.workflows.track_jobs import graph_work

    if any((path is None) != self_test for path in (submissions, run_metadata)):
        raise InputError("give both --submissions and --run-metadata, or --self-test alone")
    result = job.run(
        graph_work(catalog, self_test, submissions=submissions, run_metadata=run_metadata), output
    )
    if output:
        write_folder(output, result.files)
    job.show(result, graph_lines(result))
