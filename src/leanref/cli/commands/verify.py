"""`leanref verify`"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.terminal import inert, say


def verify(
    path: Annotated[Path, typer.Argument(help="A folder or file that leanref wrote.")],
    catalog: Annotated[
        Path | None, typer.Option(help="Also check that a result's receipt is current for this catalog.")
    ] = None,
    project: Annotated[
        Path | None, typer.Option(help="The Lake project, if the catalog is an export.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Recompute every hash of a result, export or frozen run, offline.

    Exits with 1 if anything differs. Hashes show that files belong together, not who wrote them.
    """
    from leanref.cli.inputs import open_catalog
    from leanref.verify import checks

    found = checks.verify(path, open_catalog(catalog, project) if catalog else None)
    for gap in found.unchecked:
        say(f"not checked: {gap}")
    for problem in found.problems:
        say(f"error: {problem}")
    if as_json:
        problems = [asdict(problem) for problem in found.problems]
        print(
            json.dumps(
                {
                    "verified": not problems,
                    "checked": found.checked,
                    "unchecked": found.unchecked,
                    "problems": problems,
                },
                indent=2,
            )
        )
    elif not found.problems:
        print(inert("\n".join(f"verified {claim}" for claim in found.checked)))
    if found.problems:
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: leanref verify results")(verify)
