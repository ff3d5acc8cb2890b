"""What a worker's machine has: toolchains and environments. They may come and go while it runs."""

from dataclasses import dataclass

from leanref.lean.project.environments import held_environments
from leanref.lean.project.installs import installed_toolchains
from leanref.lean.project.named import Named, held_names
from leanref.settings import Settings


@dataclass(frozen=True)
class Holdings:
    toolchains: list[str]
    environments: set[str]
    names: dict[str, Named]

    @classmethod
    def find(cls, settings: Settings) -> "Holdings":
        return cls(list(installed_toolchains(settings)), held_environments(settings), held_names(settings))
