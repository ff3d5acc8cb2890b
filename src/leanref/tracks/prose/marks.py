"""The fields that worksheets and resolutions share."""

import json
from collections.abc import Collection, Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel

from leanref.errors import Problem
from leanref.files.fields import Nonblank
from leanref.files.reading import Document, JsonPath, parse_timestamp
from leanref.tracks.metadata import PLACEHOLDER


def _zero_or_one(score: Any) -> Any:
    if type(score) is not int or score not in (0, 1):
        found = "is not filled in" if score is None else f"is {json.dumps(score)[:40]}"
        raise ValueError(f"{found}; write the number 0 or 1{', without quotes' * isinstance(score, str)}")
    return score


def _human(kind: str) -> str:
    if kind != "human":
        raise ValueError(
            f"is {kind!r}, not 'human': only a human's judgments are scored; a model's are refused"
        )
    return kind


def _named(name: str) -> str:
    if not name.strip() or PLACEHOLDER in name:
        raise ValueError("must name the person who judged")
    return name


Human = Annotated[str, AfterValidator(_human)]
Person = Annotated[str, AfterValidator(_named)]


class Mark(BaseModel):
    criterion_text: str
    score: Annotated[Any, AfterValidator(_zero_or_one)]
    rationale: Nonblank


def at(document: Document, *path: str | int) -> Any:
    """The value at a path, or None. With it, one pass checks even a document of the wrong shape."""
    value = document.value
    for step in path:
        try:
            value = value[step]
        except (LookupError, TypeError):
            return None
    return value


def altered(document: Document, path: JsonPath, expected: Any, cause: str) -> Iterator[Problem]:
    found = at(document, *path)
    if found is not None and json.dumps(found) != json.dumps(expected):
        place = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
        yield document.problem(f"{place[1:]} {cause}", path)


def wrong_keys(
    document: Document, path: JsonPath, expected: Collection[str], extra: str
) -> Iterator[Problem]:
    if isinstance(found := at(document, *path), dict):
        place = ".".join(map(str, path))
        yield from (
            document.problem(f"{place}.{key} is missing", path) for key in expected if key not in found
        )
        yield from (document.problem(f"{place}.{k} {extra}", [*path, k]) for k in found if k not in expected)


def too_early(document: Document, field: str, earliest: str, what: str) -> Iterator[Problem]:
    try:
        moment = parse_timestamp(str(at(document, field)))
    except ValueError:
        return  # The model says what is wrong with it.
    if moment < parse_timestamp(earliest):
        yield document.problem(f"{field} is earlier than {what}, {earliest}", [field])
