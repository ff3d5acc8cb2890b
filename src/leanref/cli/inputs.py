"""The options and files that the tracks' commands share. Light to import."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from leanref.errors import Conflict, InputError, Problem

if TYPE_CHECKING:
    from leanref.catalog.model import Catalog
    from leanref.cli.submit import Submission
    from leanref.files.tree import Objects

CatalogPath = Annotated[Path, typer.Option(metavar="DIR", help="A source catalog, or an export.")]
MetadataPath = Annotated[Path, typer.Option(metavar="FILE", help="The run's metadata, as JSON.")]
SubmissionsPath = Annotated[Path, typer.Option(metavar="FILE", help="The responses, as JSON Lines.")]


def open_catalog(folder: Path, project: Path | None = None) -> "Catalog":
    from leanref.catalog.load import load_catalog
    from leanref.catalog.snapshot import snapshot_catalog
    from leanref.files.tree import MemoryObjects

    return load_catalog(snapshot_catalog(folder, MemoryObjects(), project))


def require_free(output: Path | None, submission: "Submission", *, is_folder: bool = True) -> None:
    """Refuses, before any job is sent, an `--output` that could not be written afterwards."""
    from leanref.files.writing import require_new_folder

    if output and submission.no_wait:
        raise InputError(
            "--no-wait leaves nothing to write to --output; fetch it with `leanref jobs download`"
        )
    if output and is_folder:
        require_new_folder(output)
    elif output and output.exists():
        raise Conflict(Problem("exists already and is never overwritten; name a new file", str(output)))


def put_files(objects: "Objects", **paths: Path | None) -> dict[str, str]:
    """Stores each file that is given, and returns its hash under the same name."""
    from leanref.files.fields import Problems
    from leanref.files.reading import read_file

    problems, hashes = Problems(), {}
    for field, path in paths.items():
        if path:
            with problems.collect():
                hashes[field] = objects.put(read_file(path))
    problems.refuse()
    return hashes
