"""The flags that several commands share. A dataclass is a group of them, which a command takes whole."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from leanref.errors import InputError, Problem
from leanref.patterns import ENVIRONMENT_NAME, KERNEL_NAME
from leanref.render.columns import print_json
from leanref.render.progress import ProgressBar
from leanref.render.terminal import print_lines, say

if TYPE_CHECKING:
    from leanref.client import Client
    from leanref.jobs.kind import Result
    from leanref.lean.policy import Policy
    from leanref.lint.waivers import WaiverFile
    from leanref.settings import Settings
    from leanref.workflows.running import Runner, Work


def valid_name(name: str | None) -> str | None:
    if name is not None and not re.fullmatch(ENVIRONMENT_NAME, name):
        raise typer.BadParameter("a name has up to 63 letters, digits and ._- and starts with none of ._-")
    return name


def valid_kernel(name: str) -> str:
    if not re.fullmatch(KERNEL_NAME, name):
        raise typer.BadParameter("a kernel's name has up to 63 small letters, digits, _ and -")
    return name


def new_folder(output: Path | None) -> Path | None:
    """Refuses, before any work is done, an `--output` that could not be written afterwards."""
    if output:
        from leanref.files.writing import require_new_folder

        require_new_folder(output)
    return output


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
Parallel = Annotated[
    int | None, typer.Option("-j", "--parallel", min=1, metavar="N", help="Cores to use. Default: all.")
]
Sandbox = Annotated[
    Literal["auto", "docker", "bubblewrap"] | None,
    typer.Option("--sandbox", help="Where Lean runs. Default: Docker if it answers, else bubblewrap."),
]
ProjectFolder = Annotated[
    Path | None,
    typer.Option("--project", metavar="DIR", help="The Lake project, if it is not the nearest one."),
]
Output = Annotated[
    Path | None,
    typer.Option("--output", metavar="DIR", callback=new_folder, help="A new folder for the result's files."),
]
EnvironmentName = Annotated[
    str | None,
    typer.Option(
        "--environment",
        metavar="NAME",
        callback=valid_name,
        help="An environment that `leanref env --name` made, such as Mathlib.",
    ),
]
Official = Annotated[
    bool | None, typer.Option("--official", help="Use the official build of Lean, installed through elan.")
]
Engine = Annotated[
    Literal["auto", "fork", "plain"] | None,
    typer.Option("--engine", help="How texts are compiled. Default: the fast engine, fork, where it works."),
]
PermitAxiom = Annotated[
    list[str] | None,
    typer.Option(
        "--permit-axiom",
        metavar="NAME",
        help="Permit this axiom too, besides the catalog's or the standard three. May be repeated.",
    ),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result alone, as JSON.")]
Server = Annotated[
    str | None, typer.Option("--server", metavar="URL", help="The service to use. Default: LEANREF_SERVER.")
]
NoWait = Annotated[bool, typer.Option("--no-wait", help="Submit to the service, print the id and stop.")]
Labels = Annotated[
    list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="A job's label. May be repeated.")
]
NewFolder = Annotated[Path, typer.Option(metavar="DIR", callback=new_folder, help="A new folder to write.")]
Harbor = Annotated[bool, typer.Option("--harbor", help="Also write the tasks that Harbor can run.")]
HarborImage = Annotated[
    str | None,
    typer.Option(
        metavar="IMAGE",
        help="The base of the Harbor tasks' images. It needs bash, useradd, and Python 3.11 or later "
        "with venv. Default: python:3.12-slim. Implies --harbor.",
    ),
]
CatalogPath = Annotated[Path, typer.Option(metavar="DIR", help="A source catalog, or an export.")]
MetadataPath = Annotated[Path, typer.Option(metavar="FILE", help="The run's metadata, as JSON.")]
SubmissionsPath = Annotated[Path, typer.Option(metavar="FILE", help="The responses, as JSON Lines.")]
WaiversPath = Annotated[
    Path | None,
    typer.Option(
        "--waivers",
        metavar="FILE",
        help="The findings to accept. Default: waivers.toml in the catalog or the project.",
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Count, and remove nothing.")]


def read_waivers(path: Path | None) -> "WaiverFile | None":
    from leanref.files.reading import decode, read_file
    from leanref.lint.waivers import WaiverFile

    return WaiverFile(name=path.name, text=decode(read_file(path), str(path))) if path else None


def read_labels(flags: Sequence[str] | None) -> dict[str, str]:
    from pydantic import ValidationError

    from leanref.wire import Options

    labels: dict[str, str] = {}
    for flag in flags or ():
        key, equals, value = flag.partition("=")
        cure = "write KEY=VALUE, with a key of letters, digits and _./- and a value of at most 256 characters"
        try:
            labels = Options(labels={**labels, key: value}).labels
        except ValidationError:
            equals = ""
        if not equals:
            raise InputError(Problem(f"--label {flag!r}: {cure}; a job has at most 32 labels"))
    return labels


def runner_for(settings: "Settings", **options: Any) -> "Runner":
    """A runner that reports to this terminal. `options` apply to every job that it runs."""
    from leanref.wire import Options
    from leanref.workflows.running import Runner

    return Runner(settings, Options(**options), say, ProgressBar)


def client_for(server: str | None) -> "Client":
    from leanref.settings import load_settings
    from leanref.workflows.running import connect

    return connect(load_settings(server=server or None))


@dataclass(frozen=True)
class PolicyFlags:
    """What a solution may use."""

    allow_import: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-import",
            metavar="MODULE",
            help="Let a solution import this module, which you trust, and its imports. May be repeated.",
        ),
    ] = None
    permit_axiom: PermitAxiom = None
    allow_native: Annotated[
        bool,
        typer.Option(
            "--allow-native", help="Admit `native_decide` and `bv_decide`, trusting Lean's compiler."
        ),
    ] = False
    allow_disproof: Annotated[
        bool, typer.Option("--allow-disproof", help="Accept a proof of the negated statement.")
    ] = False
    computable_answers: Annotated[
        bool, typer.Option("--computable-answers", help="Answers have to be computable, as code has to.")
    ] = False
    rulings: Annotated[
        list[Path] | None,
        typer.Option(
            "--rulings", metavar="FILE", help="A person's rulings on unconfirmed answers. May be repeated."
        ),
    ] = None

    def policy(self) -> "Policy":
        from pydantic import ValidationError

        from leanref.lean.policy import Policy
        from leanref.tracks.dataset.rulings import read_rulings

        chosen = {
            "allowed_imports": self.allow_import,
            "permitted_axioms": self.permit_axiom,
            "allow_native": self.allow_native,
            "allow_disproof": self.allow_disproof,
            "computable_answers": self.computable_answers,
            **read_rulings(self.rulings or ()),
        }
        try:
            return Policy.model_validate({name: value for name, value in chosen.items() if value})
        except ValidationError as error:
            found = error.errors()[0]
            flag = "--allow-import" if found["loc"][0] == "allowed_imports" else "--permit-axiom"
            raise typer.BadParameter(found["msg"].removeprefix("Value error, "), param_hint=flag) from None


@dataclass(frozen=True)
class MachineFlags:
    """How this machine runs Lean."""

    parallel: Parallel = None
    sandbox: Sandbox = None

    def settings(self, **more: Any) -> "Settings":
        from leanref.settings import load_settings

        return load_settings(parallel=self.parallel, sandbox=self.sandbox, **more)


@dataclass(frozen=True)
class LeanFlags(MachineFlags):
    """How a job's Lean is checked."""

    environment: EnvironmentName = None
    engine: Engine = None
    no_cache: NoCache = False
    timeout: Annotated[
        float | None,
        typer.Option(
            "--timeout",
            min=0.001,
            max=86_400,
            metavar="S",
            help="CPU seconds for each item. Default: 600 for trusted Lean, and 180 for untrusted.",
        ),
    ] = None
    memory_mb: Annotated[
        int | None,
        typer.Option(
            "--memory", min=256, max=4 * 2**20, metavar="MB", help="MiB for each item. Default: 4096."
        ),
    ] = None

    def fields(self, **more: Any) -> dict[str, Any]:
        """The fields of the job's request that these flags or `more` give a value."""
        own = {name: getattr(self, name) for name in ("environment", "engine", "timeout", "memory_mb")}
        return {name: value for name, value in (own | more).items() if value}


