"""What changed: a pull request that makes each kind of edit, checked by the action's own scripts."""

import html
import json
import os
import re
import subprocess
import sys
import uuid
from types import SimpleNamespace

import pytest
import yaml
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from catalogs import LAKEFILE, draft, write_catalog
from leanref.jobs.changes import compare_checks
from leanref.settings import load_settings
from leanref.workflows.revisions import checked_out
from support import ROOT, leanref, leanref_json, write_files

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
FOLDER = "my $(touch ran) catalog"

# For each file, its lines as they were and as they become. One text alone is a line that stays.
EDITS = {
    "Lib/Defs.lean": [("def Small (n : Nat) : Prop := n < 5", "def Small (n : Nat) : Prop := n < 500")],
    "Lib/Uses.lean": ["import Lib.Defs", "theorem through : Small 3 := by unfold Small; omega"],
    "Lib/A.lean": [
        (
            "theorem weakened (p : Prop) : p ∧ p ↔ p := ⟨And.left, fun h => ⟨h, h⟩⟩",
            "theorem weakened (p : Prop) : p ∧ p → p := And.left",
        ),
        ("theorem vacuous : 2 = 2 := rfl", "theorem vacuous (h : 1 < 0) : 2 = 2 := rfl"),
        (
            "theorem respelt (a : Nat) : a = a := rfl",
            "/-- Same. -/ theorem respelt (b : Nat) : b = b := Eq.refl b",
        ),
        ("theorem classical : True := trivial", "theorem classical : True := Classical.choice ⟨trivial⟩"),
        ("theorem slow : True := trivial", "theorem slow : True := by sleep 3000; trivial"),
        ("theorem mended : 4 = 4 := sorry", "theorem mended : 4 = 4 := rfl"),
        ("theorem gone : 5 = 5 := rfl", ""),
        ("", "theorem fresh : 6 = 6 := rfl"),
        ("theorem moved : 7 = 7 := rfl", "theorem moved : 7 ≤ 7 := Nat.le_refl 7"),
    ],
    "Lib/B.lean": [
        "theorem beside : 8 = 8 := rfl",
        ("theorem broken : 9 = 9 := rfl", "theorem broken : 9 = 9 := no_such_lemma"),
    ],
    "Lib/C.lean": ["theorem untouched : 0 = 0 := rfl"],
}


