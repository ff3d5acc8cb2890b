import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leanref.files.hashing import pretty, sha256
from leanref.tracks.prose.panel import dispute_sheet, read_panel
from leanref.tracks.prose.report import cohens_kappa, panel_report, score_report
from leanref.tracks.prose.worksheet import blank_worksheet
from leanref.verify.checks import verify
from support import write_files
from tracks_support import FORMS, filled, refusal, resolved

OTHER_SCORES = (1, 1, 0, 0, 1, 1, 0, 0)


def first_mark(sheet):
    return sheet["items"]["fm-001"]["criteria"][0]


def test_missing_and_empty_answers_stay_in_the_denominator(run):
    report = score_report(run, pretty(filled(run)))
    assert (report["points"], report["max_points"], report["missing_or_empty_count"]) == (4, 16, 2)
    assert [(r["id"], r["submitted"], r["nonempty"], r["points"]) for r in report["results"]] == [
        ("fm-005", True, True, 3),
        ("fm-001", True, True, 1),
        ("fm-002", True, False, 0),
        ("fm-014", False, False, 0),
    ]
    assert report["breakdown"]["family_macro_rate"] == {"numerator": 1, "denominator": 4}
    assert report["breakdown"]["by_level"]["L2"]["max_points"] == 8
    assert report["adjudication_sha256"] == sha256(pretty(filled(run)))
    assert report["manifest_sha256"] == run.manifest_sha256
    assert "attested by the people named, not verified" in report["scope"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda s: s.update(grader_kind="model"),
            "only a human's judgments are scored; a model's are refused",
        ),
        (lambda s: s.update(grader_id=" "), "grader_id: must name the person"),
        (lambda s: s.update(adjudicated_at="2026-02-01T09:00:00"), "has no time zone; add Z"),
        (
            lambda s: s.update(adjudicated_at="2026-01-31T12:30:00+01:00"),
            "is earlier than the run's created_at",
        ),
        (lambda s: s.update(packet_sha256="0" * 64), "packet_sha256 is that of another frozen run"),
        (lambda s: s["items"].pop("fm-001"), "items.fm-001 is missing"),
        (lambda s: s["items"].update({"fm-002": s["items"]["fm-001"]}), "fm-002 has no answer to grade"),
        (lambda s: s["items"]["fm-001"].update(response_sha256="0"), "is not that of the frozen run"),
        (lambda s: s["items"]["fm-001"]["criteria"].pop(), "needs each of criteria 1 to 4 exactly once"),
        (lambda s: first_mark(s).update(criterion=2), "needs each of criteria 1 to 4 exactly once"),
        (lambda s: first_mark(s).update(criterion_text="Anything."), "differs from the archived rubric"),
        (lambda s: first_mark(s).update(score="1"), 'is "1"; write the number 0 or 1, without quotes'),
        (lambda s: first_mark(s).update(score=True), "is true; write the number 0 or 1"),
        (lambda s: first_mark(s).update(score=0.5), "is 0.5; write the number 0 or 1"),
        (lambda s: first_mark(s).update(score=2), "is 2; write the number 0 or 1"),
        (lambda s: first_mark(s).update(rationale=""), "rationale: must not be blank"),
    ],
)
def test_a_bad_worksheet_is_refused(run, change, message):
    change(sheet := filled(run))
    assert message in refusal(score_report, run, pretty(sheet))


def test_a_blank_worksheet_lists_all_that_is_left_to_do_with_its_line(run):
    data = pretty(blank_worksheet(run))
    found = refusal(score_report, run, data).splitlines()
    assert len(found) == 2 + 2 * 8
    line = data.decode().splitlines().index('          "score": null') + 1
    assert f"adjudication:{line}: items.fm-001.criteria[0].score: is not filled in" in "\n".join(found)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)


