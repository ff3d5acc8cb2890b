"""Applies the catalog's rules of review and admission to graph tasks."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from leanref.catalog import admission
from leanref.catalog.model import Catalog
from leanref.catalog.reviews.model import ReviewSubject, field_digests
from leanref.catalog.schema import CURRICULUM
from leanref.tracks.graph.rows import GraphTask
from leanref.tracks.graph.rules import RULES_VERSION

SUMMARY = "graph-editorial-review.json"

_SCOPE = "Editorial review by the people or models named. It certifies neither necessity nor difficulty."


def graph_subjects(catalog: Catalog, tasks: Mapping[str, GraphTask]) -> dict[str, ReviewSubject]:
    path = catalog.tree.in_folder(CURRICULUM)
    shared = {
        "curriculum_sha256_lf": catalog.project.sha256_lf(path) if path in catalog.tree else None,
        "scorer_rules": str(RULES_VERSION),
    }
    return {
        id: ReviewSubject(
            id=id,
            kind="graph-task",
            family=task.family,
            split=task.row["split"] if task.row else catalog.split,
            hashes={"binding_sha256": task.row["binding_sha256"] if task.row else None, **shared},
            parts=partial(field_digests, task.row or {}),
            author=task.author,
            obstacle=task.obstacle,
        )
        for id, task in tasks.items()
    }


def graph_statuses(catalog: Catalog, tasks: Mapping[str, GraphTask]) -> dict[str, admission.Status]:
    return admission.statuses(catalog, graph_subjects(catalog, tasks), SUMMARY)


def summary(found: Mapping[str, admission.Status]) -> dict[str, Any]:
    accepted = sum(status.admitted for status in found.values())
    progress = "complete-for-current-tasks" if accepted == len(found) else "partial"
    return {
        "scope": _SCOPE,
        "accepted_tasks": accepted,
        "total_tasks": len(found),
        "editorial_status": progress if accepted else "pending",
        "difficulty_calibrated": False,
        "model_performance_measured": False,
        "admission_round": None,
        "repair_round": None,
        "items": {id: dict(status.entry) for id, status in found.items()},
    }
