"""Writes files and folders atomically, so that output appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from leanref.errors import Conflict, Fault, Problem


def _temporary_path_beside(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.partial")


def _write(path: Path, data: bytes, mode: int = 0o666) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _os_errors_as_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Fault(f"cannot write {path}: {error.strerror or error}") from None


def write_file(path: Path, data: bytes, *, replace: bool = False, mode: int = 0o666) -> None:
    with _os_errors_as_faults(path):
        partial = _temporary_path_beside(path)
        try:
            _write(partial, data, mode)
            if replace:
                partial.replace(path)
            else:
                try:
                    path.hardlink_to(partial)  # Unlike a rename, it fails if another writer came first.
                except FileExistsError:
                    raise Conflict(Problem("exists already and is never overwritten", str(path))) from None
        finally:
            partial.unlink(missing_ok=True)


def require_new_folder(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise Conflict(Problem("exists already and is never overwritten; name a new folder", str(path)))


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `path` only if the block succeeds."""
    require_new_folder(path)
    with _os_errors_as_faults(path):
        partial = _temporary_path_beside(path.resolve())
        partial.mkdir()
        try:
            yield partial
            require_new_folder(path)
            partial.rename(path.resolve())
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def write_folder(path: Path, files: Mapping[str, bytes]) -> None:
    """Writes a new or empty folder. The names are relative paths that the caller has checked."""
    with new_folder(path) as folder:
        for name, data in files.items():
            _write(folder / name, data)
