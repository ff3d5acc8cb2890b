"""The checks of `leanref doctor`: whether this machine has Lean, a sandbox and all else that it needs."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from leanref.errors import Fault
from leanref.lean.checker import Checker
from leanref.lean.programs import program_folder
from leanref.lean.project.advisories import advisories
from leanref.lean.project.dependencies import environment_name
from leanref.lean.project.environments import held_environments
from leanref.lean.project.files import Project, find_project
from leanref.lean.project.installs import require_toolchain
from leanref.lean.project.snapshot import project_files
from leanref.lean.project.toolchain import Toolchain
from leanref.resources import PINNED_TOOLCHAIN
from leanref.sandbox import programs
from leanref.sandbox.bubblewrap import find_bubblewrap, namespace_problem
from leanref.sandbox.choice import require_linux
from leanref.settings import Settings

_SETUP = "run `leanref setup`"


class MachineCheck(NamedTuple):
    state: Literal["ok", "note", "MISSING"]
    part: str
    text: str


def _docker_problem(settings: Settings, lean: Toolchain | None) -> str | None:
    from leanref.sandbox.docker import Docker, connect
    from leanref.sandbox.docker_files import image_tag

    try:
        Docker(settings)
    except Fault as fault:
        return f"{fault}; start one, or join the docker group"
    return (
        None if lean and connect().images(image_tag(lean.root, settings)) else f"no sandbox image; {_SETUP}"
    )


def _sandboxes(settings: Settings, lean: Toolchain | None) -> Iterator[MachineCheck]:
    program = find_bubblewrap(settings)
    problems = {
        "docker": _docker_problem(settings, lean),
        "bubblewrap": namespace_problem(program)
        if program
        else "not installed; run `leanref setup --sandbox bubblewrap`",
    }
    usable = any(not problem and settings.sandbox in ("auto", name) for name, problem in problems.items())
    for name, problem in problems.items():
        needed = not usable and settings.sandbox in ("auto", name)
        yield MachineCheck(
            "MISSING" if needed else "note" if problem else "ok", name, problem or "can make sandboxes"
        )


def _celery() -> MachineCheck:
    """Celery imports its transport only once it connects, so a worker starts even if that cannot work."""
    command = [sys.executable, "-c", "import leanref_workers.worker, kombu.transport.redis"]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        return MachineCheck("MISSING", "celery", f"{cause}; install leanref again, with its dependencies")
    return MachineCheck("ok", "celery", "its Redis transport loads")


def _parts(path: Path, settings: Settings) -> Iterator[MachineCheck]:
    root = find_project(path)
    project = Project(project_files(root) if root else {})
    lean = None
    try:
        lean = require_toolchain(project.toolchain, settings, install=False)
        yield MachineCheck("ok", "lean", f"{lean.version}{', official,' * lean.is_official} in {lean.prefix}")
    except Fault as fault:
        yield MachineCheck("MISSING", "lean", str(fault))
    for advisory in advisories(lean.version if lean else project.toolchain):
        yield MachineCheck("note", "lean", f"{advisory['fixed_in']} fixes {advisory['summary']}")
    setup = (
        _SETUP
        if project.toolchain == PINNED_TOOLCHAIN
        else f"run `leanref setup --toolchain {project.toolchain}`"
    )
    built = lean and any(
        programs.is_complete(program_folder(name, lean, settings)) for name in ("fork", "judge")
    )
    yield (
        MachineCheck("ok", "driver", "built")
        if built
        else MachineCheck("MISSING", "driver", f"not built; {setup}")
    )
    sandboxes = list(_sandboxes(settings, lean))
    yield from sandboxes
    ready = [
        finding.part
        for finding in sandboxes
        if finding.state == "ok" and settings.sandbox in ("auto", finding.part)
    ]
    if built and ready:
        with Checker(settings.model_copy(update={"sandbox": ready[0]})) as checker:
            try:
                ran = checker.prepare(project.toolchain)
                yield MachineCheck(
                    "ok", "trial", f"Lean ran in {ran['backend']}, with the {ran['engine']} engine"
                )
            except Fault as fault:
                yield MachineCheck("MISSING", "trial", str(fault))
    if redis := programs.find("redis-server", "redis-server", settings):
        yield MachineCheck("ok", "redis", str(redis))
    else:
        yield MachineCheck("MISSING", "redis", f"`leanref up` needs it; {_SETUP}")
    yield _celery()
    if name := environment_name(project):
        if name in held_environments(settings):
            yield MachineCheck("ok", "dependencies", f"prepared for {root}")
        else:
            yield MachineCheck("MISSING", "dependencies", f"not prepared; run `leanref env` in {root}")


def examine(path: Path, settings: Settings) -> Iterator[MachineCheck]:
    try:
        require_linux()
    except Fault as fault:
        yield MachineCheck("MISSING", "linux", str(fault))
        return
    yield from _parts(path, settings)
    for part, folder in (("data", settings.home), ("cache", settings.cache)):
        free = shutil.disk_usage(
            next(above for above in (folder, *folder.absolute().parents) if above.exists())
        ).free
        yield MachineCheck("ok" if free > 8e9 else "note", part, f"{folder} ({free / 1e9:.0f} GB free)")
