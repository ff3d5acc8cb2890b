"""`leanref catalog`: writing a catalog, and following its reviews."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from leanref.cli.app import command, group
from leanref.cli.dataset_flags import DatasetFlags
from leanref.cli.flags import (
    LeanJobFlags,
    MachineFlags,
    ProjectFolder,
    WaiversPath,
    read_waivers,
    runner_for,
)
from leanref.errors import InputError
from leanref.files.hashing import pretty
from leanref.render.columns import print_json
from leanref.render.terminal import inert, print_lines, say

group("catalog", "Write a catalog, and follow its reviews.", example="add MyLibrary.my_theorem")

DEFAULT_FOLDER = Path("catalog")
CatalogFolder = Annotated[
    Path | None,
    typer.Option("--catalog", help="The catalog's folder. By default this one, or else ./catalog."),
]


def catalog_folder(given: Path | None) -> Path:
    from leanref.catalog.snapshot import is_catalog

    return given or (Path() if is_catalog(Path()) else DEFAULT_FOLDER)


@command("catalog init", example="bench --name MyBench")
def init(
    folder: Annotated[Path, typer.Argument(help="The new catalog's folder.")] = DEFAULT_FOLDER,
    name: Annotated[str | None, typer.Option(help="The catalog's name. By default the project's.")] = None,
    sample: Annotated[
        bool, typer.Option("--sample", help="Write the sample catalog, with its own Lake project.")
    ] = False,
    lean_only: Annotated[
        bool, typer.Option("--lean-only", help="Its cores have the Lean track alone, and no prose fields.")
    ] = False,
) -> None:
    """Start a catalog in an existing Lake project."""
    from leanref.catalog.authoring import start_catalog, write_sample

    quoted = shlex.quote(str(folder))
    if sample:
        if name:
            raise typer.BadParameter("the sample keeps its own name", param_hint="--name")
        if lean_only:
            raise typer.BadParameter("the sample has prose", param_hint="--lean-only")
        write_sample(folder)
        say(f"Wrote the sample catalog. Next: leanref check {quoted}")
        return
    if warning := start_catalog(folder, name, lean_only=lean_only):
        say(f"warning: {warning}")
    say(f"Started a catalog. Next: leanref catalog add DECLARATION --catalog {quoted}")


@command("catalog add", example="FiniteMath.sumTo_comm")
def add(
    machine: MachineFlags,
    declarations: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[DECLARATION|FILE]...",
            help="A theorem's full name, or a .lean file for all its theorems.",
        ),
    ] = None,
    catalog: CatalogFolder = None,
    namespace: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="All theorems of a namespace. Repeatable.")
    ] = None,
    generated: Annotated[
        bool,
        typer.Option(
            "--generated", help="Also take the theorems that attributes such as to_additive generate."
        ),
    ] = False,
    core_id: Annotated[
        str | None,
        typer.Option("--id", help="The new core's id; with --refresh, the core to follow the theorem."),
    ] = None,
    file: Annotated[
        Path | None, typer.Option(help="The theorem's source file, if its name does not decide that.")
    ] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Draft the Lean text of an existing core again; keep its prose.")
    ] = False,
    everything: Annotated[bool, typer.Option("--all", help="With --refresh: every core that fails.")] = False,
    no_check: Annotated[bool, typer.Option("--no-check", help="Run no Lean: draft by names alone.")] = False,
) -> None:
    """Draft cores from theorems of the project, and print their ids.

    Lean says what each theorem uses. The draft is checked, and given more of its file as context until it
    passes; one that still fails is written with a warning. Where the file does not build, the context is
    chosen by names alone. Prose fields are left empty for you to write, and cores.json is rewritten with an
    indent of two.

    To follow a theorem that was renamed or moved, give its new name with --refresh and --id.
    """
    from leanref.catalog.authoring import add_cores, refresh_failing
    from leanref.workflows.drafting import LocalLean

    if everything and (not refresh or no_check or declarations or namespace or core_id or file):
        raise InputError(
            "--all goes with --refresh alone: it checks every core, and drafts again those that fail"
        )
    if not (everything or declarations or namespace):
        raise InputError("name a theorem or a .lean file, or give --namespace, or --refresh --all")
    if generated and no_check:
        raise InputError("--generated needs Lean, so it cannot go with --no-check")
    folder = catalog_folder(catalog)
    lean = LocalLean(folder, runner_for(machine.settings()))

    def warn(message: str) -> None:
        say(f"warning: {message}")

    if everything:
        cores = refresh_failing(folder, lean, warn)
    else:
        cores = add_cores(
            folder,
            declarations or [],
            namespaces=namespace or [],
            generated=generated,
            core_id=core_id,
            file=file,
            refresh=refresh,
            lean=None if no_check else lean,
            warn=warn,
        )
    for core in cores:
        print(core["id"])
    if not cores:
        say(f"{folder / 'cores.json'} is unchanged.")
        return
    only = f" --only {cores[0]['id']}" if len(cores) == 1 else ""
    say(f"Wrote {folder / 'cores.json'}. Next: leanref check {shlex.quote(str(folder))}{only}")


@command("catalog show", example="fm-009 --reference")
def show(
    core_id: Annotated[str, typer.Argument(metavar="ID", help="The core's id.")],
    catalog: CatalogFolder = None,
    reference: Annotated[
        bool, typer.Option("--reference", help="Print the exact text that is compiled, proof included.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole core, as it is hashed.")] = False,
) -> None:
    """Print a core's Lean task, or its question if it has no Lean track."""
    from leanref.catalog.sources import did_you_mean
    from leanref.workflows.inputs import open_catalog

    cores = open_catalog(catalog_folder(catalog)).cores
    if core_id not in cores:
        raise InputError(f"the catalog has no core {core_id}{did_you_mean(core_id, cores)}")
    core = cores[core_id]
    if core.failure:
        say(f"error: {core.failure}")
        raise typer.Exit(1)
    if reference and not core.lean_enabled:
        raise InputError(f"core {core_id} has no Lean track, so nothing is compiled for it")
    if as_json:
        text = pretty(core.row).decode()
    elif core.lean_enabled:
        text = core.row["lean_reference" if reference else "lean_task"]
    else:
        text = core.row.get("question", "") + "\n"
    # A file or a pipe gets the very bytes that are hashed.
    sys.stdout.buffer.write((inert(text) if sys.stdout.isatty() else text).encode())


