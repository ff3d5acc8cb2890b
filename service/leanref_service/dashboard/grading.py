"""Who may mark what on a frozen run, and how marks become the sheets that `prose score` takes.

Marks stay in their owner's draft until the run is graded. Only then do they become objects and a
job, which any token with the `grade` scope can read.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from leanref.errors import Conflict, InputError
from leanref.files.fields import identity
from leanref.files.hashing import pretty, sha256
from leanref.store import Store
from leanref.tracks.prose.frozen import FrozenRun
from leanref.tracks.prose.panel import Panel, dispute_sheet, read_resolution
from leanref.tracks.prose.worksheet import ATTESTED, blank_worksheet, read_worksheet
from leanref_service.dashboard.graders import Graders
from leanref_service.dashboard.standing import DraftMark, GradingProgress, Role, Sheet

MAX_REASON = 10_000


class Outdated(Conflict):
    """A page acts on marks that have changed since it showed them."""


@dataclass(frozen=True)
class CriterionField:
    number: int
    text: str
    mark: DraftMark
    # The two graders' marks, for a resolver only.
    initial: tuple[Mapping[str, Any], ...] = ()


@dataclass(frozen=True)
class TaskToMark:
    id: str
    # The task's position among the run's answered cores. Unlike an id, it is safe in any URL.
    number: int
    criteria: list[CriterionField]
    revision: int

    @property
    def marked(self) -> int:
        return sum(criterion.mark.complete for criterion in self.criteria)

    @property
    def complete(self) -> bool:
        return self.marked == len(self.criteria)

    @property
    def points(self) -> int:
        return sum(criterion.mark.score or 0 for criterion in self.criteria)

    @property
    def fields(self) -> dict[str, str]:
        """The marks as the form has them."""
        fields = {}
        for one in self.criteria:
            fields[f"score-{one.number}"] = "" if one.mark.score is None else str(one.mark.score)
            fields[f"reason-{one.number}"] = one.mark.rationale
        return fields


def fingerprint(tasks: Sequence[TaskToMark]) -> str:
    """A hash that changes with any mark, so that a grader attests only to the marks that they were shown."""
    return sha256(pretty([task.fields for task in tasks]))


def _with_fields(mark: DraftMark, number: int, fields: Mapping[str, str]) -> DraftMark:
    """A mark updated from the form's `score-N` and `reason-N`. What the form leaves out stays as it was."""
    # A form sends each line break as CRLF.
    reason = fields.get(f"reason-{number}", mark.rationale).replace("\r\n", "\n")
    if len(reason) > MAX_REASON:
        raise InputError(f"a reason has at most {MAX_REASON:,} characters")
    if (score := fields.get(f"score-{number}")) not in (None, "0", "1"):
        raise InputError("a score is 0 or 1")
    return DraftMark(score=mark.score if score is None else 1 if score == "1" else 0, rationale=reason)


