import json
from dataclasses import replace

import pytest

from leanref.files.hashing import json_line, jsonl, pretty, sha256
from leanref.files.tree import MemoryObjects, Tree
from leanref.tracks.graph import rules
from leanref.tracks.graph.report import grade_run, load_suite, self_test
from leanref.tracks.graph.rows import read_references, reference_row
from leanref.tracks.graph.specs import TaskSpec
from leanref.tracks.graph.tasks import graph_tasks
from leanref.verify.checks import verify
from support import PUBLISHED, SAMPLE, leanref, needs_published, write_files
from tracks_support import FORMS, GRAPH_RUN, edit_json, load, refusal

NO = {"entails_mathematical_necessity": False}


@pytest.fixture(scope="module")
def suite(sample):
    return load_suite(sample.tree)


def right(suite):
    return [rules.response_row(row, row["answer"]) for row in suite.rows.values()]


def grade(suite, rows, **metadata):
    return grade_run(suite, pretty(GRAPH_RUN | metadata), jsonl(rows))


def test_the_sample_answers_each_operation_as_its_sources_read(suite):
    answers = [
        [node.removeprefix("FiniteMath.") for node in row["answer"]["nodes"]] for row in suite.rows.values()
    ]
    assert answers == [
        ["Iteration.Basic", "Sums.Basic"],
        ["Iteration.Basic"],
        ["Chains.Metropolis", "Iteration.Descent"],
        ["outflow", "sumTo_congr"],
        ["balance_twoSteps", "mass_conserved", "stationary_of_balance"],
        ["balance_twoSteps", "stationary_of_balance"],
    ]
    assert len({row["question"] for row in suite.rows.values()}) == 6
    assert all(
        rules.prompt_sha256(row) == sha256(json_line(rules.prompt_of(row))) for row in suite.rows.values()
    )


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({"nodes": ["b", "a"], **NO}, (True, 1, 1, 1)),
        ({"nodes": ["a"], **NO}, (True, 0, 1, 0)),
        ({"nodes": ["a", "b", "c"], **NO}, (True, 0, 1, 0)),
        ({"nodes": ["a", "b"], "entails_mathematical_necessity": True}, (True, 1, 0, 0)),
        ({"nodes": ["a", "b"], "entails_mathematical_necessity": 0}, (False, 0, 0, 0)),
        ({"nodes": ["a", "b", "a"], **NO}, (False, 0, 0, 0)),
        ({"nodes": ["a", "b"], **NO, "why": ""}, (False, 0, 0, 0)),
        ({"nodes": "ab", **NO}, (False, 0, 0, 0)),
        ({"nodes": [["a"], "b"], **NO}, (False, 0, 0, 0)),
        (None, (False, 0, 0, 0)),
    ],
)
def test_grading_is_exact(answer, expected):
    found = rules.grade({"answer": {"nodes": ["a", "b"]}}, answer)
    assert (
        tuple(found[key] for key in ("valid_schema", "structural_exact", "truth_boundary", "points"))
        == expected
    )


def test_missing_and_malformed_answers_stay_in_the_denominator(suite):
    rows = right(suite)[:3]
    del rows[0]["answer"]
    report = grade(suite, rows)
    assert (report["points"], report["max_points"], report["submitted"]) == (2, 6, 3)
    assert not (report["is_subset"] or report["self_test"] or report["legacy_graph_binding_used"])
    assert "neither mathematical depth nor necessity" in report["scope"]


def test_subsets_older_rows_and_self_tests_are_labelled(suite):
    row = suite.rows["fm-g002"]
    old = {
        "id": "fm-g002",
        "binding_sha256": row["binding_sha256"],
        "attempt": 1,
        "answer": row["answer"],
        "x": 1,
    }
    report = grade(suite, [old], task_ids=["fm-g002", "fm-g001"])
    assert [(result["id"], result["points"]) for result in report["results"]] == [
        ("fm-g002", 1),
        ("fm-g001", 0),
    ]
    assert report["is_subset"] and "subset" in report["selection_scope"]
    assert report["legacy_graph_binding_used"] and report["legacy_binding_ids"] == ["fm-g002"]
    for report in (self_test(suite), grade(suite, [{**row, "attempt": 1} for row in suite.rows.values()])):
        assert report["self_test"] and report["scope"].startswith("Self-test") and report["points"] == 6


@pytest.mark.parametrize(
    ("row", "metadata", "message"),
    [
        ({}, {"task_ids": []}, "task_ids is empty"),
        ({}, {"task_ids": ["fm-g001", "fm-001"]}, "unknown id 'fm-001' in task_ids"),
        ({}, {"task_ids": ["fm-g001", "fm-g001"]}, "duplicate id 'fm-g001' in task_ids"),
        ({}, {"task_ids": ["fm-g002"]}, "submissions:1: unselected id 'fm-g001'"),
        ({}, {"run_id": "REPLACE_WITH_RUN_ID"}, "run_id still holds the placeholder"),
        ({}, {"track": "lean"}, "track should be 'graph-json'"),
        ({"id": "x"}, {}, "submissions:1: unknown id 'x'"),
        ({"attempt": 2}, {"samples": 2}, "only first attempts count"),
        ({"prompt_sha256": "0" * 64}, {}, "stale prompt_sha256 for fm-g001"),
        ({"prompt_sha256": None, "binding_sha256": "0"}, {}, "stale binding_sha256 for fm-g001"),
        ({"prompt_sha256": None}, {}, "needs prompt_sha256, or the older binding_sha256"),
        ({"note": ""}, {}, "has keys besides id, prompt_sha256, attempt and answer: ['note']"),
    ],
)
def test_a_bad_run_is_refused_whole(suite, row, metadata, message):
    assert message in refusal(grade, suite, [right(suite)[0] | row], **metadata)


