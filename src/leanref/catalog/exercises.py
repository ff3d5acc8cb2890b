"""Builds a core's `textbook_exercise` field, exactly as the benchmark does.

It joins the catalog's list of exercises with the project's publication records, which say which theorems
answer each exercise.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from leanref.catalog.schema import LeanName, RelativePath
from leanref.errors import InputError, Problem
from leanref.files.hashing import pretty, sha256
from leanref.files.reading import describe, read_json

EXERCISES = "textbook_exercises.json"
# The key, in the wording file, of a sentence that is copied into each exercise. If the wording file lacks
# this key, no core gets a `textbook_exercise`.
WORDING_KEY = "exercise.wording_status"

# From a declaration's name to its file, line and that file's hash.
Locate = Callable[[str], Mapping[str, Any]]


class _Component(BaseModel):
    publication_file: RelativePath
    item_id: str


class _Exercise(BaseModel):
    id: str
    book_id: str
    publication_file: RelativePath | None = None
    publication_components: Annotated[list[_Component], Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.publication_file is None) == (self.publication_components is None):
            raise ValueError("give either publication_file or publication_components")
        return self

    @property
    def components(self) -> list[_Component]:
        whole = (
            [_Component(publication_file=self.publication_file, item_id=self.id)]
            if self.publication_file
            else []
        )
        return self.publication_components or whole


class _List(BaseModel):
    schema_version: Literal[1]
    books: dict[str, dict[str, Any]]
    exercises: list[_Exercise]


class _Part(BaseModel):
    id: str


class _ExerciseAnswer(BaseModel):
    declaration: LeanName
    supports: list[str]
    cell: Any
    audit_id: Any
    boundary: Any
    assumption_deltas: Any


class _ExerciseText(BaseModel):
    title: str = ""
    source: Any
    statement: Any
    assumptions: Any
    obligations: list[_Part]
    bindings: list[_ExerciseAnswer]


class _Publication(BaseModel):
    schema_version: Literal[1]
    items: list[dict[str, Any]]


class Exercises:
    """A catalog's exercises. `files` are the project's, and `data` is the content of the list at `path`."""

    def __init__(self, files: Mapping[str, bytes], data: bytes, path: str) -> None:
        self._files, self._document = files, read_json(data, path)
        self._list = self._document.parse(_List)

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {exercise.id: index for index, exercise in enumerate(self._list.exercises)}

    def _exercise(self, id: str) -> _Exercise:
        if id not in self._indexes:
            raise InputError(Problem(f"has no exercise {id}", self._document.name))
        return self._list.exercises[self._indexes[id]]

    def _item(self, component: _Component) -> dict[str, Any]:
        path = component.publication_file
        if path not in self._files:
            raise InputError(Problem(f"is missing, but {EXERCISES} names it", path))
        document = read_json(self._files[path], path)
        for index, item in enumerate(document.parse(_Publication).items):
            if item.get("id") == component.item_id:
                try:
                    _ExerciseText.model_validate(item)
                except ValidationError as error:
                    detail = error.errors()[0]
                    raise InputError(
                        document.problem(describe(detail), ["items", index, *detail["loc"]])
                    ) from None
                return item
        raise InputError(Problem(f"has no item {component.item_id}, but {EXERCISES} names it", path))

    def answers(self, id: str) -> Iterator[str]:
        """Yields the declarations that answer an exercise. This reads the exercise's publication records."""
        for component in self._exercise(id).components:
            yield from (binding["declaration"] for binding in self._item(component)["bindings"])

    def joined(self, id: str, wording_status: str, locate: Locate) -> dict[str, Any]:
        exercise, index = self._exercise(id), self._indexes[id]
        if exercise.book_id not in self._list.books:
            raise InputError(self._document.problem(f"{id}: unknown book", ["exercises", index, "book_id"]))
        row = self._document.value["exercises"][index]
        row = {**row, "book": self._list.books[exercise.book_id], "wording_status": wording_status}
        items = [self._item(component) for component in exercise.components]
        if exercise.publication_file:
            (item,) = items
            return row | {
                "source_entry_sha256": sha256(pretty(item)),
                "canonical_source": item["source"],
                "source_statement": item["statement"],
                "source_assumptions": item["assumptions"],
                "parts": item["obligations"],
                "answer_declarations": _answers(item, "", locate),
            }
        pins, components, parts, answers = [], [], [], list[dict[str, Any]]()
        for component, item in zip(exercise.components, items, strict=True):
            # Part ids get a prefix, since several components may each have a part with the same id.
            prefix = f"{item['id']}:"
            own = [{**part, "id": prefix + part["id"]} for part in item["obligations"]]
            pins.append({**component.model_dump(), "item_sha256": sha256(pretty(item))})
            copied = {key: item.get(key) for key in ("title", "source", "statement", "assumptions")}
            ids = [part["id"] for part in own]
            components.append({**pins[-1], **copied, "formulae": item.get("formulae", []), "part_ids": ids})
            parts += own
            answers += ({**answer, "component_id": item["id"]} for answer in _answers(item, prefix, locate))
        return row | {
            "source_entry_sha256": sha256(pretty({"exercise-components-v1": pins})),
            "source_components": components,
            "parts": parts,
            "answer_declarations": answers,
        }


def _answers(item: Mapping[str, Any], prefix: str, locate: Locate) -> list[dict[str, Any]]:
    return [
        {
            **{key: binding[key] for key in _ExerciseAnswer.model_fields},
            **locate(binding["declaration"]),
            "supports": [prefix + part for part in binding["supports"]],
        }
        for binding in item["bindings"]
    ]
