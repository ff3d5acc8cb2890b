"""Lake's answer about a project's files: which module each is, and how it is compiled."""

import json
import posixpath
from collections.abc import Sequence

from leanref.lean.header import join_name, name_parts
from leanref.lean.project.files import Project
from leanref.lean.project.lake import Unit, inside

# The name that `lean` gives a file that is no module of a project.
LOOSE_MODULE = "_stdin"


class Layout:
    def __init__(self, project: Project, paths: Sequence[str], answer: bytes) -> None:
        told = json.loads(answer)
        self.native: bool = told["native"]
        self.source_folder = inside(told["source_folder"])
        package, arguments = told["package"], tuple(told["arguments"])
        # A text that is no file of the project gets the package's options, as under `lake lean`.
        self.loose = Unit(LOOSE_MODULE, f"{LOOSE_MODULE}.lean", arguments, package)
        self.by_path: dict[str, Unit] = {}
        self.by_module: dict[str, Unit] = {}
        claimed = set()
        for row in told["modules"]:
            claimed.add(module := join_name(name_parts(row["name"])))
            if (path := inside(row["source"])) in project.files:
                stems = tuple(inside(row[end]).removesuffix(f".{end}") for end in ("olean", "c"))
                unit = Unit(module, path, tuple(row["arguments"]), package, stems, in_library=True)
                self.by_path[path] = self.by_module[module] = unit
        # Files in no library can import each other too, unless Lake has another file under that name.
        for path in (path for path in paths if path not in self.by_path):
            module = project.module_of(path)
            stems = tuple(
                posixpath.join(inside(told[key]), *name_parts(module))
                for key in ("library_folder", "c_folder")
            )
            self.by_path[path] = Unit(module, path, arguments, package, stems)
            if module not in claimed and project.path_of(module) == path:
                self.by_module[module] = self.by_path[path]
