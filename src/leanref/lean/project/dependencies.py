"""What a project depends on, and the name of the environment that provides it."""

import os
from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel, Field

from leanref.files.hashing import pretty, sha256
from leanref.files.reading import read_json
from leanref.lean.project.files import MANIFEST, Project

# Not on disk: a snapshot adds it, with the hash of each dependency that is a folder.
PATH_PACKAGES = ".leanref/path-packages.json"


class Package(BaseModel):
    name: str
    type: Literal["git", "path"]
    url: str | None = None
    rev: str | None = None
    dir: str | None = None
    sub_dir: str | None = Field(None, alias="subDir")
    config_file: str | None = Field(None, alias="configFile")


class LakeManifest(BaseModel):
    packages: list[Package] = []
    packages_dir: str | None = Field(None, alias="packagesDir")


def folder_name(package: Package) -> str:
    return package.name.replace("«", "").replace("»", "")


def package_root(package: Package) -> str:
    """Where its lakefile is, from the folder that holds all the copies."""
    inner = package.sub_dir if package.type == "git" else None
    return os.path.normpath(f"{folder_name(package)}/{inner or '.'}")


def read_manifest(files: Mapping[str, bytes]) -> LakeManifest:
    return read_json(files[MANIFEST], MANIFEST).parse(LakeManifest) if MANIFEST in files else LakeManifest()


def environment_name(project: Project) -> str | None:
    """Names the prepared dependencies that a project needs; None if it has no dependencies."""
    packages = read_manifest(project.files).packages
    if not packages:
        return None
    pins = {package.name: [package.rev, package.sub_dir] for package in packages}
    folders = project.sha256_lf(PATH_PACKAGES) if PATH_PACKAGES in project.files else None
    return sha256(pretty({"toolchain": project.toolchain, "packages": pins, "folders": folders}))
