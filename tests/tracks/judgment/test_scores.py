import json
import random

import pytest
from sklearn.metrics import accuracy_score, balanced_accuracy_score

from leanref.errors import InputError
from leanref.files.hashing import jsonl, pretty
from leanref.scoring.comparison import compare
from leanref.tracks.judgment.reference import read_reference
from leanref.tracks.judgment.report import build_report, run_rules, summarise
from leanref.tracks.judgment.scorer import CHOICES
from leanref.tracks.registry import standing
from leanref.tracks.run import read_run

METADATA = {
    "run_id": "r",
    "model": "m",
    "model_version": "1",
    "created_at": "2026-01-01T00:00:00Z",
    "attempt_policy": "first-attempt",
    "tools": [],
    "seed": None,
}
MISSING = object()
TIERS = ("t1", "t2")


@pytest.fixture(scope="module")
def reference(make):
    """Forty captures of uneven size and balance, of which every fourth is unsupported."""
    draw = random.Random(1)
    files = {"support.jsonl": "".join(make.labels(str(n), a=False) for n in range(0, 39, 4))}
    for n in range(39):
        more = [make.claim(f"x{i}", draw.choice(["promote", "decline", "decline"])) for i in range(n % 6)]
        files[f"vault/{n}.md"] = make.capture(make.claim(), make.claim("b", "decline"), *more)
    return make.tasks(files).reference


def row(task, answer):
    return {"id": task.id, "prompt_sha256": task.prompt_sha256, "attempt": 1, "answer": answer}


def run(reference, rows, **metadata):
    return read_run(pretty(METADATA | metadata), jsonl(rows), run_rules(reference))


def grade(reference, strategy, **metadata):
    answers = ((task, strategy(task)) for task in reference.tasks)
    rows = [row(task, answer) for task, answer in answers if answer is not MISSING]
    return build_report(reference, run(reference, rows, **metadata))


def by(choose):
    """A strategy that picks each decision from its family's two choices."""

    def strategy(task):
        choices = CHOICES[task.family]
        return {id: choose(choices) for id in task.answer} if task.family == "agree" else choose(choices)

    return strategy


def cells(report):
    return [report["families"][family][tier] for family in CHOICES for tier in TIERS]


@pytest.mark.parametrize("index", [0, 1])
def test_every_constant_scores_exactly_a_half(reference, index):
    report = grade(reference, by(lambda choices: choices[index]))
    assert [cell["balanced_accuracy"] for cell in cells(report)] == [0.5] * 4
    assert {result["score"] for result in report["results"] if result["family"] == "agree"} == {0.5}
    outcome = report["families"]["outcome"]["t1"]
    assert (
        outcome["accuracy"]
        == outcome["baselines"][CHOICES["outcome"][index]]["accuracy"]
        == (0.75, 0.25)[index]
    )
    assert outcome["best_constant"] == {"answer": "promote_now", "accuracy": 0.75, "balanced_accuracy": 0.5}


def test_gold_scores_one(reference):
    report = grade(reference, lambda task: task.answer)
    assert {(cell["balanced_accuracy"], cell["accuracy"]) for cell in cells(report)} == {(1, 1)}
    assert report["record"]["terms"] == "No training."
    assert "promote" not in json.dumps(summarise(report))


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize("seed", range(4))
def test_scores_equal_scikit_learns_on_random_answers(reference, seed):
    draw = random.Random(seed)
    answers = {
        task.id: by(draw.choice)(task) if draw.random() > 0.1 * seed else MISSING for task in reference.tasks
    }
    report = grade(reference, lambda task: answers[task.id])
    for family in CHOICES:
        for tier in TIERS:
            pairs = []
            for task in (task for task in reference.tasks if (task.family, task.tier) == (family, tier)):
                answer = answers[task.id]
                if family == "outcome":
                    pairs.append((task.answer, "none" if answer is MISSING else answer))
                else:
                    pairs += [
                        (gold, "none" if answer is MISSING else answer[id])
                        for id, gold in task.answer.items()
                    ]
            truth, given = zip(*pairs, strict=True)
            cell = report["families"][family][tier]
            assert cell["balanced_accuracy"] == pytest.approx(
                balanced_accuracy_score(truth, given), abs=1e-12
            )
            assert cell["accuracy"] == pytest.approx(accuracy_score(truth, given), abs=1e-12)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda gold: MISSING,
        lambda gold: None,
        lambda gold: [gold],
        lambda gold: json.dumps(gold),
        lambda gold: {**gold, "c99": "promote"} if isinstance(gold, dict) else gold.upper(),
        lambda gold: {**gold, "c1": []} if isinstance(gold, dict) else {"answer": gold},
        lambda gold: {"c1": gold["c1"]} if isinstance(gold, dict) else True,
    ],
)
def test_a_missing_or_malformed_answer_is_wrong(reference, spoil):
    for cell in cells(grade(reference, lambda task: spoil(task.answer))):
        assert (cell["balanced_accuracy"], cell["tasks"], cell["missing"] + cell["malformed"]) == (0, 40, 40)