@command("catalog lint", example="minif2f.jsonl --environment mathlib")
def lint(
    dataset: DatasetFlags,
    job: LeanJobFlags,
    problems: Annotated[
        Path | None,
        typer.Argument(
            metavar="[PROBLEMS]", help="A dataset, as `leanref eval` takes it. Default: the catalog."
        ),
    ] = None,
    catalog: CatalogFolder = None,
    project: ProjectFolder = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Lint this task. May be repeated.")
    ] = None,
    waivers: WaiversPath = None,
) -> int:
    """Find tasks that are false, mis-stated, repeated or already proved, or that give a proof away.

    A dataset is read as `leanref eval` reads it. Known answers are put into their statements, and each
    problem's last declaration is linted. With --only or --split, duplicates are looked for only among the
    chosen tasks.

    Exits with 1 for a finding that is not waived, a stale waiver, a rule that met a limit, or a module that
    does not build.
    """
    from leanref.catalog.snapshot import is_catalog
    from leanref.workflows.lean_jobs import lint_catalog_work, lint_dataset_work

    if problems and catalog:
        raise InputError("name either a dataset or a --catalog")
    if problems and problems.name == "cores.json":
        problems = problems.parent
    fields = job.fields(only=only, waivers=read_waivers(waivers))
    if problems and not is_catalog(problems):
        if project:
            raise InputError("--project is for a catalog; give a dataset its libraries with --environment")
        return job.deliver(
            lint_dataset_work(problems, dataset.layout(give_answers=True), job.settings(), fields)
        )
    if any(vars(dataset).values()):
        raise InputError("--split, --header and the columns are for a dataset, and not for a catalog")
    return job.deliver(lint_catalog_work(problems or catalog_folder(catalog), project, fields))


@command("catalog graph", example="--catalog catalog")
def graph(
    catalog: CatalogFolder = None,
    check: Annotated[
        bool,
        typer.Option("--check", help="Write nothing, and exit with 1 if a snapshot differs from Lean's."),
    ] = False,
) -> int:
    """Compile the theorems of the compiled graph tasks, and store which of them each proof uses.

    Commit the snapshots that this writes. One goes stale when its core, its nodes, a source file that it
    reaches, a Lake file or the toolchain changes. Its tasks can then be neither reviewed nor graded from the
    source catalog, and `leanref export` compiles it again. A current snapshot is used without compiling, so
    run --check in CI.
    """
    from leanref.settings import load_settings
    from leanref.workflows.compiled import refresh_snapshots

    outcomes = list(refresh_snapshots(catalog_folder(catalog), runner_for(load_settings()), write=not check))
    print_lines(*(line for line, _ in outcomes))
    return 0 if all(is_current for _, is_current in outcomes) else 1


