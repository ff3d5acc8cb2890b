"""Makes the environment of a project: its Lake dependencies, built in a sandbox, hashed and published."""

import hashlib
import os
import re
import shutil
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from leanref.errors import Fault, InputError, Problem
from leanref.hashing import pretty, sha256
from leanref.lean import mathlib_cache
from leanref.lean.checker import Checker
from leanref.lean.dependencies import environment_name, read_manifest
from leanref.lean.environments import (
    Environment,
    Record,
    environments_folder,
    held_environments,
    load_environment,
    publish_environment,
)
from leanref.lean.header import name_parts
from leanref.lean.packages import copy_folder, copy_packages, package_root, validate_packages
from leanref.lean.project import LAKEFILES, MANIFEST, TOOLCHAIN, Project
from leanref.lean.snapshot import DiskFiles, hash_sources, project_files
from leanref.limits import MIB
from leanref.sandbox.base import WORK, Command
from leanref.sandbox.programs import locked, notice, open_to_all
from leanref.settings import Settings
from leanref.tree import list_files

# Mathlib's cache unpacks into this place and no other.
_PACKAGES = ".lake/packages"
_LIBRARY = ".lake/build/lib/lean"
_DAY = 86_400
_REQUIRE = re.compile(r"^\s*(?:\[\[)?require\b", re.MULTILINE)


def prepare_environment(
    root: Path,
    checker: Checker,
    *,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    download_cache: bool = True,
    afresh: bool = False,
) -> Environment | None:
    """None if the project has no dependencies.

    It builds the `required` modules, and those that a dependency has among the `optional` ones and the
    project's imports.
    """
    project = Project(project_files(root))
    name = environment_name(project)
    if name is None:
        if (
            MANIFEST not in project.files
            and project.lakefile
            and _REQUIRE.search(project.text(project.lakefile))
        ):
            raise InputError(Problem("is missing; run `lake update` to pin the dependencies", MANIFEST))
        if required:
            raise InputError(f"the project has no dependencies, so none has {required[0]}")
        return None
    preparation = _Preparation(root, project, name, checker)
    with locked(preparation.staging):
        shutil.rmtree(preparation.staging, ignore_errors=True)  # What an interrupted run left.
        try:
            environment = preparation.run(required, optional, download_cache, afresh)
        finally:
            shutil.rmtree(preparation.staging, ignore_errors=True)
    _remove_superseded(checker.settings)
    return environment


