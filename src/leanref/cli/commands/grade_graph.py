"""`leanref grade-graph`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leanref.cli.inputs import put_files, require_free
from leanref.cli.naming import naming
from leanref.cli.submit import JsonFlag, Labels, NoWait, Priority, Server, Submission, run_job
from leanref.errors import InputError
from leanref.render.terminal import inert

if TYPE_CHECKING:
    from leanref.files.tree import Objects, Tree

_MARKS = {
    "self_test": "This is a self-test with the reference answers. It measures no model.",
    "is_subset": "This is a declared subset, not the full suite.",
    "legacy_graph_binding_used": "Some rows quote the older binding_sha256, which can reveal the answer.",
}


def _tree(path: Path, objects: "Objects") -> "Tree":
    from leanref.catalog.snapshot import is_catalog, snapshot_catalog
    from leanref.files.reading import read_file
    from leanref.files.sealing import MANIFEST
    from leanref.files.tree import Tree, read_files
    from leanref.tracks.graph.rows import REFERENCES

    if path.is_file() and path.suffix == ".jsonl":
        return Tree.of({REFERENCES: read_file(path)}, objects)
    if not is_catalog(path) and (path / REFERENCES).is_file():
        return Tree.of(read_files(path, [n for n in (REFERENCES, MANIFEST) if (path / n).is_file()]), objects)
    return snapshot_catalog(path, objects)


def grade_graph(
    catalog: Annotated[Path, typer.Option(help="A source catalog, an export, or its graph-reference.jsonl.")],
    submissions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The answers, as JSON Lines.")
    ] = None,
    run_metadata: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The run's metadata, as JSON.")
    ] = None,
    output: Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder for the report.")] = None,
    self_test: Annotated[bool, typer.Option("--self-test", help="Grade the reference answers.")] = False,
    as_json: JsonFlag = False,
    server: Server = None,
    no_wait: NoWait = False,
    priority: Priority = None,
    label: Labels = None,
) -> None:
    """Grade a run's answers to graph tasks, exactly."""
    from leanref.files.tree import MemoryObjects
    from leanref.files.writing import write_folder
    from leanref.jobs.kinds.graph_grade import GraphGradeRequest
    from leanref.jobs.view import view

    paths = {"submissions": submissions, "run_metadata": run_metadata}
    if any((path is None) != self_test for path in paths.values()):
        raise InputError("give both --submissions and --run-metadata, or --self-test alone")
    submission = Submission(server, no_wait, priority, label)
    require_free(output, submission)
    objects = MemoryObjects()
    fields = {
        **put_files(objects, **paths),
        "catalog": _tree(catalog, objects).save(),
        "self_test": self_test,
    }
    with naming(**paths):
        result = run_job(GraphGradeRequest.model_validate(fields), objects, submission)
    if result is None:
        return
    if output:
        write_folder(output, result.files)
    lines = [
        "{run_id} ({track}): {points}/{max_points} points, {submitted} submitted".format(**result.summary),
        *(text for mark, text in _MARKS.items() if result.summary[mark]),
        "Graph distance is neither mathematical depth nor necessity.",
    ]
    print(json.dumps(view(result), indent=2) if as_json else inert("\n".join(lines)))


def register(app: typer.Typer) -> None:
    files = "--submissions answers.jsonl --run-metadata run.json --output graded"
    app.command(epilog=f"Example: leanref grade-graph --catalog export {files}")(grade_graph)
