"""Lake, in a sandbox, on a copy of a project's files. It says what the project means, and builds it."""

import json
import posixpath
import re
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import tomli_w

from leanref.errors import Cancelled, Fault
from leanref.files.hashing import pretty
from leanref.lean.programs import driver_sha256
from leanref.lean.project.dependencies import package_root, read_manifest
from leanref.lean.project.environments import PACKAGES, MissingEnvironment, PreparedEnvironment
from leanref.lean.project.files import MANIFEST, Project
from leanref.lean.project.lake_versions import FAILURE_SUMMARY, LAKEFILE_SCRATCH, failed_job
from leanref.lean.project.toolchain import Toolchain
from leanref.lean.replies import DAMAGED
from leanref.lean.verdict import Diagnostic, Stop, Verdict, not_passed, over_limit
from leanref.limits import Limits
from leanref.resources import DESCRIBING_LAKEFILE
from leanref.sandbox.base import WORK, SandboxCommand, SandboxSpec, Volume
from leanref.syntax.header import MATHLIB, join_name, name_parts

# `Describe.lean` knows the project by this folder's name.
ROOT = f"{WORK}/project"
Run = Callable[[Toolchain, SandboxSpec, SandboxCommand, threading.Event], tuple[int, str]]

_ERROR = re.compile(
    rf"^error: (.*?)(?=\n(?:(?:error|warning|info|trace): |[✔✖⚠ℹ] |leanref stopped|{FAILURE_SUMMARY})|\Z)",
    re.M | re.S,
)
_KILLED = re.compile(r"exited with code (?:137|143)\b")
_LAKES_OWN_MB = 2048
# If one of these is absent, the machine is set up wrongly. Any other unknown import is the text's mistake.
_USUAL_LIBRARIES = (MATHLIB, "Aesop", "Batteries")


@dataclass(frozen=True)
class CompiledFile:
    """How Lake compiles one file."""

    module: str
    path: str
    arguments: tuple[str, ...] = ()
    package: str | None = None
    # Where its built files go, without their endings.
    stems: tuple[str, ...] = ()
    in_library: bool = False

    @cached_property
    def _words(self) -> list[str]:
        return re.sub("(^|\0)-D\0", r"\1-D", "\0".join(self.arguments)).split("\0") if self.arguments else []

    @property
    def options(self) -> dict[str, str]:
        settings = (word[2:].partition("=") for word in self._words if word.startswith("-D"))
        return {name: value.removeprefix('"').removesuffix('"') for name, _, value in settings}

    @property
    def flags(self) -> list[str]:
        """The arguments that set no option."""
        return [word for word in self._words if not word.startswith("-D")]


def inside(path: str) -> str:
    """A path that Lake printed, from the project's root."""
    return posixpath.relpath(posixpath.join(ROOT, path), ROOT)


def path_manifest(project: Project, folder: str, *more: Mapping[str, Any]) -> bytes:
    """The project's manifest with every package a folder below `folder`, so that Lake needs no git."""
    manifest = json.loads(project.text(MANIFEST)) if MANIFEST in project.files else {}
    entries = [
        {
            "name": package.name,
            "dir": f"{folder}/{package_root(package)}",
            "configFile": package.config_file or "lakefile",
        }
        for package in read_manifest(project.files).packages
    ]
    usual = {"type": "path", "inherited": False, "manifestFile": MANIFEST}
    packages = [usual | dict(entry) for entry in (*more, *entries)]
    return pretty(
        {
            "version": "1.0.0",
            "name": "project",
            "lakeDir": ".lake",
            "packagesDir": ".lake/packages",
            **manifest,
            "packages": packages,
        }
    )


