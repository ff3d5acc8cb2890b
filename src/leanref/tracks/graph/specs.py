"""Models of the files in which a catalog's author describes graph tasks."""

from collections.abc import Collection, Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from leanref.catalog.schema import check_id
from leanref.errors import Problem
from leanref.files.fields import DISTINCT, Nonblank
from leanref.files.reading import Document
from leanref.lean.project.files import Project

SCANNED = "graph_tasks.json"
SLICES = "compiled_graph_slices.json"

_WITH_REMOVE = ("affected-targets", "paths-to-interface", "typed-paths-to-interface")


Names = Annotated[list[Nonblank], Field(min_length=1), DISTINCT]


class TaskSpec(BaseModel):
    id: Annotated[str, AfterValidator(check_id)]
    """The task's name, under the rules of a core's id."""
    title: Nonblank
    """The task's title."""
    level: Nonblank
    """The task's difficulty."""
    operation: str
    """What the task asks."""
    targets: Names
    """The nodes that the question is about."""
    remove: str | None = None
    """For the operations on paths, the node that they lead to. It is not a target."""
    required_statement_constants: Names | None = None
    """For `typed-paths-to-interface`, the constants that a statement has to name."""
    author: Any = None
    """Who may not review the task. By default the file's author, or else the catalog's."""

    @model_validator(mode="after")
    def _fits_operation(self) -> Self:
        optional = {
            "remove": self.operation in _WITH_REMOVE,
            "required_statement_constants": self.operation == "typed-paths-to-interface",
        }
        for field, wanted in optional.items():
            if wanted != (getattr(self, field) is not None):
                raise ValueError(f"{self.operation} {'needs' if wanted else 'takes no'} {field}")
        if self.operation == "direct-imports" and len(self.targets) != 1:
            raise ValueError("direct-imports takes exactly one target")
        if self.remove in self.targets:
            raise ValueError("remove cannot be one of the targets")
        return self


class ScannedTask(TaskSpec):
    operation: Literal["direct-imports", "common-imports", "affected-targets"]
    core_id: str
    """The core that the task goes with."""
    family: Nonblank
    """That core's family."""
    library_domains: Names
    """Some of that core's `library_domains`."""
    skills: Names
    """The skills that the task tests."""


class CompiledTask(TaskSpec):
    operation: Literal["common-body-parents", "paths-to-interface", "typed-paths-to-interface"]
    view_nodes: Names
    """The nodes that the task shows."""


class GraphSpec(BaseModel):
    schema_version: Literal[1]
    """The version of this file's format, which is `1`."""
    source_files: Names
    """The Lean files of the graph, from the project's root."""
    author: Any = None
    """Who wrote the tasks, and so may not review them. By default the catalog's author."""


class ScannedSpec(GraphSpec):
    tasks: list[ScannedTask]
    """The tasks on the imports among those files."""


class CompiledSpec(GraphSpec):
    core_id: str
    """The core that the slice goes with."""
    nodes: Annotated[dict[str, Nonblank], Field(min_length=1, max_length=64)]
    """A label for each of the slice's theorems, by its name. Each has to rest on permitted axioms. A use that
    passes through a theorem outside the slice leaves no edge."""
    statement_constant_whitelist: list[str] | None = None
    """The constants that are recorded of each statement. By default those of the wording file, or else those
    that the tasks require."""
    tasks: list[CompiledTask]
    """The tasks on this slice."""


class Slices(BaseModel):
    schema_version: Literal[1]
    """The version of this file's format, which is `1`."""
    slices: Annotated[
        list[Annotated[str, Field(pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")]],
        Field(min_length=1, max_length=16),
        DISTINCT,
    ]
    """The names of up to 16 slices, in lower-case letters, digits and hyphens."""


def missing_sources(document: Document, spec: GraphSpec, project: Project) -> Iterator[Problem]:
    for index, path in enumerate(spec.source_files):
        if not path.endswith(".lean") or path not in project.files:
            cause = (
                f"{path} is not a .lean file of the project; paths are relative to the Lake project's root"
            )
            yield document.problem(cause, ["source_files", index])


def task_problems(
    document: Document, index: int, task: TaskSpec, nodes: Collection[str], curriculum: Any
) -> Iterator[Problem]:
    for field, names in (("targets", task.targets), ("remove", [] if task.remove is None else [task.remove])):
        for name in names:
            if name not in nodes:
                yield document.problem(
                    f"{task.id}: {name} is not a node of its graph", ["tasks", index, field]
                )
    if curriculum and task.level not in curriculum["levels"]:
        yield document.problem(
            f"{task.id}: level {task.level} is not in the curriculum", ["tasks", index, "level"]
        )
