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
    """The run's name."""
    model: Nonblank
    """The model that answered."""
    model_version: Nonblank
    """The model's version."""
    created_at: Timestamp
    """ISO 8601, with a zone. A prose run may be at most five minutes ahead."""
    attempt_policy: Literal["first-attempt"]
    """Always `first-attempt`: only first attempts count, unless `samples` is given."""
    tools: list[str]
    """The names of the tools that the model had."""
    seed: int | None
    """The sampling seed, or null."""
    task_ids: list[str] | None = None
    """The tasks that the run selects, in order. A prose run has to give it. Otherwise the default is every
    task, or for Lean every admitted one."""


class QuestionRun(RunMetadata):
    """A run on the catalog's own questions."""

    prompt_profile: Literal["catalog-question"]
    """How the model was prompted: `catalog-question`, or `given-snapshot` for a graph run."""
    retrieval_profile: RetrievalProfile
    """What the model could look up. Runs that differ in it are never pooled."""
    decoding: dict[str, Any]
    """The sampling settings, such as the temperature."""


class ProseRun(QuestionRun):
    track: Literal["natural-language"]
    task_ids: list[str]


class LeanRun(QuestionRun):
    track: Literal["lean"]
    """`lean`, or `natural-language` for a prose run."""
    samples: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """For Lean, the k of pass@k. Attempts 1 to k then count, a task is solved if one of them passes, and
    items are named `ID#N`."""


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