def test_a_repeated_answer_is_refused(suite):
    assert "submissions:2: duplicate id 'fm-g001'" in refusal(grade, suite, right(suite)[:1] * 2)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_files_as_people_save_them_grade_alike(suite, form):
    assert grade_run(suite, form(pretty(GRAPH_RUN)), form(jsonl(right(suite)))) == grade(suite, right(suite))


def test_verify_grades_a_report_again(suite, tmp_path):
    report = grade(suite, right(suite)[:2])
    assert not verify(write_files(tmp_path, {"graph-score.json": pretty(report)})).problems
    report["results"][5]["points"] = 1
    problems = verify(write_files(tmp_path, {"graph-score.json": pretty(report)})).problems
    assert (
        problems[0].message == "results[5].points does not follow from the rest of the report: it is 1, not 0"
    )


def test_a_changed_reference_row_is_refused(suite):
    rows = json.loads(pretty(list(suite.rows.values())))
    rows[0]["answer"]["nodes"].pop()
    rows[1]["context"]["edges"].pop()
    assert refusal(read_references, jsonl(rows), "rows").splitlines() == [
        "rows:1: fm-g001 does not match its binding_sha256; it was changed",
        "rows:2: fm-g002 does not match its graph_sha256; its graph was changed",
    ]


@needs_published
def test_the_benchmarks_four_rows_verify_and_grade():
    path = PUBLISHED / "graph-reference.jsonl"
    found = verify(path)
    assert (found.problems, found.checked) == ([], ["the graph and binding hashes of 4 graph tasks"])
    suite = load_suite(Tree.of({path.name: path.read_bytes()}, MemoryObjects()))
    expected = json.loads((PUBLISHED / "expected-hashes.json").read_bytes())[
        "computed_only_no_upstream_record_seen"
    ]
    report = grade(suite, right(suite))
    assert report["points"] == report["max_points"] == 4
    assert report["public_prompt_bindings"]["sogb-g001"] == expected["sogb-g001"]["prompt_sha256"]


@pytest.mark.parametrize(
    ("index", "change", "message"),
    [
        (0, {"targets": ["Init"]}, "fm-g001: Init is not a node of its graph"),
        (0, {"targets": ["a", "b"]}, "direct-imports takes exactly one target"),
        (0, {"family": "other"}, "family should be that of fm-013"),
        (0, {"library_domains": ["algebra"]}, "library_domains should be among those of fm-013"),
        (0, {"core_id": "x"}, "unknown core 'x'"),
        (0, {"level": "L9"}, "level L9 is not in the curriculum"),
        (0, {"id": "fm-001"}, "duplicate id 'fm-001'"),
        (0, {"id": "../x"}, "should be up to 100 letters"),
        (2, {"remove": None}, "affected-targets needs remove"),
        (2, {"remove": "FiniteMath.Iteration.Descent"}, "remove cannot be one of the targets"),
    ],
)
def test_a_bad_specification_is_refused(folder, index, change, message):
    edit_json(folder / "graph_tasks.json", lambda spec: spec["tasks"][index].update(change))
    assert message in refusal(graph_tasks, load(folder))


def test_a_stale_snapshot_bars_its_tasks_and_never_shrinks_the_suite(folder):
    with (folder / "FiniteMath/Chains/Basic.lean").open("a") as file:
        file.write("-- a comment\n")
    suite = load_suite(load(folder).tree)
    assert "compiled-balance-graph.json is stale" in refusal(grade, suite, [])
    assert "fm-g004 cannot be graded" in refusal(grade, suite, [], task_ids=["fm-g004"])
    assert grade(suite, right(suite)[:1], task_ids=["fm-g001"])["points"] == 1


def test_an_edited_snapshot_is_not_used(folder):
    edit_json(folder / "compiled-balance-graph.json", lambda snapshot: snapshot["graph"]["edges"].pop())
    assert "was edited" in graph_tasks(load(folder))["fm-g004"].obstacle


def test_real_lean_gives_the_samples_snapshot(folder):
    name = "compiled-balance-graph.json"
    (folder / name).unlink()
    leanref("catalog", "graph", "--catalog", folder, code=0)
    assert (folder / name).read_bytes() == (SAMPLE / name).read_bytes()


def test_only_theorems_on_permitted_axioms_can_be_nodes(folder):
    source = folder / "FiniteMath/Chains/Balance.lean"
    source.write_text(source.read_text() + "\ntheorem unfinished : False := sorry\n")
    extra = dict.fromkeys(["unfinished", "FiniteMath.twoSteps"], "label")
    edit_json(folder / "compiled_balance_graph_tasks.json", lambda spec: spec["nodes"].update(extra))
    errors = leanref("catalog", "graph", "--catalog", folder, code=2).stderr
    assert "unfinished rests on axioms that are not permitted: sorryAx" in errors
    assert "FiniteMath.twoSteps is not a theorem" in errors


@needs_published
def test_the_benchmarks_wording_and_graphs_give_its_published_rows(sample):
    catalog = replace(sample, wording=json.loads((PUBLISHED / "wording.json").read_bytes()))
    operations = ["direct-imports", "common-imports", "affected-targets", "common-body-parents"]
    rows = map(json.loads, (PUBLISHED / "graph-reference.jsonl").read_bytes().splitlines())
    for row, operation in zip(rows, operations, strict=True):
        task = TaskSpec.model_validate(row | {"operation": operation})
        fields = {key: row[key] for key in ("core_id", "family", "library_domains", "skills")}
        kind = "compiled" if "body" in operation else "scan"
        assert reference_row(catalog, kind, task, row["context"], fields) == row
