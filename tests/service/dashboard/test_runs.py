"""Leaderboards, and datasets, which get there through the Submit page."""

import json
import re

import pytest
from playwright.sync_api import expect

from dashboard_support import chosen, graph_run, lean_run
from leanref.client import Client
from leanref.files.hashing import jsonl
from leanref.scoring.comparison import compare
from leanref.tracks.registry import standing

SECRET = "41 + 1"
PROBLEMS = [
    {"name": "double", "formal_statement": "theorem double (n : Nat) : n + n = 2 * n := by"},
    {"name": "swap", "formal_statement": "theorem swap (p q : Prop) (h : p ∧ q) : q ∧ p := by"},
    {"name": "typo", "formal_statement": "theorem typo : Nat.no_such = 1 := by"},
    {
        "name": "answer",
        "formal_statement": f"abbrev a_solution : Nat := sorry\n-- {SECRET}\ntheorem a : a_solution = 42",
    },
]
STRONG = {"double": ["omega", "exact strong_mistake"], "swap": ["exact h.symm"] * 2, "typo": ["rfl"] * 2}
WEAK = {"double": ["omega", "omega"], "swap": ["exact weak_mistake", ""]}


def samples(completions):
    return jsonl({"name": name, "completions": texts} for name, texts in completions.items())


@pytest.fixture(scope="module")
def weak(site):
    """A job, and the token with the scope `submit` that sent it."""
    token = site.service.token("submit")
    with Client(site.service.url, token) as client:
        files = {"problems": client.upload(jsonl(PROBLEMS)), "samples": client.upload(samples(WEAK))}
        job = client.submit({"kind": "grade-dataset", **files, "dataset": "toy <set>", "model": "weak"})
        return client.wait(job.id), token


def test_a_dataset_is_submitted_ranked_and_compared_down_to_its_answers(site, sign_in, weak):
    page = sign_in("/ui/submit?what=dataset", "upload")
    table = "name,task\n" + "".join(f'{row["name"]},"{row["formal_statement"]}"\n' for row in PROBLEMS)
    page.locator("[name=problems]").set_input_files(chosen("toy <set>.csv", table.encode()))
    page.get_by_label("Or paste the samples").fill(samples(STRONG).decode())
    page.get_by_label("Model").fill("strong")
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("alert")).to_contain_text(
        "toy <set>.csv:2: no column is known to hold the statement"
    )
    expect(page.get_by_role("alert")).to_contain_text("“Column of the statements” under More options")
    page.get_by_text("More options", exact=True).click()
    page.get_by_label("Column of the statements").fill("task")
    page.get_by_role("button", name="Submit").click()
    expect(page.locator(".tile b")).to_have_text(["37.5%", "50.0%", "2 / 4", "1", "1"])
    strong = page.url.rpartition("/")[2]

    page.get_by_role("link", name="Leaderboard").click()
    expected = compare([standing(id, site.admin.result(id)) for id in (strong, weak[0].id)])["metrics"]
    for metric in ("pass@1", "pass@2"):
        page.get_by_role("link", name=metric, exact=True).click()
        rows = page.locator(".board tbody tr")
        expect(rows).to_contain_text(["strong", "weak"])
        for row, known in zip(rows.all(), expected[metric]["leaderboard"], strict=True):
            expect(row).to_contain_text("{:.1%}{:.1%} to {:.1%}".format(known["score"], *known["interval"]))
        expect(rows.last).to_contain_text(f"−{100 * expected[metric]['differences'][0]['difference']:.1f}")
    assert page.locator(".curve title").all_text_contents() == [
        "strong: pass@1 is 37.5%",
        "strong: pass@2 is 50.0%",
        "weak: pass@1 is 25.0%",
        "weak: pass@2 is 25.0%",
    ]
    page.get_by_role("button", name="Show side by side").click()
    expect(page.locator("tbody tr").first).to_have_text("swap 2 of 2 0 of 2", use_inner_text=True)
    page.get_by_role("link", name="swap").click()
    for text in (
        "(h : p ∧ q) : q ∧ p",
        "exact h.symm",
        "exact weak_mistake",
        "Unknown identifier",
        "unanswered",
    ):
        expect(page.locator("main")).to_contain_text(text)

    pair = f"/ui/runs/compare?run={strong}&run={weak[0].id}"
    paths = [pair, *(f"{pair}&task={row['name']}" for row in PROBLEMS), f"/ui/jobs/{strong}"]
    paths += ["/ui/runs/board?dataset=toy+<set>", f"/ui/jobs/{weak[0].id}", "/ui/jobs"]
    for http, own in [(site.visitor("read"), False), (site.visitor(token=weak[1]), True)]:
        text = "".join(http.get(path).raise_for_status().text for path in paths)
        assert "37.5%" in text and "<set>" not in text
        assert [word for word in ("strong_mistake", "h.symm", SECRET) if word in text] == []
        assert ("weak_mistake" in text, "n + n" in text) == (own, own)


