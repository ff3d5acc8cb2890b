"""A project on this machine: its toolchain, its dependencies and the builds of its own modules."""

import os
import shutil
import threading
import time
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary

from leanref.errors import Conflict
from leanref.hashing import line, sha256
from leanref.lean.driver import driver_sha256
from leanref.lean.environments import Environment, MissingEnvironment
from leanref.lean.header import MATHLIB, Header, name_parts
from leanref.lean.lakefile import Lakefile
from leanref.lean.project import Project
from leanref.lean.replies import Reply
from leanref.lean.toolchain import LIBRARY, Toolchain
from leanref.lean.verdict import Stop
from leanref.sandbox.driver import Imports
from leanref.settings import Settings
from leanref.writing import write_folder

_KEEP_BUILDS_DAYS = 30
# If one of these is absent, the machine is set up wrongly. Any other unknown import is the text's mistake.
_USUAL_LIBRARIES = (MATHLIB, "Aesop", "Batteries")


def _builds(settings: Settings) -> Path:
    return settings.cache / "modules"


def remove_stale_builds(settings: Settings) -> None:
    for folder in _builds(settings).glob("*"):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > _KEEP_BUILDS_DAYS * 86_400:
                shutil.rmtree(folder.rename(folder.with_name(f".{folder.name}")))


@dataclass(eq=False)
class Workspace:
    project: Project
    toolchain: Toolchain
    environment: Environment | None
    settings: Settings
    # Set by the first check, since a `lakefile.lean` has to be run.
    lakefile: Lakefile | None = None
    # Why modules did not build. Kept for one job only, as the cause may have been a limit.
    failures: WeakKeyDictionary[threading.Event, dict[str, Stop]] = field(default_factory=WeakKeyDictionary)
    # Targets that have been stated, likewise for one job: its attempts at a task come together.
    targets: WeakKeyDictionary[threading.Event, dict[Hashable, Reply]] = field(
        default_factory=WeakKeyDictionary
    )
    _keys: dict[str, str] = field(default_factory=dict)
    _locks: dict[str, threading.Lock] = field(default_factory=dict)

    @cached_property
    def _foundation(self) -> dict[str, str]:
        return {
            "driver": driver_sha256(),
            "toolchain": f"{self.toolchain.version} {self.toolchain.build}",
            "dependencies": self.environment.record.content_sha256 if self.environment else "",
        }

    def fingerprint(self, modules: Iterable[str]) -> dict[str, str]:
        """All that a text which imports these modules can depend on. It needs no sandbox."""
        project = self.project
        paths = [*project.closure(modules).values(), *filter(None, [project.lakefile])]
        return {**self._foundation, **{f"file {path}": project.sha256_lf(path) for path in paths}}

    def require_libraries(self, modules: Iterable[str]) -> None:
        """Raises unless a failure to import these would be the fault of the text that names them."""
        environment = self.environment
        for module in modules:
            top = name_parts(module)[0]
            if self.project.path_of(module):
                continue
            if environment and environment.lacks_build_of(module):
                raise MissingEnvironment(f"{module} has not been built; run `leanref env --import {module}`")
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

    def options_of(self, module: str) -> dict[str, str]:
        return self.lakefile.options_of(module) if self.lakefile else {}

    @property
    def package(self) -> str | None:
        return self.lakefile.name or None if self.lakefile else None

    def lock_of(self, module: str) -> threading.Lock:
        return self._locks.setdefault(module, threading.Lock())

    def _key(self, module: str) -> str:
        if module not in self._keys:
            for name, path in self.project.closure([module]).items():
                if name not in self._keys:
                    imports = [self._keys.get(other) for other in self.project.header(path).modules]
                    source = [name, self.project.sha256_lf(path), self.package, self.options_of(name)]
                    self._keys[name] = sha256(line([self._foundation, source, imports]))
        return self._keys[module]

    def built_files(self, module: str) -> list[Path]:
        """A module's `.olean` parts and then its IR, if it has been built from today's sources."""
        folder = _builds(self.settings) / self._key(module)
        try:
            os.utime(folder)
            return sorted(folder.iterdir())
        except FileNotFoundError:
            return []

    def keep_build(self, module: str, files: Iterable[bytes]) -> None:
        with suppress(Conflict):  # Another process has built the same.
            named = {str(index): data for index, data in enumerate(files)}
            write_folder(_builds(self.settings) / self._key(module), named)

    def imports(self, header: Header, options: Mapping[str, str]) -> Imports:
        """Only the own modules that the header reaches go into the sandbox. They must have been built."""
        modules, files = [], dict[str, Path]()
        for module in self.project.closure(header.modules):
            built = {f"{self._key(module)}.{path.name}": path for path in self.built_files(module)}
            modules.append([name_parts(module), [list(built)[:3], list(built)[3:]]])
            files |= built
        request = {
            "text": str(header),
            "options": [[name_parts(name), value] for name, value in sorted(options.items())],
            "modules": modules,
            "search_path": [LIBRARY, *(self.environment.search_path if self.environment else [])],
        }
        return Imports(sha256(line(request)), request, files)
