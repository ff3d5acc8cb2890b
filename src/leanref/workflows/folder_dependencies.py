"""Prepares a project's Lake dependencies that are local folders, for `--baseline`.

Such a folder changes from commit to commit, so each version that is checked needs its own preparation.
"""

from pathlib import Path

from leanref.lean.checker import Checker
from leanref.lean.prepare import Wishes, prepare_environment
from leanref.lean.project.dependencies import environment_name, read_manifest
from leanref.lean.project.environments import PreparedEnvironment, load_environment
from leanref.lean.project.files import Project
from leanref.lean.project.packages import local_folder
from leanref.lean.project.snapshot import project_files
from leanref.lean.statements import library_pins
from leanref.settings import Settings


def _held(project: Project, settings: Settings) -> PreparedEnvironment | None:
    name = environment_name(project)
    return load_environment(name, settings) if name else None


def prepare_folders(root: Path, settings: Settings, today: Path | None = None) -> None:
    """Prepares the folder dependencies of the project at `root`, unless that would take a download.

    If `root` is a temporary checkout, it borrows its pinned packages from those that were prepared for the
    present version of the project, which is at `today`.
    """
    project = Project(project_files(root))
    manifest = read_manifest(project.files)
    pinned = [package for package in manifest.packages if package.type == "git"]
    if settings.server or len(pinned) == len(manifest.packages) or _held(project, settings):
        return
    if pinned:
        other = Project(project_files(today)) if today else None
        lender = other and library_pins(other) == library_pins(project) and _held(other, settings)
        if not lender:
            return
        for folder in (local_folder(root, manifest, package) for package in pinned):
            if not folder.exists():
                folder.parent.mkdir(parents=True, exist_ok=True)
                folder.symlink_to(lender.volume.folder / folder.name)
    with Checker(settings) as checker:
        prepare_environment(root, checker, Wishes(download_cache=False))
