"""What all the checks of a process share: toolchains, workspaces, and a warm pool of sandboxes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from leanref.files.tree import Objects, Tree
from leanref.lean.programs import build_program
from leanref.lean.project.builds import Builds
from leanref.lean.project.dependencies import environment_name
from leanref.lean.project.environments import PACKAGES, MissingEnvironment, held_volumes, load_environment
from leanref.lean.project.files import Project
from leanref.lean.project.installs import builds_of, require_toolchain
from leanref.lean.project.lake import Lake
from leanref.lean.project.toolchain import Toolchain
from leanref.lean.project.workspace import Workspace
from leanref.resources import PINNED_TOOLCHAIN
from leanref.sandbox.base import DRIVER_FOLDER, Backend, SandboxCommand, SandboxSpec
from leanref.sandbox.choice import choose_backend, require_linux
from leanref.sandbox.pool import Pool, Slot
from leanref.settings import Settings

_WORKSPACES_KEPT = 16
_SWITCHED_OFF = {
    "all": (),
    "parking": ("LEANREF_NO_ALLOCATOR",),
    "none": ("LEANREF_NO_ALLOCATOR", "LEANREF_NO_PARKING"),
}


class Machine:
    """Thread-safe. It finds, builds and starts things only as they are needed."""

    def __init__(self, settings: Settings, users_project: Path | None = None) -> None:
        """`users_project` is the folder that a local check's files came from. Lake may reuse its build."""
        self._settings, self._users_project = settings, users_project
        # For every sandbox, on top of what the toolchain sets.
        self.variables = dict.fromkeys(_SWITCHED_OFF[settings.fork_tuning], "1")
        self.pool: Pool | None = None
        self._builds = Builds(settings.cache / "modules", settings.cache_mb)
        self._lock = threading.RLock()
        self._toolchains: dict[tuple[str, str | None], Toolchain] = {}
        # By the hash of a job's files: the workspace, and the name of the environment that it needs.
        self._workspaces: dict[str | None, tuple[Workspace, str | None]] = {}

    def toolchain(self, name: str = PINNED_TOOLCHAIN, build: str | None = None) -> Toolchain:
        """Of several builds of that Lean, the one asked for, or else an official one."""
        require_linux()
        if (name, build) not in self._toolchains:
            exact = [lean for lean in builds_of(name, self._settings) if build in (None, lean.build)]
            # A job's files may name any toolchain, but only the operator chooses to download one.
            install = name == PINNED_TOOLCHAIN and not build
            found = exact[0] if exact else require_toolchain(name, self._settings, install=install)
            if build and not exact:
                raise MissingEnvironment(
                    "the Lean that built the dependencies is gone; run `leanref env` again"
                )
            self._toolchains[name, build] = found
        return self._toolchains[name, build]

    def _pool_for(self, toolchain: Toolchain) -> Pool:
        with self._lock:
            if self.pool is None:
                backend = choose_backend(self._settings, toolchain.root)
                self.pool = Pool(backend, self._settings.parallel, self._settings.pool_memory_mb)
            return self.pool

    def backend(self, toolchain: Toolchain) -> Backend:
        return self._pool_for(toolchain).backend

    @contextmanager
    def slot(self, toolchain: Toolchain, spec: SandboxSpec, cancel: threading.Event) -> Iterator[Slot]:
        with self._pool_for(toolchain).slot(
            replace(spec, variables=tuple(self.variables.items())), cancel
        ) as slot:
            yield slot

    def run_command(
        self, toolchain: Toolchain, spec: SandboxSpec, command: SandboxCommand, cancel: threading.Event
    ) -> tuple[int, str]:
        mounts = ((DRIVER_FOLDER, build_program("runner", toolchain, self._settings)), *spec.mounts)
        spec = replace(spec, mounts=mounts, variables=(*spec.variables, *self.variables.items()))
        return self.backend(toolchain).run(spec, command, cancel)

    def open(self, project: Project, toolchain: Toolchain | None = None) -> Workspace:
        name = environment_name(project)
        environment = load_environment(name, self._settings) if name else None
        if name and environment is None:
            raise MissingEnvironment(
                "the project's Lake dependencies have not been prepared on this machine; "
                "run `leanref env` in the project's folder"
            )
        build = environment.record.lean_build if environment else None
        toolchain, parallel = toolchain or self.toolchain(project.toolchain, build), self._settings.parallel
        lake = Lake(project, toolchain, environment, self.run_command, self._builds.folder, parallel)
        return self.with_lake(lake)

    def with_lake(self, lake: Lake) -> Workspace:
        return Workspace(lake, self._builds, self._users_project)

    def workspace(self, tree: str | None, objects: Objects) -> Workspace:
        """The workspace of a tree of files. All items with that tree get the same one, and its caches."""
        with self._lock:
            workspace, name = self._workspaces.pop(tree, (None, None))
            project = workspace.project if workspace else Project(Tree.load(tree, objects) if tree else {})
            if isinstance(project.files, Tree) and project.files.objects is not objects:
                project.files = replace(project.files, objects=objects)  # The earlier store may lack files.
            # Looked up each time, since `leanref env` may have been run meanwhile.
            if not workspace or (name and load_environment(name, self._settings) != workspace.environment):
                workspace, name = self.open(project), environment_name(project)
            self._workspaces[tree] = (workspace, name)
            if len(self._workspaces) > _WORKSPACES_KEPT:
                del self._workspaces[next(iter(self._workspaces))]
            return workspace

    def remove_orphans(self) -> None:
        """Removes what dead processes left, and old builds. Call it only after a sandbox has run."""
        assert self.pool
        self.pool.backend.remove_orphans()
        self._builds.remove_stale()

    def release_removed_environments(self) -> None:
        """Ends the warm sandboxes that would keep a removed environment's volume in the engine."""
        if self.pool:
            volumes = {None, *held_volumes(self._settings)}
            self.pool.drop_idle(lambda spec: dict(spec.mounts).get(PACKAGES) not in volumes)
