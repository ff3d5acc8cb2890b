"""Makes the environment of a project: its Lake dependencies, built in a sandbox, hashed and published."""

import json
import os
import re
import shutil
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path

from leanref.common import some_of
from leanref.errors import Fault, InputError, Problem
from leanref.files.hashing import file_sha256, pretty, sha256
from leanref.files.tree import list_files
from leanref.lean.checker import Checker
from leanref.lean.project import mathlib_cache
from leanref.lean.project.compiling import c_files, compile_library
from leanref.lean.project.dependencies import environment_name, package_root, read_manifest
from leanref.lean.project.environments import (
    COMPILED,
    EnvironmentRecord,
    PreparedEnvironment,
    environments_folder,
    load_environment,
    publish_environment,
)
from leanref.lean.project.files import LAKEFILES, LEAN_OPTIONS, MANIFEST, TOOLCHAIN, Project
from leanref.lean.project.installs import require_toolchain
from leanref.lean.project.lake import path_manifest
from leanref.lean.project.lake_versions import allow_writing, stale_targets
from leanref.lean.project.named import Named, pins_of, save_name
from leanref.lean.project.package_modules import PackageModules
from leanref.lean.project.packages import as_dependency, copy_folder, copy_packages, validate_packages
from leanref.lean.project.rebuilds import LONG_BUILD, choose_toolchain, explain_rebuild, find_stale
from leanref.lean.project.removal import remove_unused
from leanref.lean.project.snapshot import DiskFiles, hash_sources, project_files
from leanref.lean.verdict import Stop
from leanref.limits import MIB
from leanref.sandbox.base import WORK, SandboxCommand, SandboxSpec
from leanref.sandbox.programs import locked, notice, open_to_all
from leanref.syntax.header import MATHLIB

# Mathlib's cache command unpacks only into this folder.
_PACKAGES = ".lake/packages"
_DAY = 86_400
_REQUIRE = re.compile(r"^\s*(?:\[\[)?require\b", re.MULTILINE)
# The progress counters that Lake and Mathlib's cache command print.
_PROGRESS = re.compile(rb"\[(?:attempted )?(\d+)/(\d+)")
_NOT_UP_TO_DATE = 3


@dataclass(frozen=True)
class Wishes:
    """What the operator has asked of `leanref env`."""

    # Modules that have to be built, and ones to build if a package has them.
    required: Sequence[str] = ()
    optional: Sequence[str] = ()
    name: str | None = None
    download_cache: bool = True
    # Whether a long build may start.
    build: bool = False
    afresh: bool = False
    # Whether the packages are to run as machine code. By default they do where that pays, or did before.
    compile: bool | None = None
    on_progress: Callable[[int, int], None] = lambda done, total: None


def prepare_environment(root: Path, checker: Checker, wishes: Wishes) -> PreparedEnvironment | None:
    """None if the project has no dependencies. What the project's files import is built too."""
    project, own = Project(project_files(root)), Project(DiskFiles(root))
    if MANIFEST not in project.files and project.lakefile and _REQUIRE.search(project.text(project.lakefile)):
        raise InputError(Problem("is missing; run `lake update` to pin the dependencies", MANIFEST))
    # A project's own modules may hold reference proofs, so they are offered only on request.
    if wishes.name and any(map(own.path_of, [MATHLIB, *wishes.required])):
        project, imported = as_dependency(project, root), set() if wishes.required else {MATHLIB}
    else:
        imported = _imports_of_project(root)
    environment = None
    if name := environment_name(project):
        preparation = _Preparation(root, project, name, checker, wishes)
        with locked(preparation.staging):
            shutil.rmtree(preparation.staging, ignore_errors=True)  # What an interrupted run left.
            try:
                environment = preparation.run(imported.union(wishes.optional))
            finally:
                shutil.rmtree(preparation.staging, ignore_errors=True)
        remove_unused(checker.settings)
    elif wishes.required:
        raise InputError(f"the project has no dependencies, so none has {wishes.required[0]}")
    else:
        require_toolchain(project.toolchain, checker.settings, install=True)
    if wishes.name:
        libraries = environment.libraries if environment else []
        pins = pins_of(project)
        if options := _options_of(root, project, checker):
            pins[LEAN_OPTIONS] = pretty(options).decode()
        named = Named(name=wishes.name, pins=pins, libraries=libraries, prepared_at=time.time())
        save_name(named, checker.settings)
    return environment


