"""`leanref harbor-image`"""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.render.terminal import print_lines


@command("harbor-image", example="export")
def harbor_image(
    export: Annotated[Path, typer.Argument(metavar="DIR", help="What `leanref export --harbor` wrote.")],
) -> None:
    """Build the Docker image in which an export's Lean tasks run under Harbor, and print its name."""
    from leanref.settings import load_settings
    from leanref.workflows.harbor import build_image

    print_lines(build_image(export, load_settings()))
