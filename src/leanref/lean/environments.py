"""Prepared Lake dependencies, as `leanref env` leaves them in the cache."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from leanref.errors import Fault
from leanref.hashing import pretty
from leanref.lean.header import name_parts
from leanref.sandbox.base import Volume
from leanref.settings import Settings
from leanref.writing import write_file

PACKAGES = "/opt/packages"


class MissingEnvironment(Fault):
    pass


class Record(BaseModel):
    """`environments/NAME.json`. Its files are in `environments/CONTENT_SHA256/`, which never changes."""

    schema_version: int = 1
    # Of every file, built ones too. It enters cache keys.
    content_sha256: str
    # Of the sources alone, so the same on every machine. It enters results.
    sources_sha256: str
    # The build of Lean that made the files; no other can load them.
    lean_build: str
    # Relative folders, in which built modules and their sources are looked for.
    library_folders: list[str]
    source_folders: list[str]


@dataclass(frozen=True)
class Environment:
    record: Record
    volume: Volume

    @property
    def search_path(self) -> list[str]:
        return [f"{PACKAGES}/{folder}" for folder in self.record.library_folders]

    def lacks_build_of(self, module: str) -> bool:
        def has(folders: list[str], ending: str) -> bool:
            relative = "/".join(name_parts(module)) + ending
            return any((self.volume.folder / folder / relative).is_file() for folder in folders)

        # Longer than any file's name can be, or not a plain name: Lean will say that it does not exist.
        if len(module.encode()) > 200 or "«" in module:
            return False
        return not has(self.record.library_folders, ".olean") and has(self.record.source_folders, ".lean")


def environments_folder(settings: Settings) -> Path:
    return settings.cache.absolute() / "environments"


def held_environments(settings: Settings) -> set[str]:
    return {path.stem for path in environments_folder(settings).glob("*.json")}


def load_environment(name: str, settings: Settings) -> Environment | None:
    folder = environments_folder(settings)
    try:
        record = Record.model_validate_json((folder / f"{name}.json").read_bytes())
    except FileNotFoundError:
        return None
    content = folder / record.content_sha256
    return Environment(record, Volume(record.content_sha256, content)) if content.is_dir() else None


def publish_environment(name: str, record: Record, files: Path, settings: Settings) -> None:
    """Moves finished files into place, and only then names them."""
    folder = environments_folder(settings)
    if not (folder / record.content_sha256).exists():
        files.rename(folder / record.content_sha256)
    write_file(folder / f"{name}.json", pretty(record.model_dump()), replace=True)