@dataclass(frozen=True)
class GradingSession:
    """What one token can see and do while grading one frozen run."""

    store: Store
    job_id: str
    run: FrozenRun
    owner: str
    graders: Graders

    def standing(self) -> GradingProgress:
        return GradingProgress.of(self.store.drafts.of_job(self.job_id), self.owner, self.graders.gone)

    def _change(self, change: Callable[[GradingProgress], None]) -> GradingProgress:
        """Runs `change` on this token's draft, while no draft of the run can change. Returns the new
        progress.
        """
        gone, changed = self.graders.gone, []

        def apply(stored: dict[str, Any]) -> Any:
            standing = GradingProgress.of(stored, self.owner, gone)
            change(standing)
            changed.append(standing)
            return standing.mine.model_dump(mode="json")

        self.store.drafts.update(self.job_id, self.owner, apply)
        return changed[-1]

    def _panel(self, worksheets: list[Sheet]) -> Panel:
        return Panel(self.run, (worksheets[0], worksheets[1]))

    def tasks(self, standing: GradingProgress, role: Role) -> list[TaskToMark]:
        """Every criterion of every response for a grader; for a resolver, only the disputed ones."""
        disputes = {}
        if role == "resolver":
            pairs = self._panel(standing.worksheets).pairs()
            disputes = {(id, a["criterion"]): (a, b) for id, a, b in pairs if a["score"] != b["score"]}
        tasks = []
        for position, id in enumerate(self.run.answered, 1):
            marks = standing.mine.marks.get(role, {}).get(id, {})
            criteria = [
                CriterionField(
                    number, entry["criterion"], marks.get(number, DraftMark()), disputes.get((id, number), ())
                )
                for number, entry in enumerate(self.run.cores[id]["rubric"], 1)
                if role == "grader" or (id, number) in disputes
            ]
            if criteria:
                tasks.append(TaskToMark(id, position, criteria, standing.mine.revisions.get(id, 0)))
        return tasks

    def mark(self, role: str, task: TaskToMark, fields: Mapping[str, str]) -> GradingProgress:
        """Saves a task's marks. If the form's `revision` is not the stored one, its page is outdated, and it
        raises.
        """

        def change(standing: GradingProgress) -> None:
            marks = standing.mine.marks.setdefault(standing.require(role), {}).setdefault(task.id, {})
            if fields.get("revision") not in (None, str(standing.mine.revisions.get(task.id, 0))):
                raise Outdated("these marks were changed in another tab")
            for one in task.criteria:
                marks[one.number] = _with_fields(marks.get(one.number, DraftMark()), one.number, fields)
            standing.mine.revise(task.id)

        return self._change(change)

    def draft_sheet(self, standing: GradingProgress, role: Role) -> Sheet:
        """This token's worksheet or resolution, as far as it is filled in."""
        sheet = (
            blank_worksheet(self.run) if role == "grader" else dispute_sheet(self._panel(standing.worksheets))
        )
        for task in self.tasks(standing, role):
            item = sheet["items"][task.id]
            for one in task.criteria:
                entry = item["criteria"][one.number - 1] if role == "grader" else item[str(one.number)]
                entry |= one.mark.model_dump()
        return sheet

    def finish(self, role: str, name: str, shown: str | None) -> None:
        """Turns this token's marks into its attested sheet.

        `shown` is the fingerprint of the marks on the page where the grader attested.
        """

        def change(standing: GradingProgress) -> None:
            mine, now = standing.mine, datetime.now(UTC).isoformat(timespec="seconds")
            if mine.sheet and mine.sheet.get(f"{role}_id") == name and mine.attested in (None, shown):
                return  # The same form again, as from a double click.
            acting = standing.require(role)
            tasks = self.tasks(standing, acting)
            if shown not in (None, fingerprint(tasks)):
                raise Outdated("your marks were changed in another tab; read them below, and attest again")
            if left := [task.id for task in tasks if not task.complete]:
                raise InputError(f"each criterion needs a 0 or 1 and a reason; see {', '.join(left[:10])}")
            if not identity(name):
                raise InputError("give your name")
            if any(identity(name) == identity(sheet["grader_id"]) for sheet in standing.worksheets):
                raise InputError("someone of that name has graded this run; a panel needs different people")
            sheet = self.draft_sheet(standing, acting)
            if acting == "grader":
                sheet |= {"grader_id": name, "adjudicated_at": now, ATTESTED: True}
                mine.sheet = read_worksheet(self.run, pretty(sheet), "worksheet", for_panel=True)
                both = [*standing.worksheets, mine.sheet]
                mine.closes = len(both) == 2 and not dispute_sheet(self._panel(both))["items"]
            else:
                sheet |= {"resolver_id": name, "resolved_at": now}
                mine.sheet = read_resolution(self._panel(standing.worksheets), pretty(sheet))
                mine.closes = True
            mine.place, mine.attested = len(standing.finished), shown
            mine.marks.pop(acting, None)

        self._change(change)

    def close_alone(self) -> None:
        def change(standing: GradingProgress) -> None:
            if standing.finished != [standing.mine] or standing.mine.sheet is None:
                raise Conflict("only a run's one finished grader can have it scored alone")
            if standing.rivals:
                raise Conflict("a second grader has begun, and the report would show them your marks")
            standing.mine.closes = True

        self._change(change)

    def discard(self, role: str | None) -> None:
        def change(standing: GradingProgress) -> None:
            if standing.mine.sheet:
                raise Conflict("finished marks cannot be discarded")
            for core in standing.mine.marks.pop(standing.require(role or standing.role or ""), {}):
                standing.mine.revise(core)

        self._change(change)

    def note_score_job(self, score_job: str) -> None:
        """Records the scoring job in the draft that closed the run. A closed run's drafts change in no other
        way.
        """
        for owner, value in self.store.drafts.of_job(self.job_id).items():
            if value["closes"]:
                self.store.drafts.put(self.job_id, owner, {**value, "score_job": score_job})
