"""`leanref verify`"""

import re
from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.flags import EnvironmentName, MachineFlags, runner_for
from leanref.errors import InputError


def _hash(text: str) -> str:
    digest = text.strip().lower().removeprefix("sha256:")
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise InputError(f"--expect takes a whole SHA-256, of 64 hexadecimal digits, not {text[:80]!r}")
    return digest


@command("verify", example="results --catalog catalog --key keys.pem")
def verify(
    machine: MachineFlags,
    path: Annotated[Path, typer.Argument(help="A folder or file that leanref wrote.")],
    catalog: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Also compare with the catalog, export or frozen run that it is about."
        ),
    ] = None,
    project: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The Lake project, if no catalog leads to it.")
    ] = None,
    expect: Annotated[
        str | None, typer.Option(metavar="SHA256", help="The published hash of the result or its manifest.")
    ] = None,
    key: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Public keys, one of which has to have signed it. May be repeated."
        ),
    ] = None,
    regrade: Annotated[
        bool, typer.Option("--regrade", help="Run its Lean again here, and name the items that differ.")
    ] = False,
    target: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For --regrade, the target that was graded.")
    ] = None,
    solution: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For --regrade, the solution that was graded.")
    ] = None,
    answer: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For --regrade, the file of true answers.")
    ] = None,
    request: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For --regrade, the body of a job that held its own texts."),
    ] = None,
    environment: EnvironmentName = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
) -> None:
    """Work out again all that can be derived in a result, export or frozen run, and list what cannot.

    It works offline, and reads what every earlier release wrote. It checks each file's hash, works out
    summaries, scores and intervals from the verdicts or marks, builds an export's or a frozen run's files
    again, and grades graph and judgment answers again. It exits with 1 if anything differs, and with 3 if
    --regrade could not decide an item. --json gives `checked`, `unchecked` and `problems`.

    --regrade runs Lean here, without the cache. An evaluation needs only its --environment; a catalog's check
    or run needs --catalog; a check of files needs --project; one solution needs --target, --solution and any
    --answer; and a job that held its own texts needs --request. A verdict that differs is an error, which
    names any change of driver, toolchain or dependencies. If either run met a limit, an error or a crash, the
    item is undecided.
    """
    from leanref.files.keys import read_public_keys
    from leanref.render.verification import show_findings
    from leanref.verify import checks

    if not regrade and (target or solution or answer or request or environment):
        raise InputError("--target, --solution, --answer, --request and --environment go with --regrade")
    digest = None if expect is None else _hash(expect)
    keys = [one for file in key or () for one in read_public_keys(file)]
    source = checks.open_source(catalog, project) if catalog else None
    found, regraded = checks.verify(path, source, expect=digest, keys=keys, will_regrade=regrade), None
    if regrade and not found.problems:
        from leanref.verify import regrading

        inputs = regrading.Inputs(catalog, project, target, solution, answer, request, environment)
        regraded = regrading.regrade(found, inputs, runner_for(machine.settings(), no_cache=True))
    is_undecided = bool(regraded and regraded.undecided)
    show_findings(found, regraded, not found.problems and not is_undecided, as_json)
    raise typer.Exit(1 if found.problems else 3 if is_undecided else 0)
