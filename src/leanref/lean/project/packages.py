"""Copies of a project's Lake packages. The user's own are only ever read."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import tomli_w

from leanref.errors import Fault, InputError, Problem
from leanref.files.hashing import pretty
from leanref.files.reading import read_json
from leanref.files.tree import is_safe_path
from leanref.lean.project.dependencies import PATH_PACKAGES, LakeManifest, Package, folder_name, package_root
from leanref.lean.project.files import MANIFEST, TOOLCHAIN, Project
from leanref.lean.project.snapshot import hash_sources
from leanref.sandbox.programs import find_or_install, notice
from leanref.settings import Settings

_BUILD = Path(".lake", "build")


def local_folder(root: Path, manifest: LakeManifest, package: Package) -> Path:
    """Where the user's own copy of a package would be."""
    if package.type == "path":
        return root / str(package.dir)
    return root / (manifest.packages_dir or ".lake/packages") / folder_name(package)


def as_dependency(project: Project, root: Path) -> Project:
    """An empty project in the same folder, which depends on this one and on all that this one does."""
    manifest = read_json(project.files.get(MANIFEST, b'{"version": "1.1.0"}'), MANIFEST).value
    name = manifest.get("name") or "project"
    entry = {"type": "path", "name": name, "dir": ".", "inherited": False, "configFile": project.lakefile}
    packages = [entry, *({**other, "inherited": True} for other in manifest.get("packages", []))]
    folders = read_json(project.files.get(PATH_PACKAGES, b"{}"), PATH_PACKAGES).value
    lakefile = {"name": "environment", "require": [{"name": name.strip("«»"), "path": "."}]}
    return Project(
        {
            "lakefile.toml": tomli_w.dumps(lakefile).encode(),
            MANIFEST: pretty({**manifest, "name": "environment", "packages": packages}),
            PATH_PACKAGES: pretty({**folders, name: hash_sources(root)}),
            TOOLCHAIN: project.toolchain.encode(),
        }
    )


def validate_packages(manifest: LakeManifest) -> None:
    problems, seen = [], set()
    for package in manifest.packages:
        name = folder_name(package)
        if not is_safe_path(name) or "/" in name or name in seen:
            cause = "needs a name of its own that is a plain folder name"
        elif not f"{package_root(package)}/".startswith(f"{name}/"):
            cause = "has a subDir that leads outside it"
        elif package.type == "path":
            cause = "" if package.dir else "has no dir"
        else:
            pinned = package.url and re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", package.rev or "")
            cause = "" if pinned else "needs a url and a full commit hash as its rev; run `lake update`"
        seen.add(name)
        problems += [Problem(f"the package {package.name[:100]!r} {cause}", MANIFEST)] if cause else []
    if problems:
        raise InputError(problems)


def copy_packages(root: Path, manifest: LakeManifest, destination: Path, settings: Settings) -> None:
    """Each package's pinned sources, with whatever the user has built of it. Lake decides what is current."""
    for package in manifest.packages:
        copy = destination / folder_name(package)
        local = local_folder(root, manifest, package)
        if package.type == "path":
            notice(f"copying {package.name} from {local}")
            _copy_sources(local, copy)
        else:
            _check_out(root, package, local, copy, settings)
        inner = Path(package_root(package)).relative_to(folder_name(package))
        _drop_outward_links(copy)
        if (local / inner / _BUILD).is_dir():
            copy_folder(local / inner / _BUILD, copy / inner / _BUILD)
            _drop_outward_links(copy)


def copy_folder(source: Path, destination: Path) -> None:
    # Never hard links: the build changes files and their owners.
    shutil.copytree(source, destination, symlinks=True, dirs_exist_ok=True)
    for parent, _, names in os.walk(destination):
        for path in (Path(parent), *(Path(parent, name) for name in names)):
            if not (mode := path.lstat().st_mode) & 0o200:
                path.chmod(mode | 0o200)


def _copy_sources(source: Path, destination: Path) -> None:
    destination.mkdir(parents=True)
    for entry in source.iterdir():
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            hidden = shutil.ignore_patterns(".*")
            shutil.copytree(entry, destination / entry.name, ignore=hidden, ignore_dangling_symlinks=True)
        elif entry.is_file():
            shutil.copyfile(entry, destination / entry.name)


def _drop_outward_links(folder: Path) -> None:
    for parent, folders, names in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *names)):
            if path.is_symlink() and (
                path.readlink().is_absolute()
                or not Path(os.path.realpath(path)).is_relative_to(folder.resolve())
            ):
                path.unlink()


def _check_out(root: Path, package: Package, local: Path, copy: Path, settings: Settings) -> None:
    """Takes the pinned commit from the user's checkout where it can, so edits there are left out."""
    head = local / ".git" / "HEAD"
    if local.is_dir() and any(local.glob("*")) and not (local / ".git").exists():
        notice(f"copying {package.name} as it is: with no .git, it cannot be compared with its pinned commit")
        _copy_sources(local, copy)
        return
    with tempfile.TemporaryDirectory(dir=copy.parent) as repository:
        git = _Git(find_or_install("git", "git", settings), Path(repository), root)
        commit = str(package.rev)
        git.run("init", "--bare", *(["--object-format=sha256"] if len(commit) == 64 else []))
        if (local / ".git").exists() and git.fetch(str(local), commit):
            notice(f"copying {package.name} at {commit[:12]}")
        elif head.is_file() and head.read_bytes().strip() == commit.encode():
            # git will not read a checkout that another user owns.
            notice(
                f"copying {package.name} as it is: git cannot read its checkout, which is at {commit[:12]}"
            )
            _copy_sources(local, copy)
            return
        else:
            notice(f"downloading {package.name} at {commit[:12]}")
            if not git.fetch(str(package.url), commit):
                raise Fault(f"cannot download {package.name} at {commit}:\n{git.complaint}")
        copy.mkdir()
        git.run("-c", "core.autocrlf=false", f"--work-tree={copy}", "checkout", "--force", "--detach", commit)


class _Git:
    def __init__(self, program: Path, repository: Path, folder: Path) -> None:
        self.start = [str(program), f"--git-dir={repository}", "-c", f"core.hooksPath={os.devnull}"]
        self.folder = folder
        self.complaint = ""

    def run(self, *arguments: str) -> None:
        # A git hook that runs leanref has set these for the user's own repository.
        variables = {k: v for k, v in os.environ.items() if k not in ("GIT_INDEX_FILE", "GIT_WORK_TREE")}
        variables |= {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"}
        done = subprocess.run(
            [*self.start, *arguments],
            cwd=self.folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode:
            self.complaint = done.stderr.decode(errors="replace").strip()[-2000:]
            raise Fault(f"git failed: {self.complaint}")

    def fetch(self, url: str, commit: str) -> bool:
        with suppress(Fault):
            self.run("fetch", "--depth=1", "--", url, commit)
            return True
        with suppress(Fault):  # Not every server gives a commit by its hash.
            self.run("fetch", "--tags", "--", url, "+refs/heads/*:refs/fetched/*")
            self.run("cat-file", "-e", f"{commit}^{{commit}}")
            return True
        return False
