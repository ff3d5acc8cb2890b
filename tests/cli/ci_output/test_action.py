"""The shipped CI files. The action's own script runs here as the runner would run it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from junitparser import JUnitXml

from leanref.sandbox.programs import find_or_install
from leanref.settings import load_settings
from support import ROOT, SAMPLE, leanref, write_files

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = ACTION["runs"]["steps"]


def actionlint(folder, workflow):
    write_files(
        folder, {".github/workflows/w.yml": workflow, "action.yml": (ROOT / "action.yml").read_text()}
    )
    (folder / ".git").mkdir()
    program = find_or_install("actionlint", "actionlint", load_settings())
    done = subprocess.run([program], cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize("action", ["OWNER/leanref@COMMIT", "./"])
def test_actionlint_passes_the_example_workflow(tmp_path, action):
    """As a local action, its metadata and the inputs given to it are checked too."""
    workflow = (ROOT / "examples/ci/github.yml").read_text()
    assert actionlint(tmp_path, workflow.replace("OWNER/leanref@COMMIT", action)) == (0, "")


def test_actionlint_passes_the_actions_steps(tmp_path):
    """It lints steps only in a workflow, so they are put into one."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": STEPS}
    workflow = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"check": job}}
    assert actionlint(tmp_path, yaml.safe_dump(workflow, width=1000)) == (0, "")


def test_actionlint_passes_the_self_test_workflow(tmp_path):
    assert actionlint(tmp_path, (ROOT / ".github/workflows/self-test.yml").read_text()) == (0, "")


def test_no_expression_is_put_into_a_script():
    assert not [step["name"] for step in STEPS if "${{" in step.get("run", "")]


def test_every_input_is_documented():
    page = (ROOT / "docs/ci.md").read_text()
    assert [name for name in ACTION["inputs"] if f"`{name}`" not in page] == []


def run_check_step(folder, **inputs):
    step = next(step for step in STEPS if step.get("id") == "check")
    values = {
        f"inputs.{name}": inputs.get(name, spec.get("default", "")) for name, spec in ACTION["inputs"].items()
    }
    values["runner.temp"] = str(folder / "temp")
    env = {
        name: re.sub(r"\$\{\{ (\S+) }}", lambda m: values[m[1]], text) for name, text in step["env"].items()
    }
    # What the steps before this one leave behind.
    (folder / "temp/leanref").mkdir(parents=True)
    (folder / "temp/leanref/venv").symlink_to(sys.prefix)
    env |= {
        "LEANREF_CACHE": str(load_settings().cache),
        "RUNNER_TEMP": str(folder / "temp"),
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": str(folder),
        "GITHUB_OUTPUT": str(folder / "output"),
        "GITHUB_STEP_SUMMARY": str(folder / "summary"),
    }
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, encoding="utf-8")


def test_a_broken_proof_is_annotated_on_its_source_line(tmp_path):
    name = "my $(touch ran) catalog"
    catalog = shutil.copytree(SAMPLE, tmp_path / name, ignore=shutil.ignore_patterns(".lake"))
    source, line = break_a_proof(catalog)
    done = run_check_step(tmp_path, path=f"{name}\n", timeout="300")
    assert done.returncode == 1, done.stderr
    assert f"\n::error file={source.relative_to(tmp_path)},line={line}," in f"\n{done.stderr}"
    assert "\x1b" not in done.stdout + done.stderr
    assert not (tmp_path / "ran").exists()
    assert (tmp_path / "output").read_text() == "status=1\n"
    assert "no_such_lemma" in (tmp_path / "summary").read_text()
    assert JUnitXml.fromfile(str(tmp_path / "leanref-junit.xml")).failures >= 1


def break_a_proof(catalog):
    """Puts an unknown name into the first core's proof, and returns its file and line."""
    core = json.loads((catalog / "cores.json").read_text("utf-8"))["cores"][0]
    source = Path(catalog, core["source_file"])
    text = source.read_text("utf-8")
    start = text.index(f"theorem {core['declaration'].rpartition('.')[2]}")
    end = text.index(":= by\n", start) + len(":= by\n")
    source.write_text(f"{text[:end]}  have := no_such_lemma\n{text[end:]}", "utf-8")
    return source, text.count("\n", 0, end) + 1


def test_the_hook_and_the_gitlab_job_run_commands_that_exist():
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    job = yaml.safe_load((ROOT / "examples/ci/gitlab-ci.yml").read_text())["leanref"]
    for program, *arguments in ([*hook["entry"].split(), *hook["args"]], job["script"][-1].split()):
        assert program == "leanref"
        leanref(*arguments, "--help", code=0)
    assert job["artifacts"]["reports"]["junit"] == job["script"][-1].split()[-1]