@dataclass(frozen=True)
class QueueFlags:
    """Where jobs are sent, and how they are queued there."""

    server: Server = None
    priority: Annotated[
        int | None,
        typer.Option(
            "--priority", min=-100, max=100, metavar="N", help="A job with a higher priority runs first."
        ),
    ] = None
    labels: Labels = None

    def runner(self, lean: LeanFlags | None = None) -> "Runner":
        lean = lean or LeanFlags()
        options = {"priority": self.priority, "labels": read_labels(self.labels), "no_cache": lean.no_cache}
        return runner_for(lean.settings(server=self.server or None), **options)


@dataclass(frozen=True)
class JobFlags(QueueFlags):
    """The flags of a command that runs one job and prints its result."""

    no_wait: NoWait = False
    as_json: JsonFlag = False

    def run(self, work: "Work", output: Path | None, lean: LeanFlags | None = None) -> "Result":
        """Runs the job and gives its result. With none to show, as under --no-wait, the command ends."""
        from leanref.workflows.running import Withheld, connect

        runner = self.runner(lean)
        if self.no_wait:
            if output:
                raise InputError(
                    "--no-wait leaves nothing to write to --output; fetch it with `leanref jobs download`"
                )
            with connect(runner.settings) as client:
                print(runner.submit(client, work).id)
            raise typer.Exit
        try:
            return runner.run(work)
        except Withheld as withheld:
            say(str(withheld))
            print_json(withheld.summary)
            raise typer.Exit from None

    def show(self, result: "Result", lines: Iterable[str]) -> None:
        from leanref.jobs.view import view

        print_json(view(result)) if self.as_json else print_lines(*lines)


@dataclass(frozen=True)
class LeanJobFlags(JobFlags, LeanFlags):
    """The flags of a command that runs one Lean job and reports its verdicts."""

    junit: Annotated[
        Path | None,
        typer.Option(
            "--junit",
            metavar="FILE",
            help="Also write JUnit XML, with a case for each item. `failed` and `limit` are failures "
            "whose type is the reason, and `error` is an error.",
        ),
    ] = None
    output: Output = None

    def deliver(self, work: "Work", more: Callable[["Result"], dict[str, Any]] = lambda _: {}) -> int:
        """Runs the job, prints and writes its result, and gives the exit code. `more` is shown with it."""
        from leanref.render.delivery import deliver

        result = self.run(work, self.output, self)
        return deliver(result, self.as_json, self.output, self.junit, work.root, more(result))
