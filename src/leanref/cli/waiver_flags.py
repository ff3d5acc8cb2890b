"""The flag that names a file of waivers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from leanref.lint.waivers import WaiverFile

WaiversPath = Annotated[
    Path | None,
    typer.Option("--waivers", metavar="FILE", help="The findings to accept. Default: its own waivers.toml."),
]


def read_waivers(path: Path | None) -> "WaiverFile | None":
    from leanref.files.reading import decode, read_file
    from leanref.lint.waivers import WaiverFile

    return WaiverFile(name=path.name, text=decode(read_file(path), str(path))) if path else None
