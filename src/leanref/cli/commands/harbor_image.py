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
    """Build the two Docker images in which an export's Lean tasks run under Harbor, and print their names.

    The agents' image has this machine's Lean, leanref and prepared dependencies, and no reference or true
    answer. Its build downloads leanref's Python dependencies and bubblewrap. The verifiers' image, whose name
    ends in `-verifier`, adds every task's `tests/`, answers included. Run this again after you edit those.
    """
    from leanref.settings import load_settings
    from leanref.workflows.harbor import build_images

    print_lines(*build_images(export, load_settings()))
