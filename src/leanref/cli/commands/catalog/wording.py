"""`leanref catalog wording`"""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.render.terminal import print_lines, say


@command("catalog wording", example=". --catalog benchmarks/samplingoptimisationgeometrybench")
def wording(
    source: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="An export of the benchmark, or a checkout of its repository."),
    ],
    catalog: CatalogFolder = None,
) -> None:
    """Take the fixed strings of SamplingOptimisationGeometryBench from its own files.

    With them its catalog gets the bindings that it published, and so its reviews count.
    """
    from leanref.catalog.admission import core_statuses
    from leanref.catalog.schema import CONFIG
    from leanref.workflows.exporting import WORDING, adopt_wording
    from leanref.workflows.inputs import open_catalog

    folder = catalog_folder(catalog)
    keys = adopt_wording(folder, source)
    print_lines(f"Wrote {folder / WORDING}, and named it in {CONFIG}. It has: {', '.join(keys)}")
    states = core_statuses(open_catalog(folder)).values()
    say(f"{sum(status.admitted for status in states)} of {len(states)} cores are admitted now")