def write_version(folder, side):
    files, cores = {"leanref.toml": "lean_only = true\n"}, []
    for path, lines in EDITS.items():
        files[path] = "".join(f"{line if isinstance(line, str) else line[side]}\n" for line in lines)
        for name in re.findall(r"theorem (\w+)", files[path]):
            id = "renamed" if (name, side) == ("moved", 1) else name
            cores.append({"id": id, "declaration": name, "source_file": path})
    write_catalog(folder, cores, files)


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"]
    command = ["git", "-C", folder, *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(repository):
    git(repository, "add", "--all")
    git(repository, "commit", "--message", "edit")
    return git(repository, "rev-parse", "HEAD")


def run_action(workspace, temp, base, steps=("baseline", "check"), **inputs):
    """Runs steps as the runner would on a pull request, and gives the last one's ending."""
    values = {
        f"inputs.{name}": inputs.get(name, spec.get("default", "")) for name, spec in ACTION["inputs"].items()
    }
    values |= {"runner.temp": str(temp), "github.event.pull_request.base.sha": base}
    # What the steps before these leave behind.
    (temp / "leanref").mkdir(parents=True)
    (temp / "leanref/venv").symlink_to(sys.prefix)
    for step in (step for step in ACTION["runs"]["steps"] if step.get("id") in steps):
        env = {
            name: re.sub(r"\$\{\{ (\S+) }}", lambda m: values[m[1]], text)
            for name, text in step["env"].items()
        }
        env |= {
            "LEANREF_CACHE": str(load_settings().cache),
            "RUNNER_TEMP": str(temp),
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_SHA": git(workspace, "rev-parse", "HEAD"),
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_OUTPUT": str(output := write_files(temp, {step["id"]: ""}) / step["id"]),
            "GITHUB_STEP_SUMMARY": str(temp / "summary"),
        }
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(
            command, cwd=workspace, env=os.environ | env, capture_output=True, encoding="utf-8"
        )
        for name, value in (line.split("=", 1) for line in output.read_text().splitlines()):
            values[f"steps.{step['id']}.outputs.{name}"] = value
    return done


@pytest.fixture(scope="module")
def pull_request(tmp_path_factory):
    top = tmp_path_factory.mktemp("pull-request")
    origin, workspace, temp = top / "origin", top / "workspace", top / "temp"
    git(top, "init", "--initial-branch", "main", origin)
    write_files(origin, {".gitattributes": "*.lean export-ignore\n"})
    first = commit(origin)
    write_version(origin / FOLDER, 0)
    verdict = ["--verdict", "accept", "--reviewer", "a-model", "--reviewer-kind", "model"]
    leanref("catalog", "review", "respelt", "untouched", "--catalog", origin / FOLDER, *verdict, code=0)
    base = commit(origin)
    git(origin, "switch", "--create", "edits")
    write_version(origin / FOLDER, 1)
    commit(origin)
    git(origin, "switch", "--create", "merged", "main")
    git(origin, "merge", "--no-ff", "--no-edit", "edits")
    git(top, "clone", "--depth", "1", origin.as_uri(), workspace)
    # The event's base can be older than the commit that the pull request was merged into.
    done = run_action(
        workspace, temp, first, path=f"{FOLDER}\n", timeout="300", **{"fail-on-changed-statement": "true"}
    )

    def check(*arguments, run=leanref_json, **options):
        home = {"LEANREF_HOME": temp / "leanref/home"}
        return run("check", *arguments, "--timeout", 300, cwd=origin, env=home, **options)

    return SimpleNamespace(**locals())


def test_the_step_summary_has_each_edit_and_nothing_else(pull_request):
    assert pull_request.done.returncode == 1, pull_request.done.stderr
    page = MarkdownIt().render((pull_request.temp / "summary").read_text())
    lines = html.unescape(re.sub(r"<[^>]+>", "", page.replace("</td><td>", " | ").replace("<tr>", "\n")))
    shown = re.sub(r"\d+\.\d s", "N s", lines[lines.index("Changes since") :]).replace("BeforeNow\n", "")
    # A busy machine can slow any other proof down too.
    shown = re.sub(r"(?m)^(?!slow:).*N s now$", "", shown)
    assert [line for line in shown.splitlines() if line] == [
        f"Changes since {pull_request.base[:12]}",
        "The run fails, since statements changed or could not be compared: "
        "beside, broken, renamed, through, vacuous and 1 more.",
        "Changed statements",
        "renamed (moved): its statement changed",
        "statement | 7 = 7 | 7 ≤ 7",
        "through: its statement changed through Small",
        "Small | def Small (n : Nat) : Prop := n < 5 | def Small (n : Nat) : Prop := n < 500",
        "vacuous: its statement changed",
        "statement | 2 = 2 | 1 < 0 → 2 = 2",
        "weakened: its statement changed",
        "statement | ∀ (p : Prop), p ∧ p ↔ p | ∀ (p : Prop), p ∧ p → p",
        "Newly failing",
        "beside: blocked by broken",
        "broken: failed (compile-error)",
        "New axioms",
        "classical: now rests on Classical.choice",
        "Reviews gone stale",
        "respelt: changed since its review: file Lib/A.lean, lean_reference, lean_task, source_sha256_lf",
        "Much slower",
        "slow: N s before, N s now",
        "Removed",
        "gone, moved: no longer checked",
        "Added",
        "fresh, renamed: new, passed",
        "Newly passing",
        "mended: passed; before, failed (sorry)",
        "Statements not compared for beside, broken: Lean gave none now, as when a module does not build.",
    ]


def test_annotations_point_at_the_broken_proof_and_at_each_changed_statement(pull_request):
    done, workspace = pull_request.done, pull_request.workspace
    places = re.findall(rf"^::error file={re.escape(FOLDER)}/(\S+),line=(\d+),", done.stderr, re.MULTILINE)
    assert [":".join(place) for place in places] == [
        *("Lib/B.lean:2", "Lib/A.lean:9", "Lib/Uses.lean:2", "Lib/A.lean:2", "Lib/A.lean:1")
    ]
    assert "      - 2 = 2\n      + 1 < 0 → 2 = 2\n" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    assert (pull_request.temp / "check").read_text() == "status=1\n"
    assert JUnitXml.fromfile(str(workspace / "leanref-junit.xml")).failures == 2 + 6
    assert git(workspace, "status", "--porcelain") == "?? leanref-junit.xml"


def test_a_base_that_cannot_be_fetched_stops_the_action_only_if_statements_are_guarded(tmp_path):
    git(tmp_path, "init", "workspace")
    workspace = write_files(tmp_path / "workspace", {"a": ""})
    for guarded, code, level in (("false", 0, "warning"), ("true", 2, "error")):
        write_files(workspace, {guarded: ""})
        commit(workspace)
        git(tmp_path, "clone", "--depth", "1", workspace.as_uri(), guarded)
        git(tmp_path / guarded, "remote", "remove", "origin")
        inputs = {"fail-on-changed-statement": guarded}
        done = run_action(tmp_path / guarded, tmp_path / level, "0" * 40, ["baseline"], **inputs)
        assert (done.returncode, done.stdout.split("::")[1]) == (code, level)


@pytest.fixture(scope="module")
def earlier(pull_request):
    """The base's result, as a folder."""
    top = pull_request.top
    git(top, "clone", "--branch", "main", pull_request.origin, "base")
    return pull_request.check(top / "base" / FOLDER, "--output", top / "earlier", code=1)


def kinds(view):
    return [(change["id"], change["kind"]) for change in view["changes"]]


def test_a_changed_statement_fails_the_run_only_on_request(pull_request, earlier):
    check, stored = pull_request.check, pull_request.top / "earlier"
    plain = check(FOLDER, "--only", "vacuous", "--baseline", stored, code=0)
    assert kinds(plain) == [("vacuous", "statement")]
    assert plain["baseline"]["result_sha256"] == earlier["result_sha256"]
    guard = ["--baseline", "main", "--fail-on-changed-statement"]
    guarded = check(FOLDER, "--only", "vacuous", *guard, code=1)
    assert (guarded["changes"], guarded["result_sha256"]) == (plain["changes"], plain["result_sha256"])
    harmless = check(FOLDER, "--only", "respelt", "--only", "fresh", *guard, code=0)
    assert kinds(harmless) == [("respelt", "stale-review"), ("fresh", "added")]


def test_a_commit_without_the_catalog_vouches_for_no_statement(pull_request):
    guard = ["--baseline", pull_request.first, "--fail-on-changed-statement"]
    printed = pull_request.check(FOLDER, "--only", "untouched", *guard, run=leanref, code=1).stdout
    assert (
        "in what could be compared\n  Cores not compared for untouched: that commit has no catalog" in printed
    )


def test_against_release_0_1_0_it_says_what_it_could_not_compare(pull_request, earlier):
    newer = {"declaration", "meaning_sha256", "statement_sha256", "statement", "review", "defined_at"}
    old = {**earlier, "items": [{key: item[key] for key in item.keys() - newer} for item in earlier["items"]]}
    now = pull_request.check(FOLDER, "--only", "untouched", "--only", "respelt", "--only", "mended", code=0)
    found = compare_checks(old, now)
    assert kinds(found) == [("mended", "newly-passing")]
    gaps = {gap["what"]: gap["ids"] for gap in found["baseline"]["not_compared"]}
    assert gaps == {"statement": ["mended", "respelt"], "review": ["respelt"]}


def test_a_check_differs_in_nothing_from_itself(earlier):
    found = compare_checks(earlier, json.loads(json.dumps(earlier)))
    assert (found["changes"], found["baseline"]["not_compared"], found["baseline"]["notes"]) == ([], [], [])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--baseline", "mian"], "--baseline mian: is no file or folder, and names no commit"),
        (["--baseline", f"{FOLDER}/leanref.toml"], "leanref.toml:1"),
        (["--baseline", "../graded.json"], "graded.json: is not a result of `leanref check`"),
        (["--fail-on-changed-statement"], "needs a catalog and --baseline"),
    ],
)
def test_a_bad_baseline_is_exit_2(pull_request, arguments, words):
    write_files(pull_request.top, {"graded.json": '{"kind": "grade-lean"}'})
    assert words in pull_request.check(FOLDER, *arguments, run=leanref, code=2).stderr


