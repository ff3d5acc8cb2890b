"""Builds the report on a run: each family's scores and baselines, and how families and tiers differ."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from leanref.files.hashing import json_line, sha256
from leanref.scoring import intervals
from leanref.scoring.totals import scorer_identity
from leanref.tracks.judgment import interval, scorer
from leanref.tracks.judgment.prompt import FAMILIES, TIERS, Family, Tier
from leanref.tracks.judgment.reference import Gold, JudgmentReference
from leanref.tracks.metadata import RunMetadata
from leanref.tracks.run import Response, Rules, Run

# A tier difference on fewer captures than this gets a warning that its interval is rough.
_FEW = 30
_CELLS = {
    (True, True): "both_right",
    (True, False): "agree_only",
    (False, True): "outcome_only",
    (False, False): "both_wrong",
}


class JudgmentRun(RunMetadata):
    track: Literal["judgment"] = "judgment"


class JudgmentResponse(Response):
    prompt_sha256: str
    # Any value is accepted, so that a malformed answer is scored as wrong and does not stop the run.
    answer: Any = None


def run_rules(reference: JudgmentReference) -> Rules:
    hashes = {task.id: {"prompt_sha256": task.prompt_sha256} for task in reference.tasks}
    return Rules(JudgmentRun, JudgmentResponse, hashes)


@dataclass(frozen=True)
class _Graded:
    task: Gold
    submitted: bool
    answer: Any
    valid: bool
    marks: list[scorer.Mark]

    @property
    def score(self) -> Fraction:
        return scorer.balanced_accuracy(self.marks)


# The graded tasks of one family and tier, by capture.
_Group = dict[str, _Graded]
_Groups = Mapping[tuple[Family, Tier], _Group]


def _grade(task: Gold, response: Mapping[str, Any] | None) -> _Graded:
    gold = {"family": task.family, "answer": task.answer}
    answer = (response or {}).get("answer")
    valid = scorer.is_valid(gold, answer)
    return _Graded(task, response is not None, answer if valid else None, valid, scorer.marks(gold, answer))


def _metrics(marks: Sequence[scorer.Mark]) -> dict[str, float]:
    return {
        "balanced_accuracy": float(scorer.balanced_accuracy(marks)),
        "accuracy": sum(right for _, right in marks) / len(marks),
    }


def _scores(family: Family, group: _Group) -> dict[str, Any]:
    graded = group.values()
    marks = [mark for task in graded for mark in task.marks]
    choices = scorer.CHOICES[family]
    constants = {choice: _metrics([(gold, gold == choice) for gold, _ in marks]) for choice in choices}
    best = max(choices, key=lambda choice: constants[choice]["accuracy"])
    return {
        **_metrics(marks),
        "mean_task_score": float(sum((task.score for task in graded), Fraction()) / len(graded)),
        "tasks": len(graded),
        "missing": sum(not task.submitted for task in graded),
        "malformed": sum(task.submitted and not task.valid for task in graded),
        "classes": {
            choice: {"right": marks.count((choice, True)), "total": sum(gold == choice for gold, _ in marks)}
            for choice in choices
        },
        "baselines": constants,
        "best_constant": {"answer": best, **constants[best]},
    }


def _family(family: Family, groups: _Groups) -> dict[str, Any]:
    first, second = (groups[family, tier] for tier in TIERS)
    pairs = [(first[capture].marks, second[capture].marks) for capture in sorted(first.keys() & second)]
    return {
        **{tier: _scores(family, groups[family, tier]) if groups[family, tier] else None for tier in TIERS},
        "tier_difference": interval.tier_difference(pairs, scorer.CHOICES[family]) if pairs else None,
    }


def _disagreement(agree: _Group, outcome: _Group) -> dict[str, Any]:
    shared = sorted(agree.keys() & outcome)
    cells = {capture: _CELLS[agree[capture].score == 1, outcome[capture].score == 1] for capture in shared}
    counts = Counter(cells.values())
    return {
        "captures": len(shared),
        **{cell: counts[cell] for cell in _CELLS.values()},
        "judge_overturned": sum(outcome[capture].task.rule == "unsupported" for capture in shared),
        "differing": [
            {
                "capture": capture,
                "kind": cell,
                "agree_id": agree[capture].task.id,
                "agree_score": float(agree[capture].score),
                "outcome_id": outcome[capture].task.id,
                "outcome_answer": outcome[capture].answer,
                "outcome_gold": outcome[capture].task.answer,
            }
            for capture, cell in cells.items()
            if cell in ("agree_only", "outcome_only")
        ],
    }


def _limits(reference: JudgmentReference, run: Run, families: Mapping[str, Any]) -> Iterator[str]:
    yield "agree measures likeness to one judge, mistakes included."
    yield "outcome covers promoted captures only, and rests on the record's support labels."
    yield "Missing and malformed answers count as wrong, and stay in the denominator."
    yield "How the answers were produced is as the run's metadata declares it; none of that was verified."
    if reference.record.synthetic:
        yield "The record is synthetic, so these scores say nothing about real editorial work."
    if any(actor.kind == "model" for actor in reference.support_labelled_by):
        yield "Some or all of the support labels are model-labelled."
    if run.is_subset:
        yield f"The run declares a subset: {len(run.selected)} of the export's {len(reference.tasks)} tasks."
    for name, family in families.items():
        if (paired := family["tier_difference"]) and paired["captures"] < _FEW:
            yield f"The tier difference of {name} rests on fewer than {_FEW} captures; its interval is rough."
        if malformed := sum(family[tier]["malformed"] for tier in TIERS if family[tier]):
            words = " or ".join(scorer.CHOICES[name])
            yield f"Malformed {name} answers: {malformed}. Each decision has to be exactly {words}."
        for tier in TIERS:
            if family[tier] and not all(cell["total"] for cell in family[tier]["classes"].values()):
                yield f"The gold of {name} {tier} has one class only, so a constant answer scores 1."


def build_report(reference: JudgmentReference, run: Run) -> dict[str, Any]:
    tasks = {task.id: task for task in reference.tasks}
    responses = {response["id"]: response for response in run.responses}
    graded = [_grade(tasks[id], responses.get(id)) for id in run.selected]
    groups: _Groups = {(family, tier): {} for family in FAMILIES for tier in TIERS}
    for one in graded:
        groups[one.task.family, one.task.tier][one.task.capture] = one
    families = {str(family): _family(family, groups) for family in FAMILIES}
    return {
        "schema_version": 1,
        "track": "judgment",
        "record": reference.record.model_dump(
            exclude={"schema_version", "verdict_fields", "verdict_phrases"}
        ),
        "support_labelled_by": [actor.model_dump() for actor in reference.support_labelled_by],
        "export": {
            "reference_sha256": sha256(json_line(reference.model_dump())),
            "seed": reference.seed,
            "counts": reference.counts,
            "tasks": len(tasks),
        },
        "run_metadata": run.metadata,
        "selection_scope": "declared-subset" if run.is_subset else "all-tasks",
        "families": families,
        "disagreement": {
            tier: _disagreement(groups["agree", tier], groups["outcome", tier]) for tier in TIERS
        },
        "results": [
            {
                **one.task.model_dump(include={"id", "family", "tier", "capture", "binding_sha256"}),
                "submitted": one.submitted,
                "valid": one.valid,
                "answer": one.answer,
                "gold": one.task.answer,
                "score": float(one.score),
            }
            for one in graded
        ],
        "raw_submissions": run.responses,
        "limits": list(_limits(reference, run, families)),
        "execution_policy_verified": False,
        **scorer_identity(scorer.RULES_VERSION, scorer, interval, intervals),
    }


def summarise(report: Mapping[str, Any]) -> dict[str, Any]:
    """The report's main figures, which give no gold answer away."""
    scores = {
        f"{family}_{tier}_balanced_accuracy": report["families"][family][tier]["balanced_accuracy"]
        for family in FAMILIES
        for tier in TIERS
        if report["families"][family][tier]
    }
    return {"tasks": len(report["results"]), "submitted": len(report["raw_submissions"]), **scores}
