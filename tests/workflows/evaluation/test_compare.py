"""`leanref compare`, on every track."""

import json
import re

import pytest
from scipy.stats import multinomial

from checking import run as run_job
from leanref.errors import InputError
from leanref.files.hashing import jsonl, pretty
from leanref.files.sealing import seal
from leanref.jobs.kinds.grade_lean import GradeLean
from leanref.scoring.comparison import compare
from leanref.scoring.intervals import lead
from leanref.tracks.graph.report import grade_run, load_suite, self_test
from leanref.tracks.prose.report import score_report
from leanref.tracks.registry import standing
from support import write_files
from tracks_support import GRAPH_RUN, filled


def evaluation(passed, samples=4, **changes):
    """The fields of a report that a comparison reads."""
    return {
        "kind": "evaluation",
        "first_success": False,
        "policy": {"timeout": 180},
        "environment": {"toolchain": "v1"},
        "summary": {"error": 0},
        "score": {"pass_at_k": {"1": None, str(samples): None}},
        "invalid_statements": [],
        "results": [
            {"name": name, "sha256": name, "samples": samples, "passed": n} for name, n in passed.items()
        ],
    } | changes


A, B = {"p": 4, "q": 1, "r|<b>": 2, "s": 0}, {"p": 2, "q": 0, "r|<b>": 0, "s": 1}


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(**reports):
        for name, report in reports.items():
            write_files(tmp_path / name, seal({"evaluation.json": pretty(report)}))
        return list(reports)

    return write


def test_a_leaderboard_with_paired_differences(command, folders):
    runs = folders(b=evaluation(B), a=evaluation(A))
    metrics = json.loads(command("compare", *runs, "--json").out)["metrics"]
    rows = [(row["run"], row["score"], row["solved_only_here"]) for row in metrics["pass@1"]["leaderboard"]]
    assert rows == [("a", 7 / 16, ["q", "r|<b>"]), ("b", 3 / 16, ["s"])]
    (pair,) = metrics["pass@4"]["differences"]
    assert (pair["run"], pair["difference"], pair["interval"][0] < 0 < pair["interval"][1]) == (
        "a",
        1 / 4,
        True,
    )
    assert "pass@2, on 4 tasks" in command("compare", *runs, "--k", "2").out
    markdown = command("compare", *runs, "--format", "markdown").out
    assert "| 2 | b | 0.500 (0.150 to 0.850) | 2 | -0.250 (" in markdown
    assert "Only a solved q, r\\|\\<b\\>" in markdown


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (evaluation({"p": 1}), "the tasks differ: a has q, r|<b>, s, and b does not"),
        (json.loads(json.dumps(evaluation(B)).replace('256": "q', '256": "x')), "different versions of q"),
        (evaluation(B, policy={"timeout": 9}), "the policy differs: timeout is 180 in a and 9 in b"),
        (evaluation(B, environment={"toolchain": "v2"}), 'the environment differs: toolchain is "v1" in a'),
        (evaluation(B, summary={"error": 2}), "b has no verdict for 2"),
        (
            evaluation(B, 8, first_success=True, score={"pass_at_k": {"8": None}}),
            "share no metric: a has pass@1, pass@4; b has pass@8",
        ),
        ({"kind": "evaluation"}, "b: is not a result as leanref writes it"),
    ],
)
def test_runs_that_differ_are_not_ranked(command, folders, other, message):
    assert message in command("compare", *folders(a=evaluation(A), b=other), code=2).err


def test_runs_are_ranked_within_groups_and_drawn_together(command, folders):
    grouped = evaluation(A)
    for row in grouped["results"]:
        row["groups"] = {"topic": ["<first>" if row["name"] in "pq" else "second"]}
    runs = folders(a=grouped, b=evaluation(B))
    groups = json.loads(command("compare", *runs, "--by", "topic", "--json").out)["breakdown"]["topic"]
    found = {label: [row["score"] for row in one["pass@1"]["leaderboard"]] for label, one in groups.items()}
    assert found == {"<first>": [5 / 8, 2 / 8], "second": [2 / 8, 1 / 8]}
    page = command("compare", *runs, "--by", "topic", "--format", "html").out
    assert re.findall("<title>(.*pass@2.*?)</title>", page) == ["a: pass@2 is 58.3%", "b: pass@2 is 33.3%"]
    assert "pass@4, topic=&lt;first&gt;, on 2 tasks" in page
    assert "they have topic" in command("compare", *runs, "--by", "year", code=2).err


def lead_on(wins, losses, ties):
    outcomes = [(1, 0)] * wins + [(0, 1)] * losses + [(0, 0)] * ties
    ours, theirs = ([[(pair[side], 1)] for pair in outcomes] for side in (0, 1))
    return lead(theirs, ours).interval


def test_three_wins_out_of_three_prove_nothing_and_thirty_do():
    assert lead_on(3, 0, 0) == [-0.2, 1]
    assert lead_on(0, 0, 3)[0] < 0 < lead_on(0, 0, 3)[1]
    assert lead_on(30, 0, 0)[0] > 0.75


def test_the_paired_interval_covers_the_truth_on_three_tasks():
    """Every outcome is weighed by its chance, so nothing is simulated."""
    outcomes = [(wins, losses, 3 - wins - losses) for wins in range(4) for losses in range(4 - wins)]
    found = {outcome: lead_on(*outcome) for outcome in outcomes}
    for win, loss in [(0.5, 0.5), (0.1, 0.1), (0.3, 0.1), (0.5, 0), (0.7, 0.1), (0.9, 0.05)]:
        covered = [one for one, (low, high) in found.items() if low <= win - loss <= high]
        assert sum(multinomial.pmf(one, 3, [win, loss, 1 - win - loss]) for one in covered) >= 0.95


def test_an_edited_result_is_refused(command, folders, tmp_path):
    runs = folders(a=evaluation(A), b=evaluation(B))
    write_files(tmp_path, {"b/evaluation.json": pretty(evaluation(A))})
    assert "does not match its hash" in command("compare", *runs, code=2).err


def scores(*reports):
    found = compare([standing(str(place), report) for place, report in enumerate(reports)])["metrics"]
    return {name: {row["run"]: row["score"] for row in one["leaderboard"]} for name, one in found.items()}


def test_prose_and_graph_runs_keep_their_own_scores_and_are_never_mixed(run, sample):
    prose = [score_report(run, pretty(filled(run, scores=marks))) for marks in ([1] * 8, [1, 0] * 4)]
    assert scores(*prose) == {
        "points": {str(n): one["points"] / one["max_points"] for n, one in enumerate(prose)}
    }
    suite = load_suite(sample.tree)
    silent = grade_run(suite, pretty(GRAPH_RUN), jsonl([]))
    assert scores(silent, self_test(suite) | {"run_metadata": GRAPH_RUN}) == {"points": {"0": 0, "1": 1}}
    with pytest.raises(InputError, match="the tracks differ: 0 is on prose, and 1 on graph"):
        scores(prose[0], silent)


def test_lean_jobs_are_compared_under_one_time_limit():
    def job(proof, **fields):
        pair = {"id": "a", "target": "theorem a : 1 = 1 := sorry", "source": proof, "read": "response"}
        return run_job(GradeLean(pairs=[pair], **fields))

    right = job("rfl")
    assert scores(right, job("skip")) == {"passed": {"0": 1, "1": 0}}
    with pytest.raises(InputError, match=r"the policy differs: timeout is 180\.0 in 0 and 99\.0 in 1"):
        scores(right, job("rfl", timeout=99))
