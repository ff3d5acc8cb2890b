"""A project on this machine: its toolchain, its dependencies, and what Lake has said of it."""

import threading
from collections.abc import Hashable, Iterable
from functools import cached_property
from pathlib import Path

from leanref.files.hashing import json_line, sha256
from leanref.lean.project.builds import Builds
from leanref.lean.project.dependencies import folder_name, read_manifest
from leanref.lean.project.environments import MissingEnvironment
from leanref.lean.project.files import LAKEFILES, TOOLCHAIN
from leanref.lean.project.lake import Lake
from leanref.lean.project.layout import ProjectLayout
from leanref.lean.project.own_modules import OwnModules
from leanref.lean.project.refusals import Refusals
from leanref.lean.project.toolchain import LIBRARY
from leanref.lean.verdict import Stop
from leanref.limits import Limits

_REFUSAL_SECONDS = 60


class Workspace:
    def __init__(self, lake: Lake, builds: Builds, users_project: Path | None = None) -> None:
        self.lake, self._builds, self._users_project = lake, builds, users_project
        self.project, self.toolchain, self.environment = lake.project, lake.toolchain, lake.environment
        self.search_path = [LIBRARY, *(self.environment.search_path if self.environment else [])]
        # The latest stated targets, by job and target.
        self.targets: dict[Hashable, object] = {}
        # The modules that a header loads.
        self.loaded: dict[tuple[str, ...], frozenset[str]] = {}
        self._set_layout(ProjectLayout(self.project))
        self._sources = [
            path
            for path in self.project.files
            if path.endswith(".lean") and path not in LAKEFILES and path[0] != "."
        ]
        self._has_asked = not (self.project.lakefile or self._sources)
        self._refusals = Refusals(_REFUSAL_SECONDS)

    def _set_layout(self, layout: ProjectLayout) -> None:
        self.layout, self.unit = layout, layout.unit
        self.modules = OwnModules(self.lake, layout, self._builds, self._users_project)

    @cached_property
    def folder_libraries(self) -> list[str]:
        """The top modules of the dependencies that are folders, and so are pinned by no commit."""
        if not self.environment:
            return []
        folders = {
            folder_name(one) for one in read_manifest(self.project.files).packages if one.type == "path"
        }
        built = (Path(path) for path in self.environment.record.library_folders)
        ours = (self.environment.volume.folder / path for path in built if path.parts[0] in folders)
        return sorted({entry.name.partition(".")[0] for folder in ours for entry in folder.glob("*")})

    def fingerprint(self, modules: Iterable[str], trusted_text: str, path: str | None) -> dict[str, str]:
        """All that a text which imports these modules can depend on. It needs no sandbox."""
        paths = [*self.project.files_behind(modules), *self.project.data_named_in(trusted_text, path)]
        return {**self.lake.basis, TOOLCHAIN: self.project.toolchain, **self.project.hashes(paths)}

    def ask_lake(self, limits: Limits, cancel: threading.Event) -> None:
        """Has Lake say what the project's files are. Until then they are all loose texts."""
        if self._has_asked:
            return
        with self.lake.turn(cancel):
            self._refusals.raise_again(None)
            if not self._has_asked:
                # Without a lakefile no file is in a library, so the answer does not depend on them.
                asked = self._sources if self.project.lakefile else []
                key = sha256(json_line(["layout", self.lake.basis, asked]))
                try:
                    entry = self._builds.get(key) or self._builds.put(
                        key, {"answer": self.lake.describe(asked, limits, cancel)}
                    )
                except (Stop, MissingEnvironment) as error:
                    self._refusals.add(None, error)
                    raise
                self._set_layout(ProjectLayout(self.project, self._sources, entry["answer"].read()))
                self._has_asked = True
