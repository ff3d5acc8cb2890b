"""A git repository as it was at an earlier commit. The repository itself is only read."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from leanref.errors import Fault, InputError, Problem
from leanref.lean.project.dependencies import read_manifest
from leanref.lean.project.files import TOOLCHAIN, find_project
from leanref.lean.project.snapshot import DiskFiles

# Git sets these for a hook, and they would overrule the folder that it is run in.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


def _git(folder: Path, *arguments: str, **variables: str) -> str:
    """Runs git and returns its output. If git fails, raises a `Fault` with git's own message."""
    inherited = {name: value for name, value in os.environ.items() if name not in _OF_A_HOOK}
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments], env=inherited | variables, capture_output=True, check=False
        )
    except FileNotFoundError:
        raise Fault("git is not installed") from None
    if done.returncode:
        raise Fault(done.stderr.decode(errors="replace").strip())
    return os.fsdecode(done.stdout).removesuffix("\n")


@dataclass(frozen=True)
class Revision:
    commit: str
    repository: Path
    # A temporary folder that stands for the file system's root, so that relative paths keep their meaning.
    scratch: Path
    # Dependencies that the commit does not hold, and which are therefore as they are now.
    borrowed: list[str]

    def path(self, path: Path) -> Path:
        """Where the earlier version of a path is, if there was one."""
        return self.scratch.joinpath(*path.resolve().parts[1:])

    def borrow_for(self, project: Path) -> None:
        """Links in what a project takes from outside the commit: its toolchain, and folder dependencies."""
        for folder in self.repository.parents:
            if (folder / TOOLCHAIN).is_file():
                self.path(folder).joinpath(TOOLCHAIN).write_bytes((folder / TOOLCHAIN).read_bytes())
        packages = []
        with suppress(InputError):  # Reading the project will report it.
            packages = read_manifest(DiskFiles(self.path(project))).packages
        for package in packages:
            if not package.dir or not (now := (project / package.dir).resolve()).is_dir():
                continue
            then = (self.path(project) / package.dir).resolve()
            if not then.is_relative_to(self.scratch):  # The path is absolute.
                self.borrowed.append(package.name)
            elif not any(then.glob("*")):
                with suppress(FileNotFoundError):
                    then.rmdir()  # A submodule is checked out as an empty folder.
                then.parent.mkdir(parents=True, exist_ok=True)
                then.symlink_to(now)
                self.borrowed.append(package.name)


def find_commit(inside: Path, ref: str) -> tuple[Path, str]:
    """The repository that holds a path, and the commit that `ref` names in it."""
    folder = inside if inside.is_dir() else inside.parent
    try:
        repository = Path(_git(folder, "rev-parse", "--show-toplevel")).resolve()
    except Fault as fault:
        raise InputError(Problem(f"cannot be looked up as a git ref in {folder}: {fault}", ref)) from None
    try:
        found = _git(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    except Fault:
        found = ""
    if not found.isalnum():
        is_shallow = _git(repository, "rev-parse", "--is-shallow-repository") == "true"
        cure = "; this clone is shallow, so fetch it first" * is_shallow
        raise InputError(Problem(f"names no commit of the git repository {repository}{cure}", ref))
    return repository, found


def last_commit(file: Path) -> str | None:
    """The latest commit that changed a file; None if there is none, or no repository."""
    with suppress(Fault):
        return _git(file.parent, "log", "-1", "--format=%H", "--", file.name) or None
    return None


@contextmanager
def checked_out(inside: Path, ref: str, project: Path | None = None) -> Iterator[Revision]:
    """Checks out `ref`, of the repository that holds `inside`, into a temporary folder.

    The Lake project is `project`, or else the one nearest to `inside`.
    """
    repository, commit = find_commit(inside, ref)
    with tempfile.TemporaryDirectory(prefix="leanref-revision-") as folder:
        revision = Revision(commit, repository, Path(folder).resolve() / "root", [])
        revision.path(repository).mkdir(parents=True)
        # Check out through a temporary index, since `git archive` would leave out files marked
        # `export-ignore`.
        for step in (
            ("read-tree", "--no-recurse-submodules", commit),
            ("checkout-index", "--all", f"--prefix={revision.path(repository)}/"),
        ):
            plain = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
            _git(repository, *plain, *step, GIT_INDEX_FILE=f"{folder}/index")
        if root := project or find_project(inside):
            revision.borrow_for(root)
        yield revision