def test_the_tier_difference_is_paired(reference):
    captures = sorted({task.capture for task in reference.tasks})

    def difference(t1, t2):
        right = {"t1": captures[:t1], "t2": captures[:t2]}
        report = grade(reference, lambda task: task.answer if task.capture in right[task.tier] else None)
        for family in report["families"].values():
            expected = family["t2"]["balanced_accuracy"] - family["t1"]["balanced_accuracy"]
            assert family["tier_difference"]["balanced_accuracy"]["difference"] == pytest.approx(expected)
        return report["families"]["outcome"]["tier_difference"]["accuracy"]

    assert difference(20, 20) == {"difference": 0, "interval": [0, 0]}
    # Twenty of forty captures gain, so the bounds are Binomial(40, 1/2)'s quantiles: 14 and 26.
    assert difference(10, 30) == {"difference": 0.5, "interval": pytest.approx([14 / 40, 26 / 40], abs=0.026)}


def test_disagreement_names_the_captures(reference):
    report = grade(reference, lambda task: task.answer if task.family == "agree" else "promote_now")
    table = report["disagreement"]["t2"]
    assert (table["both_right"], table["agree_only"], table["judge_overturned"]) == (30, 10, 10)
    assert {entry["capture"] for entry in table["differing"]} == {f"{n}.md" for n in range(0, 39, 4)}


def test_a_subset_is_declared_and_said(reference):
    ids = [task.id for task in reference.tasks if task.family == "agree"][:2]
    report = grade(reference, lambda task: MISSING, task_ids=ids)
    assert report["selection_scope"] == "declared-subset"
    assert report["families"]["outcome"] == {"t1": None, "t2": None, "tier_difference": None}
    assert report["families"]["agree"]["tier_difference"]["accuracy"]["interval"] is None
    assert any("2 of the export's 160" in limit for limit in report["limits"])


def test_a_run_that_breaks_the_shared_rules_is_refused(reference):
    a, b, c = (row(task, None) for task in reference.tasks[:3])
    rows = [a, a, b | {"attempt": 2}, c | {"prompt_sha256": "0" * 64}, c | {"id": "nope"}]
    with pytest.raises(InputError) as raised:
        run(reference, rows)
    assert [problem.line for problem in raised.value.problems] == [2, 3, 4, 5]


def test_edited_gold_is_refused(reference):
    edited = pretty(reference.model_dump()).replace(b'"hold_for_verification"', b'"promote_now"', 1)
    with pytest.raises(InputError, match="was changed after the export"):
        read_reference(edited, "reference.json")


def test_a_comparison_has_the_reports_own_scores(reference):
    draw = random.Random(2)
    reports = {name: grade(reference, by(draw.choice)) for name in "ab"}
    metrics = compare([standing(name, report) for name, report in reports.items()])["metrics"]
    for family in CHOICES:
        for tier in TIERS:
            rows = metrics[f"{family} {tier} balanced accuracy"]["leaderboard"]
            own = {name: one["families"][family][tier]["balanced_accuracy"] for name, one in reports.items()}
            assert {row["run"]: row["score"] for row in rows} == own
