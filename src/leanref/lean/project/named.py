"""Environments by name: a Lean toolchain and prepared packages, for texts that have no Lake project."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from leanref.errors import InputError
from leanref.files.hashing import pretty
from leanref.files.writing import write_file
from leanref.lean.project.dependencies import PATH_PACKAGES, environment_name
from leanref.lean.project.environments import environments_folder
from leanref.lean.project.files import MANIFEST, TOOLCHAIN, Project
from leanref.patterns import ENVIRONMENT_NAME
from leanref.settings import Settings

_NAMES = "names"
Name = Annotated[str, StringConstraints(pattern=ENVIRONMENT_NAME)]


class UnknownEnvironment(InputError):
    pass


class Named(BaseModel):
    """`environments/names/NAME.json`. Workers report it, since the API shares no disk with them."""

    schema_version: int = 1
    name: Name
    # `lean-toolchain` and the files that pin the packages and the Lean options, by their paths in a project.
    pins: dict[str, str]
    # The top modules that are built, such as Mathlib.
    libraries: list[str]
    prepared_at: float

    @property
    def project(self) -> Project:
        return Project.of_texts(self.pins)


def pins_of(project: Project) -> dict[str, str]:
    """Of a project's Lake files, those that say which Lean and which packages it needs."""
    pins = {path: project.text(path) for path in (MANIFEST, PATH_PACKAGES) if path in project.files}
    return pins | {TOOLCHAIN: project.toolchain}


def name_file(name: str, settings: Settings) -> Path:
    return environments_folder(settings) / _NAMES / f"{name}.json"


def held_names(settings: Settings) -> dict[str, Named]:
    files = sorted(environments_folder(settings).glob(f"{_NAMES}/*.json"))
    return {file.stem: Named.model_validate_json(file.read_bytes()) for file in files}


def save_name(named: Named, settings: Settings) -> None:
    write_file(name_file(named.name, settings), pretty(named.model_dump()), replace=True)


@dataclass(frozen=True)
class Environments:
    """What a request may choose from, and the operator's default."""

    settings: Settings
    # Asked only when a name is used: on a service it reads the database.
    known: Callable[[], Mapping[str, Named]]

    @classmethod
    def on_this_machine(cls, settings: Settings) -> "Environments":
        return cls(settings, lambda: held_names(settings))

    def named(self, name: str) -> Named:
        if name in (known := self.known()):
            return known[name]
        have = f"the environments are {', '.join(known)}" if known else "there is none yet"
        raise UnknownEnvironment(
            f"no environment is named {name!r}, and {have}; "
            f"make it with `leanref env PROJECT --name {name}` on the machine that runs the checks"
        )

    def pins_for(self, project: Project, name: str | None, *, is_catalog: bool = False) -> dict[str, str]:
        """The files to add to a request's own. A catalog or a Lake project already says what it needs."""
        if name:
            pins = self.named(name).pins
        elif is_catalog or project.lakefile:
            return {}
        elif self.settings.environment:
            pins = self.named(self.settings.environment).pins
        else:
            return {}
        offered = Project.of_texts(pins)
        decides = is_catalog or bool(project.lakefile)
        if (decides or TOOLCHAIN in project.files) and project.toolchain != offered.toolchain:
            difference = f"has {offered.toolchain}, but the files' lean-toolchain is {project.toolchain}"
        elif decides and environment_name(project) != environment_name(offered):
            difference = "has other packages than the files' own Lake project pins"
        else:
            return {} if decides else pins
        if name:
            raise InputError(f"the environment {name} {difference}; name none, or move the files elsewhere")
        return {}
