"""Builds a graph task's reference row, and checks a row that is read from a file against its own hashes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel

from leanref.catalog.model import Catalog
from leanref.catalog.schema import check_id
from leanref.errors import Problem
from leanref.files.fields import Problems
from leanref.files.reading import Document, read_rows
from leanref.tracks.graph.operations import answer_nodes
from leanref.tracks.graph.rules import NECESSITY, line_sha256, prompt_of, prompt_sha256
from leanref.tracks.graph.specs import TaskSpec
from leanref.tracks.graph.wording import phrase

TRACK = "graph-json"
REFERENCES = "graph-reference.jsonl"


@dataclass(frozen=True)
class GraphTask:
    id: str
    family: str
    # None while the task cannot be built; `obstacle` then says why.
    row: Mapping[str, Any] | None
    obstacle: str | None = None
    author: str | None = None


def _binding(prompt: Mapping[str, Any], answer: Any) -> str:
    return line_sha256({"prompt": prompt, "answer": answer})


def reference_row(
    catalog: Catalog,
    kind: Literal["scan", "compiled"],
    task: TaskSpec,
    context: Mapping[str, Any],
    fields: Mapping[str, Any],
) -> dict[str, Any]:
    """Builds a task's row: its prompt, answer and binding.

    `fields` has the keys `core_id`, `family`, `library_domains` and `skills`.
    """
    copied = {"id", "title", "level", "targets", "remove", "required_statement_constants"}
    prompt = {
        **task.model_dump(include=copied, exclude_none=True),
        **fields,
        "split": catalog.split,
        "track": TRACK,
        "context": context,
        "graph_sha256": line_sha256(context),
        "question": phrase(catalog.wording, "question")[task.operation],
        "answer_schema": phrase(catalog.wording, f"{kind}.answer_schema"),
    }
    answer = {"nodes": answer_nodes(task, context), NECESSITY: False}
    status = phrase(catalog.wording, f"{kind}.reference_status")
    return {
        **prompt,
        "answer": answer,
        "binding_sha256": _binding(prompt, answer),
        "reference_status": status,
    }


def question_row(reference: Mapping[str, Any]) -> dict[str, Any]:
    """The row that a model is given.

    It omits the binding, from which the answer could be found by hashing each possible set of nodes.
    """
    return {**prompt_of(reference), "prompt_sha256": prompt_sha256(reference)}


class _GraphAnswer(BaseModel):
    nodes: list[str]


class _TaskRow(BaseModel):
    id: Annotated[str, AfterValidator(check_id)]
    family: str
    level: str
    split: str
    title: str
    question: str
    context: dict[str, Any]
    answer: _GraphAnswer
    graph_sha256: str
    binding_sha256: str


def _hash_problems(document: Document) -> Iterator[Problem]:
    row = document.value
    if line_sha256(row["context"]) != row["graph_sha256"]:
        yield document.problem(f"{row['id']} does not match its graph_sha256; its graph was changed")
    elif _binding(prompt_of(row), row["answer"]) != row["binding_sha256"]:
        yield document.problem(f"{row['id']} does not match its binding_sha256; it was changed")


def read_references(data: bytes, name: str) -> dict[str, GraphTask]:
    problems, tasks = Problems(), {}
    for document in read_rows(data, name):
        with problems.collect():
            row = document.parse(_TaskRow)
            problems += _hash_problems(document)
            if row.id in tasks:
                problems.append(document.problem(f"duplicate id {row.id!r}"))
            tasks[row.id] = GraphTask(row.id, row.family, document.value)
    problems.refuse()
    return tasks
