"""Prepared Lake dependencies, as `leanref env` leaves them in the cache."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from leanref.errors import Fault
from leanref.files.hashing import pretty
from leanref.files.writing import write_file
from leanref.sandbox.base import Volume
from leanref.settings import Settings
from leanref.syntax.header import name_parts

PACKAGES = "/opt/packages"
# The packages' machine code, which lies beside them if `env` has compiled them.
COMPILED = "leanref-compiled.so"


class MissingEnvironment(Fault):
    pass


class EnvironmentRecord(BaseModel):
    """`environments/NAME.json`. Its files are in `environments/CONTENT_SHA256/`, which never changes."""

    schema_version: int = 1
    # The hash of every file, built ones too. It enters cache keys.
    content_sha256: str
    # The hash of the sources alone, which is the same on every machine. It enters results.
    sources_sha256: str
    # The build of Lean that made the files; no other can load them.
    lean_build: str
    # Relative folders, in which built modules and their sources are looked for.
    library_folders: list[str]
    source_folders: list[str]
    # Earlier contents under the same name, which are kept for a day in case a check is using them.
    superseded: list[str] = []
    compiled: bool = False


@dataclass(frozen=True)
class PreparedEnvironment:
    record: EnvironmentRecord
    volume: Volume

    @property
    def search_path(self) -> list[str]:
        return [f"{PACKAGES}/{folder}" for folder in self.record.library_folders]

    @property
    def libraries(self) -> list[str]:
        """The top modules, such as Mathlib, that are built."""
        folders = (self.volume.folder / folder for folder in self.record.library_folders)
        return sorted({file.stem for folder in folders for file in folder.glob("*.olean")})

    @property
    def compiled(self) -> str | None:
        """Where a sandbox has the packages' machine code."""
        return f"{PACKAGES}/{COMPILED}" if self.record.compiled else None

    def _has(self, folders: list[str], module: str, ending: str) -> bool:
        # Longer than any file's name can be, or not a plain name: Lean will say that it does not exist.
        if len(module.encode()) > 200 or "«" in module:
            return False
        relative = "/".join(name_parts(module)) + ending
        return any((self.volume.folder / folder / relative).exists() for folder in folders)

    def source_of(self, module: str) -> Path | None:
        relative = "/".join(name_parts(module)) + ".lean"
        folders = (one for one in self.record.source_folders if self._has([one], module, ".lean"))
        return next((self.volume.folder / folder / relative for folder in folders), None)

    def has_build_of(self, module: str) -> bool:
        return self._has(self.record.library_folders, module, ".olean")

    def lacks_build_of(self, module: str) -> bool:
        return not self.has_build_of(module) and self._has(self.record.source_folders, module, ".lean")

    def has_library(self, top: str) -> bool:
        """Whether any package has the module of that name or modules below it, built or not."""
        return any(self._has(self.record.source_folders, top, ending) for ending in (".lean", ""))


def environments_folder(settings: Settings) -> Path:
    return settings.cache.absolute() / "environments"


def record_file(name: str, settings: Settings) -> Path:
    return environments_folder(settings) / f"{name}.json"


def held_environments(settings: Settings) -> set[str]:
    return {path.stem for path in environments_folder(settings).glob("*.json")}


def held_volumes(settings: Settings) -> set[Volume]:
    """The contents that some environment has now."""
    held = [load_environment(name, settings) for name in held_environments(settings)]
    return {environment.volume for environment in held if environment}


def load_environment(name: str, settings: Settings) -> PreparedEnvironment | None:
    folder = environments_folder(settings)
    try:
        record = EnvironmentRecord.model_validate_json(record_file(name, settings).read_bytes())
    except FileNotFoundError:
        return None
    content = folder / record.content_sha256
    return PreparedEnvironment(record, Volume(record.content_sha256, content)) if content.is_dir() else None


def publish_environment(name: str, record: EnvironmentRecord, files: Path, settings: Settings) -> None:
    """Moves finished files into place, and only then writes the record that points at them."""
    folder = environments_folder(settings)
    if not (folder / record.content_sha256).exists():
        files.rename(folder / record.content_sha256)
    write_file(record_file(name, settings), pretty(record.model_dump()), replace=True)
