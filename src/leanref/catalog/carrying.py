"""Decides which stale reviews may be carried over, because the task still reads and means the same."""

from collections.abc import Mapping
from dataclasses import dataclass

from leanref.catalog.admission import Status, core_subjects, is_current
from leanref.catalog.model import Catalog, Core
from leanref.catalog.reviews.model import Review, ReviewSubject
from leanref.lean.project.files import MANIFEST, TOOLCHAIN
from leanref.syntax.header import split_header

# Fields that neither a solver nor a grader reads.
_UNREAD = {
    *("source_sha256_lf", "source_line", "declaration", "source_file"),
    *("lean_reference", "reference_text", "reference_helpers"),
}
# If these files change, no review is carried over: a statement's hash does not cover the definitions in
# Lean's own library or in a pinned package.
_PINS = (TOOLCHAIN, MANIFEST)


@dataclass(frozen=True)
class ReviewToCarry:
    review: Review
    changed: list[str]
    # Whether Lean has to compare the task's old and new meanings. It need not if only the theorem's own file
    # changed, because a task never imports that file.
    needs_comparing: bool


def candidate(core: Core, subject: ReviewSubject, status: Status) -> ReviewToCarry | str:
    """A stale core's review as a candidate for carrying over, or else the reason why it cannot be one."""
    review, changed = status.review, list(status.changed)
    if not review or review.verdict != "accept":
        return "its latest review did not accept it"
    if not changed:
        return "; ".join(status.entry["issues"])
    if not core.lean_enabled:
        return "it has no Lean task whose meaning could be compared"
    if not core.reference or not core.reference.compare_with_source:
        return "its task is not compared with its source"
    fields = {name for name in changed if name in core.row or name in review.parts}
    unread = _UNREAD | subject.unread(review)
    # Moving a module changes the task's imports, which is allowed. `as_reviewed` checks that the rest of the
    # task's text is unchanged.
    fields -= {"imports", "lean_task"} if "imports" in fields else set()
    if read := sorted(name for name in fields - unread if not name.startswith(("file ", "dependency "))):
        return f"its {', '.join(read)} changed"
    if pins := [name for name in _PINS if f"file {name}" in changed]:
        return f"{' and '.join(pins)} changed"
    needs_comparing = not (subject.unread(review) and unread.issuperset(changed))
    if needs_comparing and core.row.get("supporting_declarations"):
        return "files changed that its additional_source_declarations may rest on"
    return ReviewToCarry(review, changed, needs_comparing)


def _without_header(core: Core) -> str:
    task: str = core.row["lean_task"]
    return task[split_header(task)[1] :].strip()


def as_reviewed(earlier: Catalog, now: Catalog, candidates: Mapping[str, ReviewToCarry]) -> list[str]:
    """The ids of the candidates that the `earlier` catalog holds exactly as they were reviewed.

    That catalog must also pin the same Lean and dependencies as `now`, and the task's text must be the same
    in both, apart from its imports.
    """
    pins = [
        [one.project.sha256_lf(name) for name in _PINS if name in one.project.files] for one in (earlier, now)
    ]
    subjects = core_subjects(earlier) if pins[0] == pins[1] else {}
    same = (id for id, one in candidates.items() if id in subjects and is_current(subjects[id], one.review))
    return [id for id in same if _without_header(earlier.cores[id]) == _without_header(now.cores[id])]