class _Preparation:
    def __init__(self, root: Path, project: Project, name: str, checker: Checker) -> None:
        self.root, self.project, self.name, self.checker = root, project, name, checker
        self.settings = checker.settings
        self.manifest = read_manifest(project.files)
        validate_packages(self.manifest)
        self.toolchain = checker.toolchain(project.toolchain)
        self.staging = environments_folder(self.settings) / f".{name[:16]}.partial"
        self.work = self.staging / "work"
        self.packages = self.work / _PACKAGES

    def run(
        self, modules: Sequence[str], optional: Sequence[str], download_cache: bool, afresh: bool
    ) -> Environment:
        imported = _imports_of_project(self.root).union(optional)
        held = load_environment(self.name, self.settings)
        start = held if held and held.record.lean_build == self.toolchain.build and not afresh else None
        if start:
            self._require(modules, start.volume.folder)
            if not any(map(start.lacks_build_of, {*imported, *modules})):
                return start
            notice("adding modules to a copy of the prepared dependencies")
            copy_folder(start.volume.folder, self.packages)
        else:
            self.packages.mkdir(parents=True)
            copy_packages(self.root, self.manifest, self.packages, self.settings)
            self._require(modules, self.packages)
        self._write_root_package()
        sources = _Packages(self.packages, self._roots)
        wanted = {module for module in (*imported, *modules) if sources.has(module)}
        if download_cache:
            self._download_mathlib()
        # A check can import whatever is there, so Lake has to vouch for all that was built elsewhere too.
        self._build(sources.outermost(wanted | sources.keep_built()))
        record = self._record(sources)
        open_to_all(self.packages)
        publish_environment(self.name, record, self.packages, self.settings)
        if held:
            os.utime(held.volume.folder)  # Checks that are running may go on using it for a day.
        environment = load_environment(self.name, self.settings)
        assert environment is not None
        return environment

    @property
    def _roots(self) -> list[str]:
        return [package_root(package) for package in self.manifest.packages]

    def _require(self, modules: Sequence[str], folder: Path) -> None:
        sources = _Packages(folder, self._roots)
        if unknown := [module for module in modules if not sources.has(module)]:
            raise InputError(Problem(f"no dependency has a module {module}") for module in unknown)

    def _write_root_package(self) -> None:
        """The user's lakefile, with every package overridden by a folder, so that Lake needs no git."""
        for name in (*LAKEFILES, MANIFEST, TOOLCHAIN):
            if name in self.project.files:
                (self.work / name).write_text(self.project.text(name), encoding="utf-8")
        entries = [
            {"type": "path", "name": package.name, "dir": f"{_PACKAGES}/{folder}", "inherited": False}
            | ({"configFile": package.config_file} if package.config_file else {})
            for package, folder in zip(self.manifest.packages, self._roots, strict=True)
        ]
        overrides = {"schemaVersion": "1.1.0", "packages": entries}
        (self.work / ".lake" / "package-overrides.json").write_bytes(pretty(overrides))

    def _run(self, arguments: Sequence[str], failure: str, *, network: bool = False) -> None:
        memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // MIB
        cpus = self.settings.parallel
        limits = self.checker.limits(
            timeout=_DAY, memory_mb=memory_mb, cpus=cpus, processes=min(65_536, 1024 * cpus)
        )
        spec = self.checker.spec(self.toolchain, limits)
        if network:
            spec = mathlib_cache.with_curl(spec, self.settings)
        command = Command(tuple(arguments), self.work, network)
        code, output = self.checker.backend(self.toolchain).run(spec, command, threading.Event())
        if code:
            said = "\n".join(line for line in output.splitlines() if not line.startswith(("✔", "trace:")))
            raise Fault(f"{failure} (exit code {code}):\n{said[-4000:].replace(f'{WORK}/', '')}")

    def _build(self, modules: Sequence[str]) -> None:
        if modules:
            more = f" and {len(modules) - 3:,} more" if len(modules) > 3 else ""
            notice(f"building {', '.join(modules[:3])}{more} in a sandbox; what is current is kept")
            arguments = [
                "lake",
                "build",
                "--no-cache",
                "--log-level=error",
                *(f"+{name}" for name in modules),
            ]
            self._run(arguments, "the dependencies do not build")

    def _download_mathlib(self) -> None:
        package = next((p for p in self.manifest.packages if p.name == mathlib_cache.PACKAGE), None)
        if package is None:
            return
        inside = f"{_PACKAGES}/{package_root(package)}"
        mathlib = self.work / inside
        if (
            not (mathlib / mathlib_cache.MAIN_FILE).is_file()
            or (mathlib / _LIBRARY / "Mathlib.olean").exists()
        ):
            return
        self._build([mathlib_cache.MAIN_MODULE])
        notice("downloading Mathlib's build with its own cache command")
        failure = "Mathlib's cache command failed; run `lake exe cache get` yourself first, or add --no-cache"
        self._run(mathlib_cache.cache_arguments(mathlib, inside, package.url), failure, network=True)
        shutil.rmtree(self.work / mathlib_cache.DOWNLOADS, ignore_errors=True)

    def _record(self, sources: "_Packages") -> Record:
        notice("hashing the dependencies")
        return Record(
            content_sha256=_hash_folder(self.packages),
            sources_sha256=sha256(pretty({root: hash_sources(self.packages / root) for root in self._roots})),
            lean_build=self.toolchain.build,
            library_folders=[path.relative_to(self.packages).as_posix() for _, path in sources.libraries()],
            source_folders=[
                os.path.normpath(f"{root}/{folder}")
                for root, package in sources.projects.items()
                for folder in package.source_folders
            ],
        )


class _Packages:
    """The modules of the packages in a folder."""

    def __init__(self, folder: Path, roots: Sequence[str]) -> None:
        self.folder = folder
        self.projects = {root: Project(DiskFiles(folder / root)) for root in roots}

    def has(self, module: str) -> bool:
        return any(package.path_of(module) for package in self.projects.values())

    def libraries(self) -> list[tuple[Project, Path]]:
        """Each package's folder of built modules. A lakefile may choose another `buildDir`."""
        found = []
        for root, package in self.projects.items():
            usual = self.folder / root / _LIBRARY
            others = (path for path in (self.folder / root).rglob("lib/lean") if any(path.rglob("*.olean")))
            found += [(package, path) for path in ([usual] if usual.is_dir() else sorted(others))]
        return found

    def keep_built(self) -> set[str]:
        """The modules that have been built. Builds whose source is gone are removed."""
        built = set()
        for package, library in self.libraries():
            for file in list(library.rglob("*.olean")):
                module = Project({}).module_of(file.relative_to(library).with_suffix(".lean").as_posix())
                if package.path_of(module):
                    built.add(module)
                else:
                    file.unlink()
        return built

    def outermost(self, modules: set[str]) -> list[str]:
        """Those that none of the others imports. Building them builds all, from a short command line."""
        imported: set[str] = set()
        for package in self.projects.values():
            for path in filter(None, map(package.path_of, modules)):
                imported.update(package.header(path).modules)
        return sorted(modules - imported, key=name_parts) or sorted(modules)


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
        if path.is_symlink():
            return f"link {path.readlink()}"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    paths = [path for path in folder.rglob("*") if path.is_symlink() or path.is_file()]
    with ThreadPoolExecutor() as threads:
        names = (ascii(path.relative_to(folder).as_posix()) for path in paths)
        return sha256(pretty(dict(zip(names, threads.map(digest, paths), strict=True))))


def _remove_superseded(settings: Settings) -> None:
    held = [load_environment(name, settings) for name in held_environments(settings)]
    used = {environment.volume.folder for environment in held if environment}
    for folder in environments_folder(settings).glob("[0-9a-f]" * 64):
        with suppress(OSError):
            if folder not in used and time.time() - folder.stat().st_ctime > _DAY:
                shutil.rmtree(folder.rename(folder.with_name(f".{folder.name}")))
