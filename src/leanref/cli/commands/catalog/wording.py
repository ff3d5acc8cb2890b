"""`leanref catalog wording`"""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.errors import Conflict, Problem
from leanref.render.terminal import print_lines, say

_NAME = "wording.json"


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
    from leanref.catalog.config import naming_wording, read_config
    from leanref.catalog.schema import CONFIG
    from leanref.export.wording import derive_wording
    from leanref.files.hashing import pretty
    from leanref.files.writing import write_file
    from leanref.workflows.inputs import open_catalog, open_source_catalog

    folder = catalog_folder(catalog)
    loaded = open_source_catalog(folder, "whose rows need no wording file")
    config = loaded.tree.get(loaded.tree.in_folder(CONFIG))
    if named := read_config(config, CONFIG)[1]:
        cause = f"names the wording file {named} already; remove that line and that file to derive it again"
        raise Conflict(Problem(cause, str(folder / CONFIG)))
    derived = derive_wording(source, loaded)
    write_file(folder / _NAME, pretty(derived))
    write_file(folder / CONFIG, naming_wording(config, _NAME), replace=True)
    print_lines(f"Wrote {folder / _NAME}, and named it in {CONFIG}. It has: {', '.join(derived)}")
    states = core_statuses(open_catalog(folder)).values()
    say(f"{sum(status.admitted for status in states)} of {len(states)} cores are admitted now")
