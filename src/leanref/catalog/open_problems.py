"""Finds a catalog's open problems: the cores that have a statement and no proof yet."""

from contextlib import suppress

from leanref.catalog.admission import admitted_ids, read_reviews
from leanref.catalog.model import Catalog
from leanref.catalog.reviews.model import field_digests
from leanref.catalog.schema import EXPORT_MANIFEST, ExportManifest
from leanref.errors import InputError
from leanref.files.reading import read_json


def open_problems(catalog: Catalog) -> set[str]:
    """The ids of the cores that are meant to have `sorry` as their whole proof.

    Such a core either sets `open_problem`, or was accepted by a review with that `sorry` in place. Any other
    `sorry` may be a proof that someone has removed, so it has to fail.
    """
    unproved = {id: core.row for id, core in catalog.cores.items() if core.is_unproved}
    meant = {id for id, row in unproved.items() if row.get("open_problem")}
    if meant == unproved.keys():
        return meant
    with suppress(InputError):  # A damaged review stops no check; `catalog status` reports it.
        if catalog.is_export:
            manifest = read_json(catalog.tree[catalog.tree.in_folder(EXPORT_MANIFEST)], EXPORT_MANIFEST)
            listed = manifest.parse(ExportManifest).open_problems
            return meant | (unproved.keys() & (admitted_ids(catalog) if listed is None else listed))
        for review in read_reviews(catalog):
            if review.id in unproved and review.verdict == "accept":
                now = field_digests(unproved[review.id])["lean_reference"]
                meant |= {review.id} if review.parts.get("lean_reference") == now else set()
    return meant