def test_a_dataset_job_blames_statements_and_counts_missing_samples(site, weak):
    result = site.admin.result(weak[0].id)
    assert [row["name"] for row in result["dataset"]["invalid_statements"]] == ["typo"]
    assert [(row["samples"], row["passed"]) for row in result["dataset"]["results"]] == [
        (2, 2),
        (2, 0),
        (0, 0),
        (0, 0),
    ]
    assert (result["summary"]["problems_without_samples"], result["dataset"]["summary"]["error"]) == (2, 0)
    assert SECRET not in json.dumps(result)


def test_lean_runs_on_other_tasks_are_ranked_apart_and_no_reference_is_shown(site, sample):
    proof = sample.cores["fm-001"].row["lean_reference"]
    runs = {"copier": {"fm-001": [proof]}, "guesser": {"fm-001": ["rfl", ""]}, "elsewhere": {"fm-004": [""]}}
    jobs = [site.run("grade-lean", lean_run(answers, model=model)) for model, answers in runs.items()]
    assert jobs[0].summary["points"] == 1
    pair = f"/ui/runs/compare?run={jobs[0].id}&run={jobs[1].id}&task=fm-001"
    for scope, gold in [("read", False), ("submit", False), ("grade", True)]:
        http = site.visitor(scope)
        boards = http.get("/ui/runs/board?catalog=FiniteMath").text.split('<form id="board')
        [shared] = [board for board in boards if "copier" in board and "guesser" in board]
        assert "elsewhere" not in shared
        text = http.get(pair).raise_for_status().text
        assert ("grind [sumTo]" in text, "Task</h2>" in text, "1 of 1 passed" in text) == (
            gold,
            gold,
            True,
        )
        refused = http.get(f"/ui/runs/compare?run={jobs[0].id}&run={jobs[2].id}")
        assert (refused.status_code, "fm-004" in refused.text) == (422, gold)


def test_on_the_other_tracks_only_scores_are_for_every_reader(site):
    first = site.run("graph-grade", graph_run(lambda *_: None, model="all-right"))
    second = site.run("graph-grade", graph_run(lambda answers, _: answers.pop("fm-g003"), model="one-short"))
    pair = f"/ui/runs/compare?run={first.id}&run={second.id}"
    for scope, gold in [("read", False), ("submit", False), ("upload", True)]:
        http = site.visitor(scope)
        board = http.get("/ui/runs/board?catalog=FiniteMath").text
        assert (
            board.index("all-right") < board.index("one-short") and "83.3%" in board and "fm-g" not in board
        )
        assert (f'value="{first.id}"' in board) == gold
        for path in (pair, f"{pair}&task=fm-g003"):
            reply = http.get(path)
            assert (reply.status_code, "fm-g003" in reply.text) == ((200, True) if gold else (403, False))


def test_unconfirmed_answers_are_shown_with_the_score_that_they_would_give(site, sign_in):
    twice = "abbrev f : Nat → Nat := {}\ntheorem twice (n : Nat) : f n = [n, n].sum := {}"
    problems = jsonl([{"name": "twice", "formal_statement": twice.format("sorry", "sorry")}])
    answers = samples({"twice": [twice.format("fun n => 2 * n", "by simp [f]; omega")]})
    files = {"problems": site.admin.upload(problems), "samples": site.admin.upload(answers)}
    job = site.admin.wait(site.admin.submit({"kind": "grade-dataset", **files, "dataset": "open"}).id)
    page = sign_in(f"/ui/jobs/{job.id}", "upload")
    expect(page.locator("main")).to_contain_text("pass@1 is 0.0% without them, and 100.0% with them")
    expect(page.locator("#items")).to_contain_text("fun n => 2 * n")
    page.get_by_role("link", name="Leaderboard").click()
    expect(page.locator(".board td b")).to_have_text("0.0%")
    page.get_by_role("link", name="pass@1 with unconfirmed answers").click()
    expect(page.locator(".board td b")).to_have_text("100.0%")


