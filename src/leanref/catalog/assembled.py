"""Loads a core that has the field `fixed_candidate`, whose Lean text cannot be extracted.

The benchmark assembles such a core's Lean text from files of its own, and its `declaration` names a theorem
that only the prose refers to. So the text is taken from the copy of the core that a review round was given,
after checking that copy against its binding.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from leanref.catalog.exported import exported_core
from leanref.catalog.materialise import binding_of
from leanref.catalog.model import Core
from leanref.catalog.reviews.model import FOLDER
from leanref.catalog.reviews.rounds import frozen_rows
from leanref.catalog.schema import FIXED_CANDIDATE, ExportedRow, Formal
from leanref.catalog.sources import Sources
from leanref.catalog.validate import Entry, validate
from leanref.files.tree import Tree


def is_assembled(entry: Entry, core: Formal) -> bool:
    return core.lean_enabled and entry.value.get(FIXED_CANDIDATE) == core.id


def _declarations(row: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return [row, *row.get("supporting_declarations", [])]


def assembled_core(entry: Entry, core: Formal, sources: Sources, split: str, tree: Tree) -> Core:
    project = sources.project

    def is_current(row: Mapping[str, Any]) -> bool:
        return (
            all(row.get(field) == value for field, value in {**entry.value, "split": split}.items())
            and binding_of(row) == row.get("binding_sha256")
            and all(
                place["source_file"] in project.files
                and project.sha256_lf(place["source_file"]) == place.get("source_sha256_lf")
                for place in _declarations(row)
            )
        )

    if row := next(filter(is_current, frozen_rows(tree, tree.in_folder(FOLDER))), None):
        frozen = replace(entry, value=row)
        parsed = validate(frozen, None, ExportedRow)
        assert isinstance(parsed, ExportedRow)
        context = sources.context_sha256(
            parsed.binding_sha256, [place["source_file"] for place in _declarations(row)]
        )
        return exported_core(frozen, parsed, project, context)
    cause = "its Lean text cannot be extracted, and no review round was given the core as it is now"
    return Core(
        core.id, entry.value, True, failure=entry.problem(f"has {FIXED_CANDIDATE}: {cause}", FIXED_CANDIDATE)
    )
