"""Tar streams to and from the Docker engine, which never has a folder of the host mounted."""

import os
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from leanref.errors import Fault
from leanref.limits import MIB


def _entries(name: str, path: Path) -> Iterator[tuple[str, Path]]:
    yield name, path
    if path.is_dir() and not path.is_symlink():
        for child in sorted(path.iterdir()):
            yield from _entries(f"{name}/{child.name}", child)


def pack(
    files: Mapping[str, Path], *, owner: int = 0, wanted: Callable[[Path], bool] = lambda _: True
) -> Iterator[bytes]:
    """Files and folders as a tar stream, made as it is read since it can be gigabytes long."""
    for top, source in files.items():
        for name, path in _entries(top, source.resolve()):
            if not wanted(path):
                continue
            status = path.lstat()
            info = tarfile.TarInfo(name)
            info.uid = info.gid = owner
            info.mtime = int(status.st_mtime)
            info.mode = 0o755 if status.st_mode & 0o100 else 0o644
            if path.is_symlink():
                info.type, info.linkname = tarfile.SYMTYPE, os.fspath(path.readlink())
            elif path.is_dir():
                info.type = tarfile.DIRTYPE
            else:
                info.size = status.st_size
            yield info.tobuf()
            if info.size:
                with path.open("rb") as file:
                    yield from iter(lambda: file.read(MIB), b"")
                if padding := -info.size % tarfile.BLOCKSIZE:
                    yield bytes(padding)
    yield bytes(2 * tarfile.BLOCKSIZE)


def unpack(stream: Iterable[bytes], folder: Path) -> None:
    """Unpacks what a sandbox wrote, so nothing in it may lead outside the folder.

    Not `extractall`: the first releases of Python 3.11, Debian 12's among them, have no filter for it.
    """
    folder = folder.resolve()

    def inside(path: Path) -> Path:
        if not Path(os.path.realpath(path)).is_relative_to(folder):
            raise Fault(f"the sandbox left {path.name}, which leads outside its folder")
        return path

    with tempfile.TemporaryFile(dir=folder.parent) as file:
        file.writelines(stream)
        file.seek(0)
        with tarfile.open(fileobj=file) as archive:
            links = [member for member in archive if member.issym()]
            for member in archive:
                path = inside(folder / member.name)
                if member.isdir():
                    path.mkdir(parents=True, exist_ok=True)
                elif (member.isfile() or member.islnk()) and (content := archive.extractfile(member)):
                    with path.open("wb") as copy:
                        shutil.copyfileobj(content, copy)
                    path.chmod(0o755 if member.mode & 0o100 else 0o644)
                    os.utime(path, (member.mtime, member.mtime))
    # Links come last, so that no file is written through one.
    for link in links:
        inside(folder / link.name).symlink_to(link.linkname)
    for link in links:
        inside(folder / link.name)
