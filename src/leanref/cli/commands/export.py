"""`leanref export`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.flags import CatalogPath, Harbor, HarborImage, JsonFlag, NewFolder, runner_for
from leanref.render.columns import print_json
from leanref.render.terminal import print_lines, say


@command("export", example="--catalog catalog --output export --harbor")
def export(
    catalog: CatalogPath,
    output: NewFolder,
    harbor: Harbor = False,
    harbor_image: HarborImage = None,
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
    """Export a catalog: prompts apart from references, under a manifest of hashes."""
    from leanref.export.harbor import DEFAULT_IMAGE
    from leanref.files.hashing import sha256
    from leanref.settings import load_settings
    from leanref.workflows.exporting import export_catalog

    image = harbor_image or (DEFAULT_IMAGE if harbor else None)
    written = export_catalog(catalog, output, image, previous or (), receipt, runner_for(load_settings()))
    manifest, digest = json.loads(written), sha256(written)
    counts = (
        "{cores} cores ({editorial_accepted_cores} admitted) and "
        "{graph_tasks} graph tasks ({editorial_accepted_graph_tasks} admitted)"
    ).format(**manifest)
    say("Difficulty levels are provisional.")
    lines = f"Exported {counts} to {output}", f"manifest_sha256 {digest}"
    print_json({"manifest_sha256": digest, **manifest}) if as_json else print_lines(*lines)