@command("catalog wording", example=". --catalog benchmarks/samplingoptimisationgeometrybench")
def wording(
    source: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="An export of the benchmark, or a checkout of its repository."),
    ],
    catalog: CatalogFolder = None,
) -> None:
    """Take the fixed strings of SamplingOptimisationGeometryBench from its own files.

    That benchmark's bindings cover sentences of its own, which leanref does not ship. This writes them to
    wording.json, so that its catalog gets the bindings that it published and its reviews count. The
    benchmark's tools are parsed, and never run.
    """
    from leanref.catalog.admission import core_statuses
    from leanref.catalog.schema import CONFIG
    from leanref.workflows.exporting import WORDING, adopt_wording
    from leanref.workflows.inputs import open_catalog

    folder = catalog_folder(catalog)
    keys = adopt_wording(folder, source)
    print_lines(f"Wrote {folder / WORDING}, and named it in {CONFIG}. It has: {', '.join(keys)}")
    states = core_statuses(open_catalog(folder)).values()
    say(f"{sum(status.admitted for status in states)} of {len(states)} cores are admitted now")


@command("catalog status", example="--catalog catalog --require-admitted")
def status(
    catalog: CatalogFolder = None,
    require_admitted: Annotated[
        bool, typer.Option("--require-admitted", help="Exit with 1 unless every item is admitted.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the states as JSON.")] = False,
) -> int:
    """Show each core's and graph task's review state, and what changed for a stale one.

    An item is admitted if it is `accepted` or `accepted-after-repair`. The other states are `pending`, when
    no review counts; `repair-required` and `reject`; and `stale`, when every review is of other content.

    A review by release 0.1.0 did not record dependencies that are folders. It stays current, with a warning
    that an edit there will not stale it.
    """
    from leanref.render.listings import print_review_states
    from leanref.workflows.reviewing import review_states

    items = review_states(catalog_folder(catalog))
    if require_admitted and not items:
        raise InputError("the selection is empty: the catalog has nothing to admit")
    admitted = sum(item["admitted"] for item in items)
    if as_json:
        print_json({"admitted": admitted, "total": len(items), "items": items})
    else:
        print_review_states(items)
        say(f"{admitted} of {len(items)} items are admitted")
    return 1 if require_admitted and admitted < len(items) else 0


@command("catalog review", example='fm-001 --verdict accept --reviewer "$USER" --reviewer-kind human')
def review(
    verdict: Annotated[
        Literal["accept", "repair-required", "reject"], typer.Option(help="What the reviewer decided.")
    ],
    reviewer: Annotated[str, typer.Option(metavar="NAME", help="Who gives the verdict. Not the author.")],
    reviewer_kind: Annotated[
        Literal["human", "model"], typer.Option(help="Whether the reviewer is a person or a model.")
    ],
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="The cores or graph tasks that were read.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every item that is pending or stale.")] = False,
    catalog: CatalogFolder = None,
    note: Annotated[str, typer.Option(help="What was checked. It is never exported.")] = "",
    repair: Annotated[list[str] | None, typer.Option(help="Something to mend. Repeatable.")] = None,
) -> None:
    """Record a verdict, bound to the item as it is now.

    It writes `reviews/ID/N.json`, and never rewrites a review. It refuses a draft, and a reviewer who is the
    item's `author`, or the catalog's if the item names none. Names are recorded, not authenticated.
    """
    from leanref.workflows.reviewing import record_reviews

    if everything == bool(ids):
        raise InputError("name the items that were read, or else give --all")
    for path in record_reviews(
        catalog_folder(catalog), ids, verdict, reviewer, reviewer_kind, note, repair or [], say
    ):
        print_lines(f"Recorded {verdict} in {path}")


@command("catalog carry", example="--catalog catalog")
def carry(
    machine: MachineFlags,
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID]...", help="By default every core whose review is stale."),
    ] = None,
    catalog: CatalogFolder = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="GIT-REF", help="Where the reviews were current. By default, where they were committed."
        ),
    ] = None,
) -> int:
    """Carry stale reviews over, where a task's text and meaning are unchanged and it still passes.

    Each gets a new record that names the old one and what changed. If an import or a folder dependency
    changed, the task's meaning is compared with that at the git commit that has the review. Nothing is
    carried over a change of lean-toolchain or lake-manifest.json, nor for a prose-only core. Exits with 1 if
    some core needs a new review.
    """
    from leanref.workflows.reviewing import carry_reviews

    outcomes, met_a_fault = carry_reviews(catalog_folder(catalog), ids, since, runner_for(machine.settings()))
    for id, outcome in outcomes.items():
        print_lines(
            f"{id} {'carried over in' if isinstance(outcome, Path) else 'needs a new review:'} {outcome}"
        )
    carried = sum(isinstance(outcome, Path) for outcome in outcomes.values())
    say(f"Carried over {carried} of {len(outcomes)} stale reviews of cores")
    return 0 if carried == len(outcomes) else 3 if met_a_fault else 1
