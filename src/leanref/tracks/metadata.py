"""Models of the metadata that describes a run. Keys that these models do not know are kept as they are."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from leanref.errors import Problem
from leanref.files.fields import Nonblank, Timestamp
from leanref.files.reading import Document

PLACEHOLDER = "REPLACE_WITH"

RetrievalProfile = Literal["closed-book", "open-library", "given-source-packet"]


class RunMetadata(BaseModel):
    model_config = ConfigDict(extra="allow", protected_namespaces=())

    run_id: Nonblank
    model: Nonblank
    model_version: Nonblank
    created_at: Timestamp
    attempt_policy: Literal["first-attempt"]
    tools: list[str]
    seed: int | None
    # Absent or null selects every task.
    task_ids: list[str] | None = None


class QuestionRun(RunMetadata):
    """A run on the catalog's own questions."""

    prompt_profile: Literal["catalog-question"]
    retrieval_profile: RetrievalProfile
    decoding: dict[str, Any]


class ProseRun(QuestionRun):
    track: Literal["natural-language"]
    task_ids: list[str]


class LeanRun(QuestionRun):
    track: Literal["lean"]
    # The k of pass@k: attempts 1 to k count.
    samples: Annotated[int, Field(ge=1, le=100_000)] | None = None


class GraphRun(RunMetadata):
    prompt_profile: Literal["given-snapshot"]
    track: Literal["graph-json"] = "graph-json"


def example_metadata(**fields: Any) -> dict[str, Any]:
    """Metadata to start from, which is refused until its placeholders are filled in."""
    return {
        "run_id": f"{PLACEHOLDER}_RUN_ID",
        "model": f"{PLACEHOLDER}_MODEL",
        "model_version": f"{PLACEHOLDER}_MODEL_VERSION",
        "created_at": f"{PLACEHOLDER}_TIME_WITH_ZONE",
        "attempt_policy": "first-attempt",
        "tools": [],
        "seed": None,
        **fields,
    }


def placeholders(document: Document) -> Iterator[Problem]:
    """Yields a problem for each string, at any depth, that still holds a placeholder from the example."""

    def walk(value: Any, path: tuple[str | int, ...]) -> Iterator[Problem]:
        if isinstance(value, str) and PLACEHOLDER in value:
            field = ".".join(map(str, path))
            yield document.problem(
                f"{field} still holds the placeholder {value!r}; write the real value", path
            )
        elif isinstance(value, dict | list):
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
                yield from walk(inner, (*path, key))

    return walk(document.value, ())
