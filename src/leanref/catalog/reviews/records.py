"""Reads and creates leanref's own review records, `reviews/<id>/<n>.json`.

Each verdict gets a new file, which is never rewritten.
"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict

from leanref.catalog.reviews.model import FOLDER, Review, ReviewerKind, ReviewSubject, Verdict
from leanref.errors import InputError, Problem
from leanref.files.fields import Nonblank, Problems, Timestamp
from leanref.files.hashing import pretty, sha256
from leanref.files.reading import read_json
from leanref.files.tree import Tree


class Carried(BaseModel):
    """The grounds on which a verdict was carried over from an earlier version of the core."""

    model_config = ConfigDict(extra="forbid")

    from_report_sha256: str
    changed: list[str]
    # The hash of the task's meaning, and the commit that it was compared with, if a comparison was needed.
    statement_sha256: str
    compared_with: str | None = None


class ReviewRecord(BaseModel):
    model_config = ConfigDict(extra="forbid")

    schema_version: Literal[1]
    id: str
    family: str
    split: str
    verdict: Verdict
    reviewer: Nonblank
    reviewer_kind: ReviewerKind
    reviewed_at: Timestamp
    note: str
    repair_requests: list[Nonblank]
    hashes: dict[str, str | None]
    parts: dict[str, str]
    carried: Carried | None = None

    def as_written(self) -> bytes:
        return pretty(self.model_dump(exclude=None if self.carried else {"carried"}))


def _paths(tree: Tree) -> list[tuple[int, str]]:
    pattern = re.compile(rf"{re.escape(tree.in_folder(FOLDER))}/[^/]+/(\d{{1,9}})\.json")
    return sorted((int(match[1]), path) for path in tree if (match := pattern.fullmatch(path)))


def read_records(tree: Tree) -> list[Review]:
    """Each item's records, oldest first."""
    problems, reviews = Problems(), []
    for _, path in _paths(tree):
        with problems.collect():
            record = read_json(tree[path], path).parse(ReviewRecord)
            reviews.append(
                Review(
                    id=record.id,
                    verdict=record.verdict,
                    reviewer=record.reviewer,
                    reviewer_kind=record.reviewer_kind,
                    hashes=record.hashes,
                    parts=record.parts,
                    family=record.family,
                    split=record.split,
                    file=path,
                    report_sha256=sha256(record.as_written()),
                    is_carried=record.carried is not None,
                    repair_requests=record.repair_requests,
                )
            )
    problems.refuse()
    return reviews


def new_record(
    tree: Tree,
    subject: ReviewSubject,
    verdict: Verdict,
    reviewer: str,
    reviewer_kind: ReviewerKind,
    note: str = "",
    repair_requests: Sequence[str] = (),
    carried: Carried | None = None,
) -> tuple[str, bytes]:
    """The next record's path within the catalog's folder, and its bytes."""
    requests = [request for request in repair_requests if request.strip()]
    refusals = {
        f"cannot be reviewed: {subject.obstacle}": subject.obstacle,
        "needs a reviewer's name": not reviewer.strip(),
        f"was written by {reviewer}, and an author cannot review their own work": subject.is_by(reviewer),
        "cannot be accepted while repairs are requested": verdict == "accept" and requests,
        "needs a --repair or a --note that says what to mend": verdict == "repair-required"
        and not (requests or note.strip()),
    }
    if problems := [Problem(f"{subject.id} {why}") for why, applies in refusals.items() if applies]:
        raise InputError(problems)
    record = ReviewRecord(
        schema_version=1,
        id=subject.id,
        family=subject.family,
        split=subject.split,
        verdict=verdict,
        reviewer=reviewer.strip(),
        reviewer_kind=reviewer_kind,
        reviewed_at=datetime.now(UTC).isoformat(timespec="seconds"),
        note=note,
        repair_requests=requests,
        hashes=dict(subject.hashes),
        parts=subject.parts(),
        carried=carried,
    )
    folder = f"{FOLDER}/{quote(subject.id, safe='')}"
    taken = (number for number, path in _paths(tree) if path.startswith(tree.in_folder(folder) + "/"))
    return f"{folder}/{max(taken, default=0) + 1}.json", record.as_written()
