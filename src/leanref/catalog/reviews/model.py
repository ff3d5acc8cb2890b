"""The data classes of a review, and of the core or graph task that is reviewed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from leanref.files.fields import identity
from leanref.files.hashing import json_line, sha256

FOLDER = "reviews"

Verdict = Literal["accept", "repair-required", "reject"]
ReviewerKind = Literal["human", "model"]


@dataclass(frozen=True)
class ReviewSubject:
    """A core or a graph task, as it is now."""

    id: str
    kind: Literal["core", "graph-task"]
    family: str
    split: str
    # A review is current while these hashes equal those that it recorded, or only `unread` parts have
    # changed.
    hashes: Mapping[str, str | None]
    # Returns a digest of each field and file that the hashes cover, to tell which of them has changed.
    parts: Callable[[], dict[str, str]] = dict
    author: str | None = None
    # Why it cannot be reviewed as it is.
    obstacle: str | None = None
    # Returns a warning for the reviewer. Unlike an obstacle, it does not prevent a review.
    warning: Callable[[], str | None] = lambda: None
    # Returns the parts that may change without making a review stale, since they do not affect what the
    # reviewer read.
    unread: Callable[["Review"], set[str]] = lambda review: set()

    def is_by(self, name: str) -> bool:
        return self.author is not None and identity(name) == identity(self.author)


@dataclass(frozen=True)
class Review:
    id: str
    verdict: Verdict
    reviewer: str
    reviewer_kind: ReviewerKind
    hashes: Mapping[str, str | None]
    parts: Mapping[str, str]
    family: str | None
    split: str | None
    file: str
    report_sha256: str
    repair_requests: list[Any] = field(default_factory=list)
    # Fields that the benchmark's summaries carry over from a report.
    limits: Mapping[str, Any] = field(default_factory=dict)
    # Why this review admits nothing, whatever its verdict.
    flaw: str | None = None
    # Whether the review was carried over from an earlier version of the core that had the same task.
    is_carried: bool = False


def field_digests(row: Mapping[str, Any]) -> dict[str, str]:
    derived = ("binding_sha256", "graph_sha256", "reference_status", "review_status")
    return {name: sha256(json_line(value))[:16] for name, value in row.items() if name not in derived}


def author_of(*authors: Any) -> str | None:
    """The first of these `author` fields that is given, each a name or an object with an `id`."""
    names = (author.get("id") if isinstance(author, Mapping) else author for author in authors)
    return next((name for name in names if isinstance(name, str)), None)
