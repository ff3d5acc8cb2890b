"""`leanref audit`."""

from pathlib import Path
from typing import Annotated

import typer

from leanref.cli.app import command
from leanref.cli.flags import (
    LeanJobFlags,
    PermitAxiom,
    PolicyFlags,
    WaiversPath,
    read_waivers,
)


@command("audit", example=". --permit-axiom MyLibrary.assumed")
def audit(
    job: LeanJobFlags,
    project: Annotated[
        Path, typer.Argument(metavar="[PROJECT]", help="A Lake project, or a folder in one.")
    ] = Path(),
    only: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="Audit this file or folder. May be repeated.")
    ] = None,
    permit_axiom: PermitAxiom = None,
    waivers: WaiversPath = None,
) -> int:
    """List the declarations of a Lake project that rest on `sorry` or other axioms, and through what.

    It takes every .lean file outside hidden folders and folders with a lakefile of their own. Lake builds
    each module, and the terms of all its declarations are walked, private ones included. Each finding shows a
    shortest chain to the axiom. Waiving one declaration also accepts all that rests only on waived ones.
    `permitted_axioms` in a leanref.toml at the project's root replaces the three standard axioms.

    Audit reads built modules, so it does not see an `example` and does not replay anything through the
    kernel; `leanref check` does both. An `unsafe` declaration gets a note, and is not walked.
    """
    from leanref.workflows.lean_jobs import audit_work

    permitted = PolicyFlags(permit_axiom=permit_axiom).policy().permitted_axioms
    fields = job.fields(permitted_axioms=permitted, waivers=read_waivers(waivers))
    return job.deliver(audit_work(project, only or (), fields))
