"""The base class of the kinds that run no Lean, and do their whole work as one item."""

from abc import abstractmethod
from collections.abc import Sequence

from leanref.files.tree import Objects, Tree
from leanref.jobs.kind import Context, Item, Kind, Outcome, Plan, R, Result
from leanref.lean.project.named import Environments


class SingleItemKind(Kind[R]):
    @abstractmethod
    def build(self, request: R, objects: Objects) -> Result:
        """Makes the result from the inputs alone. It must be quick, as planning calls it to validate them."""

    @abstractmethod
    def inputs(self, request: R, objects: Objects) -> set[str | None]: ...

    def admit(self, request: R, result: Result, objects: Objects) -> None:
        """Refuses a valid request that should not be accepted now. Only planning calls it."""

    def claim(self, request: R, result: Result) -> tuple[str, str] | None:
        return None

    def plan(self, request: R, objects: Objects, environments: Environments) -> Plan:
        result = self.build(request, objects)
        self.admit(request, result, objects)
        inputs = frozenset(filter(None, self.inputs(request, objects)))
        return Plan([Item("run", request.model_dump())], inputs, claim=self.claim(request, result))

    def run(self, item: Item, context: Context) -> Outcome:
        result = self.build(self.request.model_validate(item.data), context.objects)
        files = {name: context.objects.put(data) for name, data in result.files.items()}
        return Outcome(item.id, data={"files": files, "main": result.main, "summary": dict(result.summary)})

    def assemble(self, request: R, outcomes: Sequence[Outcome], objects: Objects) -> Result:
        data = outcomes[0].data
        return Result(dict(Tree(data["files"], objects)), data["main"], data["summary"])


def tree_objects(digest: str, objects: Objects) -> set[str]:
    """A tree's own hash and those of its files."""
    return {digest, *Tree.load(digest, objects).hashes.values()}
