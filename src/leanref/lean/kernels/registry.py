"""The kernels that the operator has added on this machine."""

import shutil
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from leanref.errors import InputError, Problem
from leanref.files.hashing import json_line, pretty, sha256
from leanref.files.writing import write_file
from leanref.patterns import KERNEL_NAME
from leanref.sandbox.base import Volume
from leanref.sandbox.programs import make_once
from leanref.settings import Settings

KernelName = Annotated[str, StringConstraints(pattern=KERNEL_NAME)]


class Kernel(BaseModel):
    """`kernels/NAME.json`. Its program is in `kernels/SHA256/`, which never changes."""

    name: KernelName
    # The program's file name. One that ends in `.lean` is run by `lean --run`.
    program: str
    program_sha256: str
    # The program's arguments, which come before the export's path.
    arguments: tuple[str, ...] = ()
    # Whether it is run as nanoda is: with a file of settings, and rejecting by a panic.
    like_nanoda: bool = False

    @property
    def sha256(self) -> str:
        return sha256(json_line(self.model_dump(exclude={"name"})))

    def volume(self, settings: Settings) -> Volume:
        return Volume(self.sha256, _folder(settings) / self.sha256)


def _folder(settings: Settings) -> Path:
    return settings.cache.absolute() / "kernels"


def find_kernel(name: str, settings: Settings) -> Kernel | None:
    try:
        return Kernel.model_validate_json((_folder(settings) / f"{name}.json").read_bytes())
    except FileNotFoundError:
        return None


def list_kernels(settings: Settings) -> list[Kernel]:
    found = (find_kernel(path.stem, settings) for path in sorted(_folder(settings).glob("*.json")))
    return list(filter(None, found))


def store_program(kernel: Kernel, program: bytes, settings: Settings) -> None:
    def fill() -> None:
        path = kernel.volume(settings).folder / kernel.program
        path.write_bytes(program)
        path.chmod(0o755)

    _folder(settings).mkdir(parents=True, exist_ok=True)
    make_once(kernel.volume(settings).folder, fill, lambda _: is_whole(kernel, settings))


def is_whole(kernel: Kernel, settings: Settings) -> bool:
    path = kernel.volume(settings).folder / kernel.program
    return path.is_file() and sha256(path.read_bytes()) == kernel.program_sha256


def publish_kernel(kernel: Kernel, settings: Settings) -> None:
    write_file(_folder(settings) / f"{kernel.name}.json", pretty(kernel.model_dump()), replace=True)


def remove_kernel(name: str, settings: Settings) -> None:
    if not find_kernel(name, settings):
        raise InputError(Problem("no kernel has this name; see `leanref kernel list`", name))
    (_folder(settings) / f"{name}.json").unlink()
    drop_unnamed_programs(settings)


def drop_unnamed_programs(settings: Settings) -> None:
    named = {kernel.sha256 for kernel in list_kernels(settings)}
    for folder in _folder(settings).glob("*/"):
        if folder.name not in named:
            shutil.rmtree(folder)
