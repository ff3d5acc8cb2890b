"""Exporting a dataset's problems for Harbor, and building the images in which Lean tasks run."""

import importlib.metadata
import tempfile
from collections.abc import Mapping
from pathlib import Path

from packaging.requirements import Requirement

from leanref import resources
from leanref.common import some_of
from leanref.errors import InputError, Problem
from leanref.export import harbor_lean
from leanref.export.harbor import image_name
from leanref.export.harbor_problems import dataset_tasks
from leanref.files.hashing import pretty
from leanref.files.reading import read_file, read_json
from leanref.files.sealing import MANIFEST, seal
from leanref.files.tree import list_files, read_files
from leanref.files.writing import write_folder
from leanref.lean.machine import Machine
from leanref.lean.programs import build_program
from leanref.lean.project.dependencies import environment_name
from leanref.lean.project.environments import PACKAGES
from leanref.lean.project.files import TOOLCHAIN, Project
from leanref.lean.project.lake_versions import LAKEFILE_SCRATCH
from leanref.lean.project.named import Environments, Named
from leanref.lean.project.toolchain import WrongToolchain
from leanref.sandbox import programs
from leanref.sandbox.docker import build_from, run_and_commit
from leanref.settings import Settings, load_settings
from leanref.tracks.dataset.problems import Dataset
from leanref.workflows.evaluation.graders import LocalGrader
from leanref.workflows.evaluation.grading import check_statements
from leanref.workflows.running import Runner

# The name of the environment in the image, which has to match Harbor.Dockerfile.
_ENVIRONMENT = "tasks"


def export_dataset(
    name: str,
    dataset: Dataset,
    environment: str | None,
    output: Path,
    base: str,
    tag: str | None,
    runner: Runner,
) -> bytes:
    """Writes a dataset's problems as Harbor tasks, and returns the manifest.

    Statements that do not compile are left out, since a verifier could give no verdict on them.
    """
    for image in filter(None, (base, tag)):
        image_name(image)
    pins = Environments.on_this_machine(runner.settings).pins_for(Project({}), environment)
    for note in dataset.notes:
        runner.say(f"note: {note}")
    with (
        LocalGrader({"environment": environment}, runner.options, runner.settings) as grader,
        runner.progress("statements") as bar,
    ):
        statements = check_statements(dataset.problems, grader, bar.update)
    left_out = {*statements.invalid, *statements.too_slow}
    problems = [one for place, one in enumerate(dataset.problems) if place not in left_out]
    tasks = dataset_tasks(name, problems, {TOOLCHAIN: resources.PINNED_TOOLCHAIN, **pins})
    names = [dataset.problems[place].name for place in sorted(left_out)]
    files = seal(
        harbor_lean.lean_files(tasks, base, tag), {"name": name, "tasks": len(problems), "left_out": names}
    )
    write_folder(output, files)
    if names:
        runner.say(
            f"warning: left out, since their statements do not compile within the limits: {some_of(names)}"
        )
    return files[MANIFEST]


def _requirements() -> bytes:
    """leanref's own dependencies, at the versions that it runs on here."""
    needed = (Requirement(line) for line in importlib.metadata.requires("leanref") or ())
    lines = (
        f"{one.name}[{','.join(sorted(one.extras))}]=={importlib.metadata.version(one.name)}\n"
        for one in needed
        if not one.marker
    )
    return "".join(lines).encode()


def _below(folder: Path) -> dict[str, bytes]:
    return read_files(folder, list_files(folder)) if folder.is_dir() else {}


def _build_for_agents(folder: Path, recipe: harbor_lean.Recipe, settings: Settings) -> None:
    """Builds the agents' image from this machine's Lean, dependencies and leanref, so it grades alike."""
    own = _below(folder / harbor_lean.PROJECT)
    workspace = Machine(settings).open(project := Project({**Project.of_texts(recipe.pins).files, **own}))
    files = {
        "requirements.txt": _requirements(),
        "collect.py": read_file(folder / harbor_lean.COLLECTOR),
        **{f"app/{path}": data for path, data in (own | workspace.lake.offline_files()).items()},
        # The Dockerfile copies this folder whether or not there are dependencies.
        "packages/.keep": b"",
    }
    context = {
        "Dockerfile": resources.HARBOR_DOCKERFILE,
        "lean": workspace.toolchain.prefix,
        **{f"leanref/{name}": path for name, path in resources.INSTALLED.items()},
    }
    # This named environment is for a dataset's targets. A catalog pins its own dependencies.
    named = Named(name=_ENVIRONMENT, pins=recipe.pins, libraries=[], prepared_at=0)
    files[f"environments/names/{_ENVIRONMENT}.json"] = pretty(named.model_dump())
    content = "none"
    if environment := workspace.environment:
        content, context["packages"] = environment.record.content_sha256, environment.volume.folder
        files[f"environments/{environment_name(project)}.json"] = pretty(environment.record.model_dump())
    arguments = {"BASE": image_name(recipe.base), "PACKAGES": PACKAGES, "CONTENT": content}
    arguments |= {"TOOLCHAIN": project.toolchain, "LAKEFILE_SCRATCH": LAKEFILE_SCRATCH}
    programs.notice(f"building {recipe.tag} from {recipe.base}; this takes some minutes")
    _build(recipe.tag, files, context, arguments)
    # The engine's self-test needs a sandbox. Once it has passed here, no verifier repeats it.
    run_and_commit(recipe.tag, list(harbor_lean.READY), **harbor_lean.PRIVILEGES)


def _build_for_verifiers(folder: Path, recipe: harbor_lean.Recipe) -> None:
    steps = f"FROM {recipe.tag}\nCOPY tasks {harbor_lean.TESTS}\n"
    steps += "COPY test.sh /tests/\nRUN chmod +x /tests/test.sh\n"
    files = {"Dockerfile": steps.encode(), "test.sh": harbor_lean.TEST}
    for tests in map(_below, folder.glob("*/tests")):
        name = harbor_lean.digest(tests)
        files |= {f"tasks/{name}/{path}": data for path, data in tests.items()}
    _build(recipe.verifier_tag, files, {}, {})


def _build(tag: str, files: Mapping[str, bytes], more: Mapping[str, Path], arguments: dict[str, str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        write_folder(written := Path(scratch, "context"), files)
        build_from({**{path.name: path for path in written.iterdir()}, **more}, image_name(tag), arguments)


def build_images(export: Path, settings: Settings) -> list[str]:
    """Builds an export's two images, and returns their names: first the agents', then the verifiers'."""
    folder = export if (export / harbor_lean.RECIPE).is_file() else export / harbor_lean.FOLDER
    if not (file := folder / harbor_lean.RECIPE).is_file():
        cause = "has no Lean tasks for Harbor; `leanref export --harbor` writes them"
        raise InputError(Problem(cause, str(export)))
    recipe = read_json(read_file(file), str(file)).parse(harbor_lean.Recipe)
    _build_for_agents(folder, recipe, settings)
    _build_for_verifiers(folder, recipe)
    return [recipe.tag, recipe.verifier_tag]


def prepare_inside(toolchain: str) -> None:
    """Installs the sandbox and builds the driver. It runs inside the image while that is being built.

    A verifier has no network, and should not have to compile anything.
    """
    settings = load_settings()
    lean = Machine(settings).toolchain(toolchain)
    programs.install("bubblewrap", settings)
    build_program("runner", lean, settings)
    try:
        build_program("fork", lean, settings)
    except WrongToolchain:  # The plain engine serves every version.
        build_program("judge", lean, settings)