def test_one_run_is_read_by_itself_and_three_are_compared(site, sign_in, weak):
    def graded(model, completions):
        files = {
            "problems": site.admin.upload(jsonl(PROBLEMS)),
            "samples": site.admin.upload(samples(completions)),
        }
        return site.finished({"kind": "grade-dataset", **files, "dataset": "three", "model": model})

    jobs = [graded(*run) for run in {"a": STRONG, "b": WEAK, "c": {**WEAK, "double": ["", ""]}}.items()]
    page = sign_in(f"/ui/jobs/{jobs[1].id}", "upload")
    page.get_by_role("link", name="Tasks and answers").click()
    expect(page.locator(".curve title")).to_have_text(["b: pass@1 is 25.0%", "b: pass@2 is 25.0%"])
    expect(page.locator("#failures tbody tr")).to_have_text(["unknown-name1", "empty1"])
    page.get_by_role("link", name="unknown-name").click()
    page.locator("#items tbody a").click()
    for text in ("q ∧ p", "exact weak_mistake", "Unknown identifier", "unanswered"):
        expect(page.locator("main")).to_contain_text(text)
    public = "".join(site.visitor("read").get(f"/ui/runs/{jobs[1].id}{to}").text for to in ("", "?task=swap"))
    assert "0 of 2" in public and "weak_mistake" not in public and "unknown-name" not in public

    page.goto("/ui/runs/board?dataset=three")
    page.get_by_label("Compare c").check()
    page.get_by_role("button", name="Show side by side").click()
    expect(page.get_by_label("Solved by")).to_contain_text(
        re.compile("Run 1 only 1.*Several 1.*No run 2", re.S)
    )
    page.get_by_role("link", name="double").click()
    expect(page.locator("#items header small")).to_have_text([f"{n} of 2 passed" for n in (1, 2, 0)])


def test_two_splits_of_a_file_have_two_names(site, sign_in):
    rows = [{**row, "split": split} for row, split in zip(PROBLEMS, ("valid", "test"), strict=False)]
    files = {"problems": ("halves.jsonl", jsonl(rows)), "samples": ("s.jsonl", samples(WEAK))}
    for fields in ({"split": "valid"}, {"split": "test"}, {"split": "test", "dataset": "named"}):
        sent = site.visitor("submit").post("/ui/submit?what=dataset", files=files, data=fields)
        site.admin.wait(sent.url.path.rpartition("/")[2])
    page = sign_in("/ui/runs", "read")
    expect(page.locator("tbody a")).to_contain_text(["named", "halves-test", "halves-valid"])
    page.get_by_role("link", name="named").click()
    expect(page.locator(".board h2")).to_contain_text("test · 1 task")


def test_a_run_of_episodes_is_followed_to_its_steps(site, sign_in):
    tasks = [
        {"id": name, "target": f"theorem {name} (n : Nat) : n < n + 1 := by\n  sorry\n"} for name in "st"
    ]
    run = site.finished({"kind": "open-episodes", "tasks": tasks, "dataset": "steps", "model": "agent"})
    page = sign_in(f"/ui/jobs/{run.id}", "upload")
    expect(page.locator("#state")).to_have_text("open")
    expect(page.locator("#result")).to_contain_text(f"{site.service.url}/v1/episodes/{run.id}/mcp")
    for action, source in [("check", "exact first_try"), ("submit", "omega")]:
        step = {"task": "s", "action": action, "source": source}
        headers = {"Authorization": f"Bearer {site.service.token('admin')}"}
        assert (
            page.request.post(f"/v1/episodes/{run.id}/steps?wait=60", data=step, headers=headers).status
            == 200
        )
    expect(page.locator(".tile b")).to_have_text(["1 / 2", "2", "4 checks"])
    assert page.request.post(f"/v1/episodes/{run.id}/close", headers=headers).ok
    expect(page.locator("#state")).to_have_text("closed")

    page.get_by_role("link", name="Its result").click()
    expect(page.locator("#by-checks tbody tr")).to_contain_text(["None0.0%", "At most 150.0%"])
    expect(page.locator("#failures")).to_contain_text("not-submitted")
    page.get_by_role("link", name="s", exact=True).click()
    steps = [
        re.compile(words, re.S)
        for words in ("Check.*first_try.*Unknown identifier", "Submission.*passed.*omega")
    ]
    expect(page.locator(".episode > li")).to_contain_text(steps)
    assert "first_try" not in site.visitor("read").get(page.url).text

    page.goto("/ui/jobs")
    expect(page.locator("tbody a.name")).to_contain_text(["Score of episodes: agent", "Episodes: agent"])
    assert "step on" not in page.locator("tbody").inner_text()
    page.get_by_role("link", name="the steps of episodes").click()
    expect(page.locator("tbody a.name")).to_have_text(["An agent’s step on s"] * 2)


def test_a_regraded_run_names_its_origin(site, sign_in):
    def run(**metadata):
        return site.run("grade-lean", lean_run({"fm-002": [""]}, **metadata))

    first = run(model="before", regraded_from="a sender's own note")
    origin = {"result_sha256": first.result_sha256, "version": "0.9", "changed": ["fm-002"]}
    second = run(model="after", regraded_from=origin | {"new": [], "removed": ["gone"], "restated": []})
    page = sign_in(f"/ui/runs/{second.id}", "read")
    expect(page.locator("#origin")).to_contain_text(
        "0.9, graded again. Changed since: fm-002. Removed: gone."
    )
    page.get_by_role("link", name="an earlier run").click()
    expect(page.locator("h1")).to_contain_text("before")
    expect(page.locator("#origin")).to_have_count(0)
