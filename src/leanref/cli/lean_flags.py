"""The flags that the commands which run Lean share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

NoCache = Annotated[bool, typer.Option("--no-cache", help="Recompute every verdict.")]
Timeout = Annotated[
    float | None, typer.Option("--timeout", min=0.001, max=86_400, metavar="S", help="Seconds for each item.")
]
Memory = Annotated[
    int | None, typer.Option("--memory", min=256, max=4 * 2**20, metavar="MB", help="MiB for each item.")
]
Parallel = Annotated[
    int | None, typer.Option("-j", "--parallel", min=1, metavar="N", help="Cores to use. Default: all.")
]
Sandbox = Annotated[
    Literal["auto", "docker", "bubblewrap"] | None,
    typer.Option("--sandbox", help="Default: Docker if it answers, else bubblewrap."),
]
ProjectFolder = Annotated[
    Path | None,
    typer.Option("--project", metavar="DIR", help="The Lake project, if it is not the nearest one."),
]
Output = Annotated[
    Path | None, typer.Option("--output", metavar="DIR", help="A new folder for the result's files.")
]
Junit = Annotated[Path | None, typer.Option("--junit", metavar="FILE", help="Also write JUnit XML.")]