def _options_of(root: Path, prepared: Project, checker: Checker) -> dict[str, str]:
    """The Lean options of the project in `root`, as Lake gives them. Its packages are among `prepared`'s."""
    sources = [path for path in list_files(root) if path.endswith(".lean") and path not in LAKEFILES]
    # Lake needs only the names of the modules, and no more than a few of each folder.
    named = {path: b"" for _, paths in groupby(sources, os.path.dirname) for path in islice(paths, 3)}
    project = Project({**named, **project_files(root)})
    opened = checker.machine.open(prepared)
    workspace = checker.machine.with_lake(replace(opened.lake, project=project))
    try:
        workspace.ask_lake(checker.limits(), threading.Event())
    except Stop as stop:
        raise InputError(Problem(stop.verdict.errors[0].message, project.lakefile)) from None
    return workspace.layout.usual_options


class _Preparation:
    def __init__(self, root: Path, project: Project, name: str, checker: Checker, wishes: Wishes) -> None:
        self.root, self.project, self.name, self.checker, self.wishes = root, project, name, checker, wishes
        self.settings = checker.settings
        self.manifest = read_manifest(project.files)
        validate_packages(self.manifest)
        self.roots = [package_root(package) for package in self.manifest.packages]
        self.held = load_environment(name, self.settings)
        last_build = self.held.record.lean_build if self.held and not wishes.afresh else None
        self.toolchain = choose_toolchain(root, project, self.settings, last_build, may_build=wishes.build)
        self.lake = self.toolchain.lake
        self.start = self.held if last_build == self.toolchain.build else None
        self.staging = environments_folder(self.settings) / f".{name[:16]}.partial"
        self.work = self.staging / "work"
        self.packages = self.work / _PACKAGES

    def run(self, imported: set[str]) -> PreparedEnvironment:
        required, is_compiled = self.wishes.required, bool(self.start and self.start.compiled)
        if self.start:
            self._require(self.start.volume.folder)
            is_whole = not any(map(self.start.lacks_build_of, {*imported, *required}))
            if is_whole and is_compiled == self._compiles(self.start.volume.folder, is_compiled):
                return self.start
            notice(f"{'changing' if is_whole else 'adding modules to'} a copy of the prepared dependencies")
            copy_folder(self.start.volume.folder, self.packages)
            allow_writing(self.packages, self.roots)
        else:
            self.packages.mkdir(parents=True)
            copy_packages(self.root, self.manifest, self.packages, self.settings)
            self._require(self.packages)
        self._write_root_package()
        modules = PackageModules(self.packages, self.roots, self.lake)
        # With another build of Lean, nothing that Mathlib's cache holds would be of use.
        if self.wishes.download_cache and (self.toolchain.is_official or self.settings.lean):
            self._download_mathlib()
        # A check can import whatever is there, so Lake has to vouch for all that was built elsewhere too.
        self._build_unless_long(
            modules, set(filter(modules.has, {*imported, *required})) | modules.keep_built()
        )
        (self.packages / COMPILED).unlink(missing_ok=True)
        if self._compiles(self.packages, is_compiled):
            try:
                self._compile(modules)
            except Fault as fault:
                if self.wishes.compile:
                    raise
                notice(f"their tactics will be interpreted, since {fault}")
        self.lake.allow_read_only(self.packages, self.roots)
        record = self._record(modules)
        open_to_all(self.packages)
        publish_environment(self.name, record, self.packages, self.settings)
        if self.held:
            os.utime(self.held.volume.folder)  # Checks that are running may go on using it for a day.
        environment = load_environment(self.name, self.settings)
        assert environment is not None
        return environment

    def _compiles(self, folder: Path, was_compiled: bool) -> bool:
        """Whether to compile the packages to machine code. By default that is done only where it pays:
        for Mathlib's tactics, in a named environment, which many texts will use."""
        if self.wishes.compile is not None:
            return self.wishes.compile
        libraries = (folder / root / self.lake.library for root in self.roots)
        has_tactics = any((library / MATHLIB / "Tactic").is_dir() for library in libraries)
        return was_compiled or (bool(self.wishes.name) and has_tactics)

    def _require(self, folder: Path) -> None:
        modules = PackageModules(folder, self.roots, self.lake)
        if unknown := [module for module in self.wishes.required if not modules.has(module)]:
            raise InputError(Problem(f"no dependency has a module {module}") for module in unknown)

    def _write_root_package(self) -> None:
        for name in self.project.configuration_files:
            (self.work / name).parent.mkdir(parents=True, exist_ok=True)
            is_text = name == self.project.lakefile
            (self.work / name).write_bytes(
                self.project.text(name).encode() if is_text else self.project.files[name]
            )
        (self.work / TOOLCHAIN).write_text(self.project.toolchain)
        folders = path_manifest(self.project, _PACKAGES)
        if not self.lake.has_package_overrides:
            (self.work / MANIFEST).write_bytes(folders)
        else:  # The manifest stays, since Mathlib's cache command compares its pins with Mathlib's own.
            (self.work / MANIFEST).write_text(self.project.text(MANIFEST), encoding="utf-8")
            overrides = {"schemaVersion": "1.1.0", "packages": json.loads(folders)["packages"]}
            (self.work / ".lake" / "package-overrides.json").write_bytes(pretty(overrides))

    def _show_progress(self, output: bytes) -> None:
        for done, total in _PROGRESS.findall(output)[-1:]:
            self.wishes.on_progress(int(done), int(total))

    def _run(
        self, arguments: Sequence[str], folder: Path | None = None, *, network: bool = False
    ) -> tuple[int, str]:
        """Runs a command in a sandbox: in the project, or in `folder` and with a C compiler."""
        memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MIB
        cpus = self.settings.parallel
        limits = self.checker.limits(
            timeout=_DAY, memory_mb=memory_mb, cpus=cpus, processes=min(65_536, 1024 * cpus)
        )
        # Docker needs a second image for a C compiler, so other packages go without.
        native = folder or any(
            Project(DiskFiles(self.packages / root)).has_native_code for root in self.roots
        )
        spec = SandboxSpec(self.toolchain.root_with_compiler if native else self.toolchain.root, (), limits)
        if network:
            spec = mathlib_cache.with_curl(spec, self.settings)
        command = SandboxCommand(tuple(arguments), folder or self.work, network, self._show_progress)
        return self.checker.machine.run_command(self.toolchain, spec, command, threading.Event())

    def _lake_build(self, targets: Sequence[str], *flags: str) -> tuple[int, str]:
        return self._run(["lake", "build", *self.lake.build_flags, *flags, *(f"+{name}" for name in targets)])

    def _build(self, targets: Sequence[str]) -> None:
        notice(f"building {some_of(targets, 3)} in a sandbox; what is current is kept")
        _require_success("the dependencies do not build", *self._lake_build(targets))

    def _build_unless_long(self, modules: PackageModules, wanted: set[str]) -> None:
        if not wanted:
            if self.lake.needs_compiled_lakefiles:
                _require_success("the dependencies do not load", *self._run(["lake", "resolve-deps"]))
            return
        targets, reached = modules.outermost(wanted), modules.closure(wanted)
        if len(reached) > LONG_BUILD and not self.wishes.build:
            notice(f"asking Lake whether the builds of {len(reached):,} modules are current")
            stale = find_stale(modules, targets, self.lake, self._ask_if_current)
            if stale is None:
                return
            if len(stale) > LONG_BUILD:
                raise Fault(explain_rebuild(stale, modules, self.toolchain))
        self._build(targets)

    def _ask_if_current(self, targets: Sequence[str]) -> list[str] | None:
        code, output = self._lake_build(targets, "--no-build")
        if code != _NOT_UP_TO_DATE:
            _require_success("the dependencies do not build", code, output)
        return stale_targets(output) if code else None

    def _download_mathlib(self) -> None:
        package = mathlib_cache.package_in(self.manifest)
        if package is None:
            return
        inside = f"{_PACKAGES}/{package_root(package)}"
        mathlib = self.work / inside
        whole = mathlib / self.lake.library / f"{MATHLIB}.olean"
        if not (mathlib / mathlib_cache.MAIN_FILE).is_file() or self.toolchain.can_have_built(whole):
            return
        self._build([mathlib_cache.MAIN_MODULE])
        notice("downloading Mathlib's build with its own cache command")
        done = self._run(mathlib_cache.cache_arguments(mathlib, inside, package.url), network=True)
        failure = "Mathlib's cache command failed; run `lake exe cache get` yourself first, or add --no-cache"
        _require_success(failure, *done)
        shutil.rmtree(self.work / mathlib_cache.DOWNLOADS, ignore_errors=True)

    def _compile(self, modules: PackageModules) -> None:
        def run(arguments: Sequence[str], folder: Path) -> None:
            _require_success("the dependencies' C files do not compile", *self._run(arguments, folder))

        notice(
            "compiling the dependencies to machine code, once, for faster tactics; --no-compile skips this"
        )
        if libraries := [path for _, path in modules.libraries()]:
            scratch, progress = self.staging / "c", self.wishes.on_progress
            files = c_files(libraries, self.lake)
            compile_library(files, scratch, run, self.settings.parallel, progress).replace(
                self.packages / COMPILED
            )

    def _record(self, modules: PackageModules) -> EnvironmentRecord:
        notice("hashing the dependencies")
        earlier = [self.held.volume.name, *self.held.record.superseded] if self.held else []
        return EnvironmentRecord(
            content_sha256=_hash_folder(self.packages),
            sources_sha256=sha256(pretty({root: hash_sources(self.packages / root) for root in self.roots})),
            lean_build=self.toolchain.build,
            library_folders=[path.relative_to(self.packages).as_posix() for _, path in modules.libraries()],
            source_folders=[
                os.path.normpath(f"{root}/{folder}")
                for root, package in modules.projects.items()
                for folder in package.source_folders
            ],
            compiled=(self.packages / COMPILED).exists(),
            superseded=[name for name in earlier if (environments_folder(self.settings) / name).exists()],
        )


def _require_success(failure: str, code: int, output: str) -> None:
    if code:
        said = "\n".join(line for line in output.splitlines() if not line.startswith(("✔", "trace:")))
        raise Fault(f"{failure} (exit code {code}):\n{said[-4000:].replace(f'{WORK}/', '')}")


def _imports_of_project(root: Path) -> set[str]:
    """What the project's files import from outside it."""
    project, modules = Project(DiskFiles(root)), set()
    for path in list_files(root):
        if path.endswith(".lean") and path not in LAKEFILES:
            with suppress(InputError, KeyError):  # A check that needs this file will say what is wrong.
                modules.update(project.header(path).modules)
    return {module for module in modules if not project.path_of(module)}


def _hash_folder(folder: Path) -> str:
    def digest(path: Path) -> str:
        return f"link {path.readlink()}" if path.is_symlink() else file_sha256(path)

    paths = [path for path in folder.rglob("*") if path.is_symlink() or path.is_file()]
    with ThreadPoolExecutor() as threads:
        names = (ascii(path.relative_to(folder).as_posix()) for path in paths)
        return sha256(pretty(dict(zip(names, threads.map(digest, paths), strict=True))))
