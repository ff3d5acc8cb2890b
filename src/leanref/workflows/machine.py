"""Getting this machine ready: its Lean, its environments and its outside kernels."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from leanref.errors import InputError, Problem
from leanref.files.hashing import sha256
from leanref.lean.checker import Checker, Terms
from leanref.lean.kernels import registry
from leanref.lean.kernels.trial import require_discerning
from leanref.lean.project.dependencies import environment_name
from leanref.lean.project.environments import held_environments, load_environment
from leanref.lean.project.files import Project
from leanref.lean.project.installs import require_toolchain
from leanref.lean.project.named import held_names
from leanref.lean.project.rebuilds import choose_toolchain
from leanref.lean.project.snapshot import project_files
from leanref.resources import PINNED_TOOLCHAIN
from leanref.sandbox.choice import require_linux
from leanref.sandbox.programs import find_or_install
from leanref.settings import Settings
from leanref.workflows.inputs import require_project


def set_up(project: Path | None, toolchain: str | None, settings: Settings) -> str:
    """Installs what is missing, tries Lean once, and returns a line that says which Lean and sandbox ran."""
    require_linux()
    if project and not toolchain:
        root = require_project(project)
        lean = choose_toolchain(root, Project(project_files(root)), settings)
    else:
        lean = require_toolchain(toolchain or PINNED_TOOLCHAIN, settings, install=True)
    find_or_install("redis-server", "redis-server", settings)
    with Checker(settings.model_copy(update={"lean": lean.prefix})) as checker:
        ran = checker.prepare(lean.version)
    return f"Lean {lean.version} in {ran['backend']}, with the {ran['engine']} engine"


def add_kernel(name: str, program: Path, arguments: Sequence[str], nanoda: bool, settings: Settings) -> None:
    if not program.is_file():
        raise InputError(Problem("is not a file", str(program)))
    content = program.read_bytes()
    kernel = registry.Kernel(
        name=name,
        program=program.name,
        program_sha256=sha256(content),
        arguments=tuple(arguments),
        like_nanoda=nanoda or "nanoda" in program.name.lower(),
    )
    registry.store_program(kernel, content, settings)
    try:
        with Checker(settings) as checker:
            toolchain, terms = checker.machine.toolchain(), Terms(checker.limits())
            require_discerning(kernel, partial(checker.ask_kernel, toolchain, terms))
        registry.publish_kernel(kernel, settings)
    finally:
        registry.drop_unnamed_programs(settings)


def environment_rows(settings: Settings) -> Iterator[dict[str, Any]]:
    names = {
        name: (environment_name(named.project), named.project.toolchain)
        for name, named in held_names(settings).items()
    }
    unnamed = held_environments(settings) - {packages for packages, _ in names.values()}
    for name, (packages, toolchain) in [*names.items(), *((None, (one, None)) for one in sorted(unnamed))]:
        held = load_environment(packages, settings) if packages else None
        files = held.volume.folder.rglob("*") if held else ()
        yield {
            "name": name,
            "id": packages,
            "toolchain": toolchain,
            "libraries": held.libraries if held else [],
            "bytes": sum(file.lstat().st_size for file in files),
        }
