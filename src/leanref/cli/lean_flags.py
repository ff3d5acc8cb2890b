"""The flags that the commands which run Lean share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from leanref.patterns import ENVIRONMENT_NAME, KERNEL_NAME

if TYPE_CHECKING:
    from leanref.lean.policy import Policy


def valid_name(name: str | None) -> str | None:
    if name is not None and not re.fullmatch(ENVIRONMENT_NAME, name):
        raise typer.BadParameter("a name has up to 63 letters, digits and ._- and starts with none of ._-")
    return name


def valid_kernel(name: str) -> str:
    if not re.fullmatch(KERNEL_NAME, name):
        raise typer.BadParameter("a kernel's name has up to 63 small letters, digits, _ and -")
    return name


def _valid_kernels(names: list[str] | None) -> list[str]:
    return list(map(valid_kernel, names or ()))


Kernels = Annotated[
    list[str] | None,
    typer.Option(
        "--kernel",
        metavar="NAME",
        callback=_valid_kernels,
        help="An outside kernel that has to agree. May be repeated.",
    ),
]
KeepProofs = Annotated[
    bool,
    typer.Option("--keep-proofs", help="Keep each passing proof in the result, in lean4export's format."),
]
NoCache = Annotated[bool, typer.Option("--no-cache", help="Recompute every verdict.")]
Timeout = Annotated[
    float | None,
    typer.Option("--timeout", min=0.001, max=86_400, metavar="S", help="CPU seconds for each item."),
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
EnvironmentName = Annotated[
    str | None,
    typer.Option(
        "--environment",
        metavar="NAME",
        callback=valid_name,
        help="One made by `leanref env --name`, such as Mathlib.",
    ),
]
Official = Annotated[
    bool | None, typer.Option("--official", help="Use the official build of Lean, installed through elan.")
]
Engine = Annotated[
    Literal["auto", "fork", "plain"] | None,
    typer.Option("--engine", help="Default: the fast one, fork, where it works on the toolchain."),
]
AllowImport = Annotated[
    list[str] | None,
    typer.Option("--allow-import", metavar="MODULE", help="Besides what the target loads. May be repeated."),
]
PermitAxiom = Annotated[
    list[str] | None,
    typer.Option("--permit-axiom", metavar="NAME", help="Besides the usual ones. May be repeated."),
]
AllowNative = Annotated[
    bool,
    typer.Option("--allow-native", help="Admit `native_decide` and `bv_decide`, trusting Lean's compiler."),
]
AllowDisproof = Annotated[
    bool, typer.Option("--allow-disproof", help="Accept a proof of the negated statement.")
]
ComputableAnswers = Annotated[
    bool, typer.Option("--computable-answers", help="Answers have to be computable, as code has to.")
]
Rulings = Annotated[
    list[Path] | None,
    typer.Option(
        "--rulings", metavar="FILE", help="A person's rulings on unconfirmed answers. May be repeated."
    ),
]


def policy_of(
    imports: list[str] | None,
    axioms: list[str] | None,
    native: bool,
    disproof: bool,
    computable: bool,
    rulings: list[Path] | None = None,
) -> "Policy":
    from pydantic import ValidationError

    from leanref.lean.policy import Policy
    from leanref.tracks.dataset.rulings import read_rulings

    flags = {"allow_native": native, "allow_disproof": disproof, "computable_answers": computable}
    chosen = {"allowed_imports": imports, "permitted_axioms": axioms, **flags, **read_rulings(rulings or ())}
    try:
        return Policy.model_validate({name: value for name, value in chosen.items() if value})
    except ValidationError as error:
        found = error.errors()[0]
        flag = "--allow-import" if found["loc"][0] == "allowed_imports" else "--permit-axiom"
        raise typer.BadParameter(found["msg"].removeprefix("Value error, "), param_hint=flag) from None
