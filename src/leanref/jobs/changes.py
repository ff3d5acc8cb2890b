"""Finds what changed between two checks. It reads only their views, which any release may have written."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from leanref.common import some_of
from leanref.errors import InputError
from leanref.files.reading.document import describe
from leanref.jobs.change_words import HEADINGS
from leanref.lean.verdict import OPEN_PROBLEM, VerdictName

# An item is "much slower" if it takes this many times as long, and also this many seconds more.
SLOWER_FACTOR, SLOWER_SECONDS = 2, 2


class _Text(BaseModel):
    text: str
    sha256: str


class _Definition(_Text):
    name: str


class _ComparedStatement(_Text):
    definitions: list[_Definition] = []


class _Review(BaseModel):
    state: str
    changed: list[str] = []


class _ComparedItem(BaseModel):
    id: str
    verdict: VerdictName
    reason: str | None = None
    axioms: list[str] = []
    seconds: float = 0
    input_sha256: str | None = None
    modules_sha256: str | None = None
    dependencies_sha256: str | None = None
    lean_options: dict[str, Any] = {}
    compare_with_source: bool = True
    # A result from release 0.1.0 has none of the fields below.
    declaration: str | None = None
    statement_sha256: str | None = None
    meaning_sha256: str | None = None
    statement: _ComparedStatement | None = None
    review: _Review | None = None
    blocked_by: list[str] = []

    @property
    def outcome(self) -> str:
        return f"{self.verdict} ({self.reason})" if self.reason else self.verdict

    @property
    def inputs(self) -> tuple[object, ...]:
        return self.input_sha256, self.modules_sha256, self.dependencies_sha256, self.lean_options


class _Catalog(BaseModel):
    name: str
    is_subset: bool = False


class _Toolchain(BaseModel):
    name: str


class _Policy(BaseModel):
    permitted_axioms: list[str] = []


class _Check(BaseModel):
    kind: Literal["check-lean"]
    result_sha256: str | None = None
    toolchain: _Toolchain
    policy: _Policy = _Policy()
    catalog: _Catalog | None = None
    items: list[_ComparedItem]

    @property
    def is_subset(self) -> bool:
        return bool(self.catalog and self.catalog.is_subset)


def _read(view: Mapping[str, Any]) -> _Check:
    try:
        return _Check.model_validate(view)
    except ValidationError as error:
        raise InputError(f"is not a result of `leanref check`: {describe(error.errors()[0])}") from None


def require_baseline(view: Mapping[str, Any], *, of_catalog: bool) -> None:
    """Raises unless `view` is a check of the right sort: of a catalog if `of_catalog`, or else of files."""
    if bool(_read(view).catalog) != of_catalog:
        sorts = ("files", "a catalog") if of_catalog else ("a catalog", "files")
        raise InputError("is a check of {}, but this is one of {}".format(*sorts))


def _definitions(before: _ComparedStatement, after: _ComparedStatement) -> list[dict[str, str | None]]:
    """The definitions that differ. Edited ones come first, then those that only one side uses."""
    old, new = ({one.name: one for one in side.definitions} for side in (before, after))
    edited = [name for name in new if name in old and old[name].sha256 != new[name].sha256]
    return [
        {
            "name": name,
            "before": old[name].text if name in old else None,
            "after": new[name].text if name in new else None,
        }
        for name in (*edited, *sorted(old.keys() ^ new.keys()))
    ]


def _statement_change(before: _ComparedStatement | None, after: _ComparedStatement | None) -> dict[str, Any]:
    message = "its statement changed"
    if not (before and after):
        return {"message": message, "before": None, "after": None, "definitions": []}
    definitions = _definitions(before, after)
    if before.sha256 == after.sha256:
        edited = [one for one in definitions if one["before"] and one["after"]] or definitions
        message += f" through {some_of([str(one['name']) for one in edited]) or 'a distant definition'}"
    elif before.text == after.text:
        message += " in a part that is not printed, such as an instance or an implicit argument"
    return {"message": message, "before": before.text, "after": after.text, "definitions": definitions}


class _Comparison:
    def __init__(self, before: _Check, after: _Check) -> None:
        self.before, self.after = before, after
        self.changes: list[dict[str, Any]] = []
        # The ids of the items that could not be compared, keyed by what was not compared and why.
        self.gaps: dict[tuple[str, str], list[str]] = {}

    def _add(self, kind: str, item: _ComparedItem, message: str, **fields: Any) -> None:
        named = {"id": item.id, "declaration": item.declaration}
        self.changes.append({"kind": kind, **named, "message": message, **fields})

    def _skip(self, what: str, item: _ComparedItem, why: str) -> None:
        self.gaps.setdefault((what, why), []).append(item.id)

    def compare(self) -> None:
        old, new = ({item.id: item for item in side.items} for side in (self.before, self.after))
        gone = [] if self.after.is_subset else [item for item in old.values() if item.id not in new]
        for item in gone:
            self._add("removed", item, "no longer checked", before=item.outcome)
        # Cores are also matched by their theorem's name, so that a new id cannot hide a changed statement.
        renamed = {item.declaration: item for item in gone if item.declaration}
        for item in new.values():
            if earlier := old.get(item.id):
                self._verdict(earlier, item)
                self._time(earlier, item)
                if self.after.catalog:
                    self._statement(earlier, item)
                    self._review(earlier, item)
            elif self.before.is_subset:
                self._skip("presence", item, "the baseline checked only some of its cores")
            else:
                self._add("added", item, f"new, {item.outcome}", after=item.outcome)
                if item.declaration in renamed:
                    self._statement(renamed[item.declaration], item)

    def _verdict(self, before: _ComparedItem, after: _ComparedItem) -> None:
        for side, item in (("the baseline", before), ("this check", after)):
            if item.verdict == "error":
                return self._skip("verdict", after, f"{side} has no verdict: {item.outcome}")
        outcomes = {"before": before.outcome, "after": after.outcome}
        if before.verdict == "passed" != after.verdict:
            cause = f"blocked by {some_of(after.blocked_by)}" if after.blocked_by else after.outcome
            self._add("newly-failing", after, cause, **outcomes, blocked_by=after.blocked_by)
        elif before.verdict != "passed" == after.verdict:
            self._add("newly-passing", after, f"passed; before, {before.outcome}", **outcomes)
        elif before.verdict == "passed" and after.reason == OPEN_PROBLEM != before.reason:
            self._add(
                "newly-failing",
                after,
                "it had a proof, and is now an open problem",
                **outcomes,
                blocked_by=[],
            )
        elif after.verdict == "passed" and before.reason == OPEN_PROBLEM != after.reason:
            self._add("newly-passing", after, "it was an open problem, and now has a proof", **outcomes)
        # A check that ended before its audit lists no axioms, whatever the proof used.
        was_audited = (before.verdict == "passed" or before.axioms) and before.reason != OPEN_PROBLEM
        if was_audited and (axioms := sorted(set(after.axioms).difference(before.axioms))):
            self._add("new-axioms", after, f"now rests on {', '.join(axioms)}", axioms=axioms)
        return None

    def _has_same_inputs(self, before: _ComparedItem, after: _ComparedItem) -> bool:
        is_extracted = before.input_sha256 is not None
        return (
            is_extracted and before.inputs == after.inputs and self.before.toolchain == self.after.toolchain
        )

    def _time(self, before: _ComparedItem, after: _ComparedItem) -> None:
        """Reports a slowdown, unless the inputs are the same: then only the machine can have caused it."""
        if not before.verdict == after.verdict == "passed" or self._has_same_inputs(before, after):
            return
        old, new = before.seconds, after.seconds
        if old and new >= max(SLOWER_FACTOR * old, old + SLOWER_SECONDS):
            self._add("slower", after, f"{old:.1f} s before, {new:.1f} s now", before=old, after=new)

    def _has_other_task(self, before: _ComparedItem, after: _ComparedItem) -> bool:
        """Whether the tasks' meanings differ, with the same Lean and dependencies.

        That can happen though the source theorem is the same, as when two exports are checked in one project.
        """
        meanings = {before.meaning_sha256, after.meaning_sha256} - {None}
        is_pinned_alike = before.dependencies_sha256 == after.dependencies_sha256
        return len(meanings) > 1 and is_pinned_alike and self.before.toolchain == self.after.toolchain

    def _statement(self, before: _ComparedItem, after: _ComparedItem) -> None:
        if (
            before.verdict == after.verdict == "passed"
            and before.meaning_sha256 == after.meaning_sha256 is not None
        ):
            pass
        elif before.statement_sha256 and after.statement_sha256:
            if before.statement_sha256 != after.statement_sha256:
                self._add("statement", after, **_statement_change(before.statement, after.statement))
            elif self._has_other_task(before, after):
                self._add("statement", after, **_statement_change(None, None))
        elif "error" in (before.verdict, after.verdict):
            side, item = ("the baseline", before) if before.verdict == "error" else ("this check", after)
            self._skip("statement", after, f"{side} has no verdict: {item.outcome}")
        elif self._has_same_inputs(before, after):
            pass
        elif not (before.compare_with_source and after.compare_with_source):
            self._skip("statement", after, "a core without `compare_with_source` has no recorded statement")
        elif not before.declaration:
            self._skip(
                "statement",
                after,
                "the sources changed, and the baseline is from a release that kept no statements",
            )
        else:
            side = "in the baseline" if after.statement_sha256 else "now"
            self._skip("statement", after, f"Lean gave none {side}, as when a module does not build")

    def _review(self, before: _ComparedItem, after: _ComparedItem) -> None:
        if not after.review:
            self._skip("review", after, "the reviews cannot be read; see `leanref catalog status`")
        elif after.review.state != "stale":
            pass
        elif not before.review:
            self._skip("review", after, "stale now, but the baseline has no review states")
        elif before.review.state != "stale":
            changed = after.review.changed
            message = f"changed since its review: {some_of(changed)}" if changed else "its review is stale"
            self._add("stale-review", after, message, before=before.review.state, changed=changed)

    def notes(self) -> Iterator[str]:
        before, after = self.before, self.after
        if before.catalog and after.catalog and before.catalog.name != after.catalog.name:
            yield f"The baseline is of the catalog {before.catalog.name}, and this is {after.catalog.name}."
        if permitted := sorted(set(after.policy.permitted_axioms).difference(before.policy.permitted_axioms)):
            yield f"Newly permitted axioms: {', '.join(permitted)}."
        unseen = "Statements are not followed into its definitions."
        if before.toolchain != after.toolchain:
            yield f"Lean went from {before.toolchain.name} to {after.toolchain.name}. {unseen}"
        old, new = ({item.dependencies_sha256 for item in side.items} - {None} for side in (before, after))
        if old and new and old != new:
            yield "Lake's dependencies changed. Statements are followed only into those that are folders."


def compare_checks(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that a baseline adds to a view: `changes`, and in `baseline` what could not be compared."""
    now = _read(after)
    require_baseline(before, of_catalog=bool(now.catalog))
    comparison = _Comparison(_read(before), now)
    comparison.compare()
    order = list(HEADINGS)
    return {
        "changes": sorted(comparison.changes, key=lambda change: (order.index(change["kind"]), change["id"])),
        "baseline": {
            "result_sha256": comparison.before.result_sha256,
            "not_compared": [
                {"what": what, "why": why, "ids": ids} for (what, why), ids in comparison.gaps.items()
            ],
            "notes": list(comparison.notes()),
        },
    }


def unvouched_statements(view: Mapping[str, Any]) -> dict[str, str]:
    """The cores whose statements changed or could not be compared, each with the reason."""
    gaps = (gap for gap in view["baseline"]["not_compared"] if gap["what"] in ("statement", "presence"))
    unknown = {id: f"its statement was not compared: {gap['why']}" for gap in gaps for id in gap["ids"]}
    return unknown | {one["id"]: one["message"] for one in view["changes"] if one["kind"] == "statement"}
