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
    """Build the two Docker images in which an export's Lean tasks run under Harbor, and print their names."""
    from leanref.settings import load_settings
    from leanref.workflows.harbor import build_images

    print_lines(*build_images(export, load_settings()))
