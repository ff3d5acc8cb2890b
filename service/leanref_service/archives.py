"""Reading an uploaded tar or zip archive into memory, within a catalog's limits."""

import bz2
import gzip
import io
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

from leanref.errors import InputError, Problem, TooLarge
from leanref.files.tree import is_safe_path
from leanref.limits import MIB

# A member's name, its size, and a function that opens it. A folder, link or device has None for that.
Member = tuple[str, int, Callable[[], IO[bytes] | None] | None]

_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ\0": lzma.open,
}
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
)
# The most that a member's headers and padding take in an ordinary archive.
_HEADER_BYTES = 2048


def is_archive(data: bytes) -> bool:
    return data.startswith((b"PK", *_COMPRESSIONS)) or data[257:262] == b"ustar"


class _Bounded(io.RawIOBase):
    """A stream that raises once it has given too many bytes.

    That stops a decompression bomb wherever it hides, even in tar's own extended headers.
    """

    def __init__(self, stream: IO[bytes], limit: int, refusal: TooLarge) -> None:
        self._stream, self._left, self._refusal = stream, limit, refusal

    def read(self, size: int = -1, /) -> bytes:
        data = self._stream.read(MIB if size < 0 else min(size, MIB))
        self._left -= len(data)
        if self._left < 0:
            raise self._refusal
        return data


def _tar_members(data: bytes, limit: int, refusal: TooLarge) -> Iterator[Member]:
    stream: IO[bytes] = io.BytesIO(data)
    for mark, decompress in _COMPRESSIONS.items():
        if data.startswith(mark):
            stream = decompress(stream)
    with tarfile.open(fileobj=_Bounded(stream, limit, refusal), mode="r|") as archive:
        for member in archive:
            if member.isdir():
                yield f"{member.name}/", 0, None
            else:
                yield (
                    member.name,
                    member.size,
                    partial(archive.extractfile, member) if member.isfile() else None,
                )


def _zip_members(data: bytes) -> Iterator[Member]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for member in archive.infolist():
            # Python inflates other methods whole, whatever size the archive states.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise InputError(Problem("uses an unusual compression; use deflate", member.filename))
            is_file = stat.S_IFMT(member.external_attr >> 16) in (0, stat.S_IFREG)
            # PowerShell's archives separate folders with backslashes.
            name = member.filename.replace("\\", "/")
            yield name, member.file_size, partial(archive.open, member) if is_file else None


def read_archive(data: bytes, limit_mb: int, most: int) -> dict[str, bytes]:
    """An archive's files by path, without hidden ones such as `.git`. More than `most` files are refused."""
    room = limit_mb * MIB
    too_large = TooLarge(f"the archive unpacks to more than the limit of {limit_mb} MiB")
    zipped = data.startswith(b"PK")
    members = _zip_members(data) if zipped else _tar_members(data, room + most * _HEADER_BYTES, too_large)
    files: dict[str, bytes] = {}
    try:
        for count, (name, size, reader) in enumerate(members, 1):
            if count > 2 * most or (len(files) >= most and reader):
                raise TooLarge(f"the archive has more than the limit of {most:,} files")
            if (room := room - max(size, 0)) < 0:
                raise too_large
            if (path := name.removeprefix("./")) in ("", "./"):
                continue
            if not is_safe_path(path.removesuffix("/")):
                raise InputError(f"the archive's path {name!r} is not a plain relative path")
            if path.endswith("/") or any(part.startswith((".", "__MACOSX")) for part in path.split("/")):
                continue
            if reader is None or (stream := reader()) is None:
                raise InputError(Problem("is a link or a device; put the file itself in the archive", path))
            if path in files:
                raise InputError(Problem("is in the archive twice", path))
            files[path] = stream.read(size)
    except _DAMAGE as error:
        raise InputError(f"this is not a whole tar or zip archive: {error}") from None
    return files
