"""A stored catalog's cores, as its page shows them to those who may see gold."""

from dataclasses import dataclass
from functools import lru_cache

from leanref.catalog.admission import Status, core_statuses
from leanref.catalog.load import load_catalog
from leanref.files.tree import Tree
from leanref.store import Store
from leanref_service.large import LARGE_BYTES
from leanref_service.service import Service


@dataclass(frozen=True)
class ShownCore:
    title: str
    declaration: str
    source_file: str
    has_lean: bool
    # What a solver is given.
    task: str | None
    question: str | None
    review: Status


def _read(store: Store, digest: str) -> dict[str, ShownCore]:
    catalog = load_catalog(Tree.load(digest, store.objects))
    reviews = core_statuses(catalog)
    return {
        name: ShownCore(
            title=core.row.get("title") or "",
            declaration=core.row.get("declaration") or "",
            source_file=core.row.get("source_file") or "",
            has_lean=core.lean_enabled,
            task=core.row.get("lean_task") if core.lean_enabled else None,
            question=core.row.get("question"),
            review=reviews[name],
        )
        for name, core in catalog.cores.items()
    }


@lru_cache(maxsize=4)
def cores_of(service: Service, digest: str) -> dict[str, ShownCore]:
    """A catalog's cores by id, in the catalog's order."""
    objects = service.store.objects
    if sum(objects.sizes(Tree.load(digest, objects).hashes.values()).values()) > LARGE_BYTES:
        return service.large.call(digest, None, _read, digest)
    return _read(service.store, digest)
