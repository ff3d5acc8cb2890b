"""What Lake has built or said, kept in the cache under a hash of all that it came from."""

import json
import os
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leanref.errors import Conflict, Fault
from leanref.files.hashing import json_line, sha256
from leanref.files.writing import new_folder
from leanref.limits import MIB

_KEEP_DAYS = 30
# An entry used this lately stays even past the limit, or a large project could never be built.
_IN_USE_SECONDS = 600


@dataclass(frozen=True)
class BuiltFile:
    path: Path

    @property
    def sha256(self) -> str:
        return self.path.name

    def read(self) -> bytes:
        with suppress(OSError):
            if sha256(data := self.path.read_bytes()) == self.sha256:
                return data
        raise Fault(f"{self.path} is damaged")


class Builds:
    """An entry is a folder of files that are named by their hashes, and an index of their real names."""

    def __init__(self, folder: Path, limit_mb: int) -> None:
        self.folder, self._limit = folder, limit_mb * MIB
        # How much may be written before the folder is measured again.
        self._room = 0

    def get(self, key: str) -> dict[str, BuiltFile] | None:
        """None if there is no such entry, or if it was damaged and has now been removed."""
        entry = self.folder / key
        if not entry.exists():
            return None
        try:
            os.utime(entry)
            index = json.loads(BuiltFile(entry / (entry / "index").read_text("latin-1")).read())
            files = {name: BuiltFile(entry / digest) for name, digest in index.items()}
            for file in files.values():
                file.read()
        except (OSError, ValueError, Fault):
            self._remove(entry)
            return None
        return files

    def put(self, key: str, files: Mapping[str, bytes]) -> dict[str, BuiltFile]:
        index = json_line({name: sha256(data) for name, data in files.items()})
        self._make_room(sum(map(len, files.values())))
        with suppress(Conflict), new_folder(self.folder / key) as entry:  # Or another process came first.
            for data in (*files.values(), index):
                (entry / sha256(data)).write_bytes(data)
            (entry / "index").write_text(sha256(index))
        if (stored := self.get(key)) is None:
            raise Fault(f"cannot keep a build in {self.folder}")
        return stored

    def _remove(self, entry: Path) -> None:
        with suppress(OSError):
            shutil.rmtree(entry.rename(entry.with_name(f".{entry.name}.{os.getpid()}")))

    def remove_stale(self) -> None:
        for entry in self.folder.glob("*"):
            with suppress(OSError):
                if time.time() - entry.stat().st_mtime > _KEEP_DAYS * 86_400:
                    self._remove(entry)

    def _make_room(self, size: int) -> None:
        """Removes the entries that were used longest ago, until one of this size is within the limit."""
        self._room -= size
        if self._room >= 0:
            return
        limit, entries = self._limit, []
        for entry in self.folder.glob(f"{'[0-9a-f]' * 64}*"):
            with suppress(OSError):
                held = sum(file.stat().st_size for file in entry.iterdir())
                entries.append((entry.stat().st_mtime, held, entry))
        total = size + sum(held for _, held, _ in entries)
        for used_at, held, entry in sorted(entries):
            if total > limit and time.time() - used_at > _IN_USE_SECONDS:
                self._remove(entry)
                total -= held
        self._room = limit // 50
