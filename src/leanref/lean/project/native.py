"""The shared libraries and plugins that Lake has `lean` load for a module."""

import json
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from leanref.files.hashing import json_line
from leanref.lean.project.builds import BuiltFile
from leanref.lean.project.lake import ROOT, CompiledFile, inside
from leanref.lean.project.toolchain import Toolchain

_LIST = "arguments.json"


@dataclass(frozen=True)
class NativeCode:
    arguments: list[str] = field(default_factory=list)
    # The libraries that the project itself built, by their paths in it. The others are in its environment.
    files: Mapping[str, BuiltFile] = field(default_factory=dict)

    @classmethod
    def load(cls, entry: Mapping[str, BuiltFile]) -> "NativeCode":
        return cls(
            json.loads(entry[_LIST].read()), {path: file for path, file in entry.items() if path != _LIST}
        )

    def library_path(self, project: str, toolchain: Toolchain) -> str:
        folders = (posixpath.join(project, posixpath.dirname(word.split("=")[1])) for word in self.arguments)
        return ":".join(dict.fromkeys([toolchain.root.variables["LD_LIBRARY_PATH"], *folders]))


def collect_native_code(project: Path, unit: CompiledFile) -> dict[str, bytes]:
    """Reads a module's native code from the `.setup.json` that Lake wrote. Before 4.22 it writes none."""
    file = project / f"{unit.stems[1]}.setup.json"
    setup = json.loads(file.read_bytes()) if file.exists() else {}
    arguments, files = [], {}
    for flag, key in (("--load-dynlib", "dynlibs"), ("--plugin", "plugins")):
        for entry in setup.get(key, ()):
            path, start = (entry, None) if isinstance(entry, str) else (entry["path"], entry.get("initFn"))
            if not posixpath.isabs(path) or path.startswith(f"{ROOT}/"):
                files[inside(path)] = (project / inside(path)).read_bytes()
                path = f"./{inside(path)}"
            arguments.append("=".join(filter(None, [flag, path, start])))
    return {**files, _LIST: json_line(arguments)}
