"""Programs that the machine lacks, installed from conda-forge into the user's cache."""

import asyncio
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from leanref.errors import Fault
from leanref.settings import Settings


def notice(text: str) -> None:
    print(f"leanref: {text}", file=sys.stderr, flush=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lets one process at a time work on a path. The kernel drops the lock of one that dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(path.name + ".lock"))
    try:
        lock.acquire(timeout=0.5)
    except TimeoutError:
        notice(f"waiting for another leanref to finish with {path.name}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def is_complete(folder: Path) -> bool:
    return (folder / ".complete").exists()


def make_once(
    folder: Path, fill: Callable[[], None], is_whole: Callable[[Path], bool] = lambda _: True
) -> Path:
    """Fills a folder unless it is complete. One that an interrupted run left without its mark is redone."""
    if not (is_complete(folder) and is_whole(folder)):
        with locked(folder):
            if not (is_complete(folder) and is_whole(folder)):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill()
                open_to_all(folder)
                (folder / ".complete").touch()
    return folder


def open_to_all(folder: Path) -> None:
    """A sandbox runs as another user, who must be able to read this whatever the umask was."""
    for parent, _, names in os.walk(folder):
        for path in (Path(parent), *(Path(parent, name) for name in names)):
            mode = path.lstat().st_mode
            wanted = mode | (0o555 if mode & 0o100 else 0o444)
            if wanted != mode:
                path.chmod(wanted & 0o7777)


def prefix_of(specs: str, settings: Settings) -> Path:
    return settings.cache.absolute() / "programs" / specs.replace("==", "-").replace(" ", "+")


def install(specs: str, settings: Settings) -> Path:
    """The prefix that holds these space-separated conda packages."""
    prefix = prefix_of(specs, settings)

    async def download() -> None:
        import rattler

        downloads = prefix / ".downloads"
        records = await rattler.solve(
            ["conda-forge"],
            specs.split(),
            gateway=rattler.Gateway(cache_dir=settings.cache / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        notice(f"downloading {sum(record.size or 0 for record in records) / 1e6:,.0f} MB")
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=sys.stderr.isatty())
        shutil.rmtree(downloads)

    def fill() -> None:
        notice(f"installing {specs} from conda-forge into {prefix}")
        try:
            asyncio.run(download())
        except Exception as error:  # rattler's errors share no base class.
            raise Fault(f"cannot install {specs} from conda-forge: {error}") from None

    return make_once(prefix, fill)


def find(program: str, package: str, settings: Settings) -> Path | None:
    prefix = prefix_of(package, settings)
    found = shutil.which(program) or (is_complete(prefix) and shutil.which(program, path=prefix / "bin"))
    return Path(found) if found else None


def find_or_install(program: str, package: str, settings: Settings) -> Path:
    return find(program, package, settings) or install(package, settings) / "bin" / program
