"""How Lake differs between versions, and the release that brought each difference.

The differences in Lake's library are in `sandbox/Describe.lean`, which is the only code that uses it.
"""

import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from leanref.errors import Fault
from leanref.sandbox.base import WORK

_LOG_LEVEL_FLAG = (4, 11)
# Lake began to download packages' builds from Reservoir, and got the flag that stops it.
_NO_CACHE_FLAG = (4, 13)
_PACKAGE_OVERRIDES = (4, 16)
# Built modules moved from `lib` to `lib/lean`.
_LEAN_SUBFOLDER = (4, 18)
# `--no-build` lists the targets that are out of date. Before, Lake exited at the first and named none.
_LISTS_STALE_TARGETS = (4, 23)
# A package's compiled lakefile, in its own `.lake/config`, records the package's place in the workspace.
# So Lake writes it again whenever another workspace loads the package.
_RECOMPILES_LAKEFILES = (4, 27)
# Compiled lakefiles moved from each package to the workspace.
_LAKEFILES_IN_WORKSPACE = (4, 30)

# Where those versions compile the lakefiles of read-only packages. It exists only in a sandbox, so a program
# that follows a package's link to it on the host, as a backup may, finds nothing of the host's.
LAKEFILE_SCRATCH = f"{WORK}/lakefiles"

_STALE = re.compile(r"^- (\S+)$", re.MULTILINE)
# The line that ends a failed build: "Some builds logged failures" in 4.9, "Some required builds" in 4.15,
# and "Some required targets" in 4.27.
FAILURE_SUMMARY = r"Some (?:required )?(?:builds|targets) logged"
# Where any version keeps a package's built modules, newest first.
LIBRARY_FOLDERS = (".lake/build/lib/lean", ".lake/build/lib")


def failed_job(module: str, output: str) -> str:
    """What Lake printed for a module's failed job. Since 4.23 a time follows the module's name."""
    found = re.search(
        rf"^✖ \S+ \w+ {re.escape(module)}(?=[ :\n]).*?(?=^[✔✖⚠ℹ] |\Z)", output, re.MULTILINE | re.DOTALL
    )
    return found[0] if found else ""


def stale_targets(output: str) -> list[str]:
    """The targets that `lake build --no-build` has listed as out of date."""
    return _STALE.findall(output)


@dataclass(frozen=True)
class LakeVersion:
    number: tuple[int, ...]

    @property
    def build_flags(self) -> list[str]:
        """Make `lake build` download nothing and print only errors. Lake refuses a flag that it lacks."""
        flags = {"--no-cache": _NO_CACHE_FLAG, "--log-level=error": _LOG_LEVEL_FLAG}
        return [flag for flag, release in flags.items() if self.number >= release]

    @property
    def has_package_overrides(self) -> bool:
        return self.number >= _PACKAGE_OVERRIDES

    @property
    def library(self) -> str:
        """The folder of a package's built modules, unless its lakefile chooses another."""
        return LIBRARY_FOLDERS[0 if self.number >= _LEAN_SUBFOLDER else 1]

    def c_folder(self, library: Path) -> Path:
        """The folder of the C files that belong to a folder of built modules."""
        return library.parents[1 if self.number >= _LEAN_SUBFOLDER else 0] / "ir"

    @property
    def lists_stale_targets(self) -> bool:
        return self.number >= _LISTS_STALE_TARGETS

    @property
    def needs_compiled_lakefiles(self) -> bool:
        """Whether Lake can load a read-only package only if it has compiled the package's lakefile before."""
        return self.number < _RECOMPILES_LAKEFILES

    def allow_read_only(self, folder: Path, roots: Iterable[str]) -> None:
        """Lets Lake load the packages below a folder once that is read-only. Call it after the last build.

        Where Lake would write to a package's `.lake/config`, that becomes a link to `LAKEFILE_SCRATCH`.
        Lake makes a folder there under the package's name, so the packages do not collide.
        """
        if _RECOMPILES_LAKEFILES <= self.number < _LAKEFILES_IN_WORKSPACE:
            for config in _config_folders(folder, roots):
                if config.is_dir() and not config.is_symlink():
                    shutil.rmtree(config)
                config.unlink(missing_ok=True)
                config.parent.mkdir(exist_ok=True)
                config.symlink_to(LAKEFILE_SCRATCH)


def allow_writing(folder: Path, roots: Iterable[str]) -> None:
    """Undoes `allow_read_only` in a copy, since a folder that a sandbox writes may not link out of itself."""
    for config in filter(Path.is_symlink, _config_folders(folder, roots)):
        config.unlink()


def _config_folders(folder: Path, roots: Iterable[str]) -> list[Path]:
    configs = [folder / root / ".lake" / "config" for root in roots]
    # A package's build can leave links, and nothing of the host's may be changed through one.
    if outside := [path for path in configs if not path.parent.resolve().is_relative_to(folder.resolve())]:
        raise Fault(f"{outside[0].parent.relative_to(folder)} leads outside the packages' folder")
    return configs
