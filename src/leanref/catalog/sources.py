"""Gives access to a project's Lean files, their declarations and their imports, scanning each file once."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

from leanref.common import reachable
from leanref.files.hashing import pretty, sha256
from leanref.lean.project.files import MANIFEST, TOOLCHAIN, Project
from leanref.syntax.header import join_name, name_parts
from leanref.syntax.scanner import Command, Source

_BINDING = "<binding>"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A clause that suggests known names, to end a message with; empty if none is close."""
    by_last_part: dict[str, list[str]] = {}
    for candidate in known:
        by_last_part.setdefault(candidate.rpartition(".")[2], []).append(candidate)
    parts = get_close_matches(name.rpartition(".")[2][:200], by_last_part, n=5, cutoff=0.7)
    close = get_close_matches(name[:200], [full for part in parts for full in by_last_part[part]], 3, 0)
    exact = by_last_part.get(name.rpartition(".")[2], [])[:3]
    suggestions = list(dict.fromkeys([*exact, *close]))[:3]
    return f"; did you mean {' or '.join(suggestions)}?" if suggestions else ""


class Sources:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._scanned: dict[str, Source] = {}
        self._imports: dict[str, list[str]] = {}
        self._contexts: dict[frozenset[str], bytes] = {}

    def __getitem__(self, path: str) -> Source:
        if path not in self._scanned:
            self._scanned[path] = Source(self.project.text(path))
        return self._scanned[path]

    def find(self, path: str, name: str) -> Command | None:
        return self[path].declarations.get(join_name(name_parts(name)))

    def search(self, name: str, paths: Iterable[str]) -> list[str]:
        """Those of `paths` that declare `name`."""
        last = name_parts(name)[-1]
        return [path for path in paths if last in self.project.text(path) and self.find(path, name)]

    def _imported_by(self, path: str) -> list[str]:
        if path not in self._imports:
            found = map(self.project.path_of, self.project.header(path).modules)
            self._imports[path] = list(filter(None, found))
        return self._imports[path]

    def reach(self, paths: Iterable[str]) -> Mapping[str, str | None]:
        """Maps `paths`, and every project file that they import, to a file that imports it (None for
        `paths`)."""
        return reachable(paths, self._imported_by)

    def context(self, binding: str, paths: Iterable[str], hashes: Mapping[str, str]) -> bytes:
        """The JSON behind a core's `context_sha256`: its binding, and the hashes of `paths` and their
        imports.

        It also covers the toolchain and Lake's manifest. `hashes` overrides the hashes of some of the files.
        """
        project = self.project
        pins = {
            field: project.sha256_lf(name) if name in project.files else None
            for field, name in (("toolchain", TOOLCHAIN), ("mathlib", MANIFEST))
        }
        files = {path: project.sha256_lf(path) for path in self.reach(paths)} | dict(hashes)
        return pretty({"binding_sha256": binding, "local_context": files, **pins})

    def context_sha256(self, binding: str, paths: Iterable[str]) -> str:
        if (key := frozenset(paths)) not in self._contexts:
            self._contexts[key] = self.context(_BINDING, key, {})
        return sha256(self._contexts[key].replace(_BINDING.encode(), binding.encode(), 1))
