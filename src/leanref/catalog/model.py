"""The data classes of a loaded catalog, which are the same for a source catalog and for an export."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from leanref.errors import Problem
from leanref.files.tree import Tree
from leanref.lean.project.files import Project
from leanref.lean.verdict import Statement
from leanref.syntax.open_proofs import is_left_open

STANDARD_AXIOMS = ("Classical.choice", "Quot.sound", "propext")


@dataclass(frozen=True)
class Config:
    """The catalog's `leanref.toml`."""

    permitted_axioms: tuple[str, ...] = STANDARD_AXIOMS
    # Modules that a submission may import besides those of its task.
    allowed_imports: tuple[str, ...] = ()
    restricted: tuple[str, ...] = ()
    # Fields of `Limits`, and `submission_timeout`, where the catalog sets them.
    limits: Mapping[str, float] = field(default_factory=dict)
    # Kernels that must accept a proof besides Lean's own.
    kernels: tuple[str, ...] = ()
    # Whether a core that names no tracks has the Lean track alone.
    lean_only: bool = False


@dataclass(frozen=True)
class LineOrigin:
    """Where one line of a reference stands in the user's files."""

    file: str
    line: int
    # What to add to a column of the reference to get the file's; None where columns do not correspond.
    shift: int | None = 0


@dataclass(frozen=True)
class Reference:
    """The text that is compiled for a core."""

    text: str
    # One for each line of `text`.
    origins: tuple[LineOrigin, ...]
    # The line of `text` on which the target's command starts. The target is the last declaration.
    target_line: int
    # False where the core opts out of the comparison with its source.
    compare_with_source: bool = True


@dataclass(frozen=True)
class Core:
    id: str
    # The authored and extracted fields, with `binding_sha256`. Only the authored ones if extraction failed.
    row: Mapping[str, Any]
    lean_enabled: bool
    # None for a prose-only core, and where extraction failed.
    reference: Reference | None = None
    failure: Problem | None = None
    # None where extraction failed, and in an export that does not record it.
    context_sha256: str | None = None
    # The prose fields that are still to be written. A draft can be checked, but not reviewed or exported.
    unwritten: tuple[str, ...] = ()

    @property
    def is_unproved(self) -> bool:
        """Whether its whole proof is `sorry`."""
        return bool(self.reference and is_left_open(self.reference.text, self.reference.target_line))


class ExportedMeaning(BaseModel):
    """What a Lean task meant when it was exported."""

    meaning_sha256: str
    statement: Statement


@dataclass(frozen=True)
class Catalog:
    name: str
    version: str
    split: str
    # By id, in the catalog's own order.
    cores: Mapping[str, Core]
    curriculum: Mapping[str, Any] | None
    config: Config
    # The content of the catalog's wording file. The code that reads a key supplies that key's default.
    wording: Mapping[str, Any]
    is_export: bool
    # The tree's root is the Lake project's. `tree.in_folder(name)` is the path of a file of the catalog.
    tree: Tree
    project: Project
    # Who wrote the cores, as `{"id", "kind"}`, where the catalog says so.
    author: Mapping[str, str] | None = None
    # What each Lean task meant when it was exported, by core id. Empty for a source catalog.
    meanings: Mapping[str, ExportedMeaning] = field(default_factory=dict)
