"""Avoiding hours of building: choosing the Lean that fits the builds to be had, and saying when none does."""

from collections.abc import Callable, Sequence
from pathlib import Path

from leanref.lean.project.dependencies import read_manifest
from leanref.lean.project.files import Project
from leanref.lean.project.installs import builds_of, install_official, require_toolchain
from leanref.lean.project.lake_versions import LIBRARY_FOLDERS, LakeVersion
from leanref.lean.project.mathlib_cache import package_in
from leanref.lean.project.package_modules import PackageModules
from leanref.lean.project.packages import local_folder
from leanref.lean.project.toolchain import Toolchain, WrongToolchain, commit_of
from leanref.sandbox.programs import notice
from leanref.settings import Settings

# In modules. Batteries has about 200 and takes minutes; Mathlib has over 8,000 and takes hours.
LONG_BUILD = 300


def choose_toolchain(
    root: Path,
    project: Project,
    settings: Settings,
    last_build: str | None = None,
    *,
    may_build: bool = False,
) -> Toolchain:
    """The build of the project's Lean that made its packages' files; for Mathlib, else the official one."""
    name, manifest = project.toolchain, read_manifest(project.files)
    mathlib = package_in(manifest)
    folders = [
        local_folder(root, manifest, package) for package in ([mathlib] if mathlib else manifest.packages)
    ]
    # Only files below `Mathlib/` count for Mathlib, since its cache command is built before any download.
    patterns = [f"{library}/{'Mathlib/' * bool(mathlib)}**/*.olean" for library in LIBRARY_FOLDERS]
    sample = next((file for pattern in patterns for folder in folders for file in folder.glob(pattern)), None)
    installed = builds_of(name, settings)
    fitting = [lean for lean in installed if lean.build == last_build]
    fitting += [lean for lean in installed if sample and lean.can_have_built(sample)]
    if fitting:
        return fitting[0]
    needs_official = mathlib or (sample and commit_of(sample))
    if needs_official and not settings.lean:
        try:
            return install_official(name, settings)
        except WrongToolchain as error:
            if mathlib and not may_build:
                raise WrongToolchain(
                    f"Mathlib's downloaded files serve only the official build of Lean, and {error}. "
                    "With --build, Mathlib is compiled from source instead, which takes hours."
                ) from None
            notice(str(error))
    return require_toolchain(name, settings, install=True)


def find_stale(
    modules: PackageModules,
    targets: Sequence[str],
    lake: LakeVersion,
    ask_lake: Callable[[Sequence[str]], list[str] | None],
) -> list[str] | None:
    """The modules that building the targets could compile, causes first; None if all are current.

    `ask_lake` gives None for targets that are current, and otherwise those that Lake lists as out of date.
    """
    reached = modules.closure(targets)
    if lake.lists_stale_targets:
        listed = ask_lake(targets)
        return None if listed is None else modules.with_dependents(listed, reached)
    # This Lake says only yes or no. So it is asked about the builds that exist, and a no condemns them all.
    unbuilt = modules.with_dependents(sorted(reached - modules.built.keys()), reached)
    built = reached.difference(unbuilt)
    if built and ask_lake(modules.outermost(built)) is not None:
        return [*sorted(built), *unbuilt]
    return unbuilt or None


def explain_rebuild(stale: Sequence[str], modules: PackageModules, lean: Toolchain) -> str:
    built = modules.built.get(stale[0])
    if built is None:
        cause = f"{stale[0]} is not built; for Mathlib, its cache had no build of this revision"
    elif lean.can_have_built(built):
        which = stale[0] if lean.lake.lists_stale_targets else "a module"
        cause = f"Lake finds the build of {which} out of date: its source or options have changed since"
    else:
        maker = f"the Lean of commit {commit[:12]}" if (commit := commit_of(built)) else "an unofficial Lean"
        user = f"commit {lean.commit[:12]}" if lean.is_official else "not an official build"
        cause = f"{stale[0]} was built by {maker}, and the Lean in {lean.prefix} is {user}"
    return (
        f"Lake would compile up to {len(stale):,} modules of the dependencies, which can take hours. "
        f"{cause}. Add --build to compile them."
    )