@given(depth=st.integers(1, 5), value=JSON.filter(lambda value: value != 1 or value is True))
def test_no_shape_of_worksheet_slips_through_or_crashes(run, depth, value):
    holder = sheet = filled(run)
    *steps, last = ("items", "fm-001", "criteria", 0, "criterion")[:depth]
    for step in steps:
        holder = holder[step]
    holder[last] = value
    assert refusal(score_report, run, pretty(sheet)).startswith("adjudication:")


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_worksheets_as_people_save_them_score_alike(run, form):
    first, second = pretty(filled(run)), pretty(filled(run, "test-grader-b", OTHER_SCORES))
    resolution = pretty(resolved(dispute_sheet(read_panel(run, first, second))))
    assert score_report(run, form(first)) == score_report(run, first)
    assert panel_report(run, form(first), form(second), form(resolution)) == panel_report(
        run, first, second, resolution
    )


@pytest.fixture
def sheets(run):
    return pretty(filled(run)), pretty(filled(run, "test-grader-b", OTHER_SCORES))


def test_a_panel_takes_agreed_marks_and_resolved_ones(run, sheets, tmp_path):
    disputes = dispute_sheet(read_panel(run, *sheets))
    assert {id: list(items) for id, items in disputes["items"].items()} == {"fm-005": ["3"], "fm-001": ["2"]}
    report = panel_report(run, *sheets, pretty(resolved(disputes)))
    agreement = report["criterion_agreement"]
    assert (report["points"], agreement["agreed"], agreement["compared"], agreement["cohens_kappa"]) == (
        5,
        6,
        8,
        0.5,
    )
    assert not verify(write_files(tmp_path, {"s.json": pretty(report)}) / "s.json").problems
    write_files(tmp_path, {"s.json": pretty(report | {"points": 6})})
    assert (
        verify(tmp_path / "s.json").problems[0].message
        == "points does not follow from the rest of the report: it is 6, not 5"
    )


def test_a_resolution_is_needed_exactly_when_there_are_disputes(run, sheets):
    assert "a resolution is required, since the graders dispute 2" in refusal(
        panel_report, run, *sheets, None
    )
    agreeing = pretty(filled(run, "test-grader-b"))
    assert panel_report(run, sheets[0], agreeing, None)["resolver"] is None
    assert "the graders agree on every criterion" in refusal(panel_report, run, sheets[0], agreeing, b"{}")


def test_a_panel_needs_two_people_who_each_attest(run, sheets):
    same = pretty(filled(run, " TEST-ＧRADER-a"))
    assert "a panel needs two different graders" in refusal(read_panel, run, sheets[0], same)
    unattested = pretty(json.loads(sheets[1]) | {"independent_initial_grade_attested": False})
    assert "must be true for a panel" in refusal(read_panel, run, sheets[0], unattested)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s.update(resolver_id="Test-Grader-B"), "a third person resolves disputes"),
        (lambda s: s.update(resolver_kind="model"), "a model's are refused"),
        (lambda s: s.update(resolved_at="2026-02-01T07:59:00Z"), "is earlier than a grader's adjudicated_at"),
        (
            lambda s: s["initial_adjudication_sha256"].reverse(),
            "does not name these two worksheets, in this order",
        ),
        (lambda s: s["items"].pop("fm-001"), "items.fm-001 is missing"),
        (
            lambda s: s["items"]["fm-001"].update({"1": s["items"]["fm-001"]["2"]}),
            "items.fm-001.1 is not disputed",
        ),
        (lambda s: s["items"]["fm-001"]["2"].update(initial_scores=[1, 1]), "differs from the worksheets"),
        (lambda s: s["items"]["fm-001"]["2"].update(score=None), "is not filled in"),
    ],
)
def test_a_bad_resolution_is_refused(run, sheets, change, message):
    change(sheet := resolved(dispute_sheet(read_panel(run, *sheets))))
    assert message in refusal(panel_report, run, *sheets, pretty(sheet))


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), max_size=30))
def test_kappa_is_scikit_learns(pairs):
    from sklearn.metrics import cohen_kappa_score

    if len({score for pair in pairs for score in pair}) < 2:
        assert cohens_kappa(pairs) is None
    else:
        assert cohens_kappa(pairs) == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
