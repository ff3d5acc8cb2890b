"""Reads the folder, or the single file, that is to be verified."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from leanref.errors import InputError, Problem
from leanref.files.hashing import file_sha256, sha256
from leanref.files.sealing import MANIFEST, SIGNATURE, signature_beside
from leanref.files.tree import list_files, read_files
from leanref.results import episodes
from leanref.results.stored import EVALUATION, EXECUTION, PACKET, RESULT

# These files cannot be verified alone, so naming one of them stands for its whole folder.
_PARTS_OF_A_FOLDER = (MANIFEST, SIGNATURE, RESULT, EXECUTION, PACKET, EVALUATION, episodes.REPORT)
# These files can be of any size, so they are hashed as streams and never held in memory.
_STREAMED = re.compile(r"samples\.(jsonl|csv|parquet)|proofs/[^/]+")


@dataclass(frozen=True)
class Folder:
    root: Path
    # The hash of every file, by its relative path.
    hashes: Mapping[str, str]
    # The content of every file that does not match `_STREAMED`.
    files: Mapping[str, bytes]
    # The file's name, if a single file is being verified. The user may have given it any name.
    only: str | None = None


def _streamed_sha256(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        raise InputError(Problem("is not a regular file", str(path)))
    return file_sha256(path)


def read_folder(path: Path) -> Folder:
    if not path.exists():
        raise InputError(Problem("does not exist", str(path)))
    if path.is_file() and path.name not in _PARTS_OF_A_FOLDER:
        real = path.resolve()
        files = read_files(real.parent, [real.name])
        if (beside := signature_beside(real)).is_file():
            files[SIGNATURE] = read_files(real.parent, [beside.name])[beside.name]
        return Folder(real.parent, {name: sha256(data) for name, data in files.items()}, files, real.name)
    root = path if path.is_dir() else path.parent
    names = list_files(root)
    files = read_files(root, [name for name in names if not _STREAMED.fullmatch(name)])
    hashes = {name: sha256(files[name]) if name in files else _streamed_sha256(root / name) for name in names}
    return Folder(root, hashes, files, names[0] if len(files) == len(names) == 1 else None)