@dataclass(frozen=True)
class Lake:
    project: Project
    toolchain: Toolchain
    environment: PreparedEnvironment | None
    run: Run
    scratch: Path
    parallel: int
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @cached_property
    def basis(self) -> dict[str, str]:
        """What every build and every verdict in this project depends on."""
        return {
            "driver": driver_sha256(),
            "toolchain": f"{self.toolchain.version} {self.toolchain.build}",
            "dependencies": self.environment.record.content_sha256 if self.environment else "",
            **self.project.hashes(self.project.configuration_files),
        }

    @contextmanager
    def turn(self, cancel: threading.Event) -> Iterator[None]:
        """Lets one item at a time run Lake, so that the others find the answer in the cache."""
        while not self._lock.acquire(timeout=0.1):
            if cancel.is_set():
                raise Cancelled
        try:
            yield
        finally:
            self._lock.release()

    def require_libraries(self, modules: Iterable[str]) -> None:
        """Raises `MissingEnvironment` if an import would fail because the machine is set up wrongly."""
        environment = self.environment
        for module in (module for module in modules if not self.project.path_of(module)):
            if environment and environment.lacks_build_of(module):
                raise MissingEnvironment(f"{module} has not been built; run `leanref env --import {module}`")
            top = name_parts(module)[0]
            if top not in _USUAL_LIBRARIES or (environment and environment.has_library(top)):
                continue
            if not self.project.has_library(top):
                cure = (
                    "require it in the lakefile, then run `lake update` and `leanref env`"
                    if self.project.lakefile
                    else "run `leanref env PROJECT --name NAME` on a project that has it, then choose that "
                    "with --environment NAME, or make it the default with LEANREF_ENVIRONMENT"
                )
                raise MissingEnvironment(f"{module} is imported, but this environment has no {top}; {cure}")

    @property
    def mounts(self) -> tuple[tuple[str, Volume], ...]:
        return ((PACKAGES, self.environment.volume),) if self.environment else ()

    @property
    def lakefile(self) -> str:
        return self.project.lakefile or "lakefile.toml"

    def _configuration(self) -> str:
        if self.project.lakefile:
            return self.project.text(self.project.lakefile)
        packages = read_manifest(self.project.files).packages
        requires = [
            {"name": one.name.strip("«»"), "path": f"{PACKAGES}/{package_root(one)}"} for one in packages
        ]
        return tomli_w.dumps(
            {"name": "project", "moreLeanArgs": self.project.pinned_arguments, "require": requires}
        )

    def offline_files(self) -> dict[str, bytes]:
        """The lakefile and the manifest with which Lake finds the prepared dependencies in `PACKAGES`."""
        return {
            self.lakefile: self._configuration().encode(),
            MANIFEST: path_manifest(self.project, PACKAGES),
        }

    @contextmanager
    def _copy(self, files: Mapping[str, bytes], configuration: str) -> Iterator[Path]:
        self.scratch.mkdir(parents=True, exist_ok=True)
        own = {path: self.project.files[path] for path in self.project.configuration_files}
        own |= {**self.offline_files(), self.lakefile: configuration.encode(), **files}
        with tempfile.TemporaryDirectory(dir=self.scratch, prefix=".lake-") as name:
            for path, data in own.items():
                (file := Path(name, "work", "project", path)).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(data)
            Path(name, "work", posixpath.relpath(LAKEFILE_SCRATCH, WORK)).mkdir()
            yield Path(name, "work")

    def _run(
        self,
        folder: Path,
        arguments: Sequence[str],
        limits: Limits,
        cancel: threading.Event,
        modules: int = 1,
        native: bool = False,
    ) -> tuple[int, str]:
        """`limits` hold for each module, and Lake compiles several at once."""
        variables = (
            ("LEANREF_MODULE_MS", str(int(limits.timeout * 1000))),
            ("LEANREF_MODULE_MB", str(limits.memory_mb)),
        )
        whole = {
            "timeout": limits.timeout * modules + 600,
            "memory_mb": limits.memory_mb * self.parallel + _LAKES_OWN_MB,
            "cpus": self.parallel,
            "processes": 1024 * self.parallel,
        }
        root = self.toolchain.root_with_compiler if native else self.toolchain.root
        spec = SandboxSpec(root, self.mounts, limits.model_copy(update=whole), variables)
        command = SandboxCommand(("lake", *arguments), folder, start_in="project", keep_failure=True)
        code, output = self.run(self.toolchain, spec, command, cancel)
        if not 0 <= code <= 128:  # A negative code is that of the sandbox's own process.
            raise Fault(f"Lake was ended by signal {abs(code) % 128}")
        return code, output

    def describe(self, paths: Sequence[str], limits: Limits, cancel: threading.Event) -> bytes:
        """What `Describe.lean` says of every module that one of these files could be."""
        parts = [path.removesuffix(".lean").split("/") for path in paths]
        names = sorted({tuple(name[start:]) for name in parts for start in range(len(name))})
        entry = {"name": "project", "dir": ROOT, "configFile": self.lakefile}
        asking = {
            "../describe/lakefile.lean": DESCRIBING_LAKEFILE.read_bytes()
            + f'require project from "{ROOT}"\n'.encode(),
            f"../describe/{MANIFEST}": path_manifest(self.project, PACKAGES, entry),
            "../names.json": pretty(names),
        }
        with self._copy(asking, self._configuration()) as folder:
            arguments = [
                f"--dir={WORK}/describe",
                "run",
                "describe",
                f"{WORK}/names.json",
                f"{WORK}/answer.json",
            ]
            code, output = self._run(folder, arguments, limits, cancel)
            if code == 0:
                return (folder / "answer.json").read_bytes()
        if "not in manifest" in output:
            raise MissingEnvironment(
                f"{self.lakefile} requires what {MANIFEST} does not list; "
                "run `lake update`, then `leanref env`"
            )
        raise Stop(self._refusal(output))

    def _refusal(self, output: str) -> Verdict:
        said = "\n".join(
            row for row in output.splitlines() if not row.startswith(("trace:", "warning:", "✔"))
        )
        return not_passed(
            "error", "lakefile", Diagnostic(message=said[-4000:].replace(f"{ROOT}/", ""), file=self.lakefile)
        )

    def _with_libraries_for(self, strays: Sequence[CompiledFile], source_folder: str) -> str:
        """Lake builds only the modules of libraries, so files that are in none are given one."""
        folders: dict[str, list[str]] = {}
        for unit in strays:
            folder = posixpath.join(".", *unit.path.split("/")[: -len(name_parts(unit.module))])
            folders.setdefault(posixpath.relpath(folder, source_folder), []).append(unit.module)
        text = self._configuration() + "\n"
        for index, (folder, modules) in enumerate(folders.items()):
            name, quoted = f"LeanrefOthers{index}", json.dumps(folder, ensure_ascii=False)
            if self.lakefile.endswith(".toml"):
                globs = json.dumps(modules, ensure_ascii=False)
                text += f'[[lean_lib]]\nname = "{name}"\nsrcDir = {quoted}\nroots = []\nglobs = {globs}\n'
            else:
                globs = ", ".join(f".one `{join_name(name_parts(module))}" for module in modules)
                text += f"open Lake DSL in\nlean_lib {name} where\n  srcDir := {quoted}\n"
                text += f"  roots := #[]\n  globs := #[{globs}]\n"
        return text

    @contextmanager
    def build(
        self,
        units: Sequence[CompiledFile],
        files: Mapping[str, bytes],
        source_folder: str,
        native: bool,
        limits: Limits,
        cancel: threading.Event,
    ) -> Iterator[tuple[Path, str]]:
        """Builds as many of them as can be built, from these sources and earlier builds. Gives the
        project's folder as Lake left it, and what Lake printed."""
        configuration = self._with_libraries_for(
            [unit for unit in units if not unit.in_library], source_folder
        )
        with self._copy(files, configuration) as folder:
            arguments = ["build", *(f"+{unit.module}" for unit in units)]
            yield folder / "project", self._run(folder, arguments, limits, cancel, len(units), native)[1]

    @staticmethod
    def is_current(unit: CompiledFile, folder: Path) -> bool:
        """Whether Lake made or accepted the module's build. It leaves a stale one without a `.hash` file."""
        return all((folder / f"{unit.stems[0]}.{end}").is_file() for end in ("olean", "olean.hash"))

    def failure_of(self, unit: CompiledFile, output: str, limits: Limits) -> Verdict:
        """Why Lake did not build a module whose imports it has."""
        file = rf"(?:{re.escape(ROOT)}/|\./)*{re.escape(unit.path)}"
        if stopped := re.search(rf"^leanref stopped for (\w+): .* {file} ", output, re.MULTILINE):
            verdict = over_limit(stopped[1], limits)
            verdict.diagnostics[0].file = unit.path
            return verdict
        own = failed_job(unit.module, output)
        if _KILLED.search(own) or DAMAGED.search(own):
            raise Fault(f"the build of {unit.module} was cut short:\n{own[-1000:]}")
        causes = [
            Diagnostic(
                message=found[3].strip(), file=unit.path, line=int(found[1] or 1), column=int(found[2] or 0)
            )
            for error in _ERROR.findall(output)
            if (found := re.match(rf"{file}:(?:(\d+):(\d+):)? (.*)", error, re.DOTALL))
        ]
        if causes:
            return not_passed("failed", "compile-error", *causes)
        if crash := re.search(r"Lean exited with code \d+", own):
            return not_passed("failed", "crash", Diagnostic(message=crash[0], file=unit.path))
        return self._refusal(output)