def test_each_version_of_a_folder_dependency_is_prepared_and_compared(tmp_path):
    def write(relation):
        # The comment makes it a dependency that no earlier run of this test has prepared.
        text = f"def Up (a b : Nat) : Prop := a {relation} b\n-- {uuid.uuid4()}\n"
        return write_files(tmp_path, {"dep/Dep.lean": text})

    package = {"type": "path", "name": "dep", "dir": "dep", "inherited": False, "configFile": "lakefile.toml"}
    files = {
        "lakefile.toml": LAKEFILE + '[[require]]\nname = "dep"\npath = "dep"\n',
        "lake-manifest.json": json.dumps({"version": "1.1.0", "name": "lib", "packages": [package]}),
        "dep/lakefile.toml": 'name = "dep"\n[[lean_lib]]\nname = "Dep"\n',
        "Lib/A.lean": "import Dep\ntheorem up : Up 1 2 := by simp [Up]\n",
    }
    write_catalog(write("≤"), [draft("up")], files)
    for step in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm first"):
        subprocess.run(["git", *step.split()], cwd=tmp_path, check=True)
    (change,) = leanref_json("check", "--baseline", "HEAD", cwd=write("<"), code=0)["changes"]
    assert change["message"] == "its statement changed through Up"
    assert change["definitions"][0]["after"] == "def Up (a b : Nat) : Prop := a < b"


def test_a_dependency_outside_the_commit_is_taken_as_it_is(tmp_path):
    packages = [
        {"name": name, "type": "path", "dir": folder} for name, folder in (("in", "in"), ("out", "../out"))
    ]
    manifest = json.dumps({"packages": packages})
    project = write_catalog(tmp_path / "project", [], {"lake-manifest.json": manifest, "in/A.lean": "old"})
    git(project, "init")
    commit(project)
    write_files(tmp_path, {"project/in/A.lean": "new", "out/A.lean": "new"})
    with checked_out(project, "HEAD") as revision:
        then = revision.path(project)
        assert [(then / package["dir"] / "A.lean").read_text() for package in packages] == ["old", "new"]
        assert revision.borrowed == ["out"]
    assert (tmp_path / "out/A.lean").exists()
    assert not then.exists()
