"""`leanref export`"""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.dataset_flags import DatasetFlags, GiveAnswers
from leanref.cli.flags import EnvironmentName, Harbor, HarborImage, JsonFlag, NewFolder, runner_for
from leanref.errors import InputError
from leanref.render.columns import print_json
from leanref.render.terminal import print_lines, say


@command("export", example="--catalog catalog --output export --harbor")
def export(
    reading: DatasetFlags,
    output: NewFolder,
    catalog: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A source catalog, or an export.")
    ] = None,
    problems: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A dataset, to export for Harbor in place of a catalog."),
    ] = None,
    environment: EnvironmentName = None,
    give_answers: GiveAnswers = False,
    harbor: Harbor = False,
    harbor_image: HarborImage = None,
    harbor_tag: Annotated[
        str | None,
        typer.Option(
            metavar="IMAGE",
            help="What to call the Lean tasks' image; name a registry to push it. Default: "
            "`leanref-lean:` and a hash.",
        ),
    ] = None,
    previous: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR", help="An earlier export, whose public items must stay public. Repeatable."
        ),
    ] = None,
    receipt: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Refuse unless this output of `leanref check` has a current receipt."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Export a catalog: prompts apart from references, under a manifest of hashes.

    The folder appears whole or not at all, and the same catalog gives the same bytes. The Lean cores are
    checked on this machine. A draft, a core that cannot be extracted, or an admitted core that does not pass
    fails the export.

    With --harbor, also write its graph and Lean tasks for Harbor. With --problems and --harbor, write a
    dataset's problems for Harbor; manifest.json lists those that do not compile here as `left_out`.
    """
    from leanref.export.harbor import DEFAULT_IMAGE
    from leanref.export.harbor_lean import FOLDER
    from leanref.files.hashing import sha256
    from leanref.settings import load_settings
    from leanref.tracks.dataset.problems import read_dataset
    from leanref.workflows.exporting import export_catalog
    from leanref.workflows.harbor import export_dataset

    image = harbor_image or (DEFAULT_IMAGE if harbor or harbor_tag else None)
    runner = runner_for(load_settings())
    if catalog and not (problems or environment or give_answers or reading != DatasetFlags()):
        written = export_catalog(catalog, output, image, harbor_tag, previous or (), receipt, runner)
        counts = (
            "{cores} cores ({editorial_accepted_cores} admitted) and "
            "{graph_tasks} graph tasks ({editorial_accepted_graph_tasks} admitted)"
        )
        say("Difficulty levels are provisional.")
    elif problems and image and not (catalog or previous or receipt):
        dataset = read_dataset(problems, reading.layout(give_answers), runner.settings, ())
        name = problems.resolve().stem
        written = export_dataset(name, dataset, environment, output, image, harbor_tag, runner)
        counts = "{tasks} problems"
    else:
        raise InputError(
            "give --catalog, perhaps with --previous and --receipt; or --problems and --harbor, "
            "perhaps with --environment and the flags that say how to read a dataset"
        )
    if (output / FOLDER).is_dir():
        say(f"The Lean tasks for Harbor need their images: leanref harbor-image {shlex.quote(str(output))}")
    manifest, digest = json.loads(written), sha256(written)
    lines = f"Exported {counts.format(**manifest)} to {output}", f"manifest_sha256 {digest}"
    print_json({"manifest_sha256": digest, **manifest}) if as_json else print_lines(*lines)
