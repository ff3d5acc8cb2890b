"""The shipped CI files. The action's scripts are run in `test_baseline.py`."""

import subprocess

import pytest
import yaml

from leanref.sandbox.programs import find_or_install
from leanref.settings import load_settings
from support import ROOT, leanref, write_files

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


def test_the_hook_and_the_gitlab_job_run_commands_that_exist():
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    job = yaml.safe_load((ROOT / "examples/ci/gitlab-ci.yml").read_text())["leanref"]
    for program, *arguments in ([*hook["entry"].split(), *hook["args"]], job["script"][-1].split()):
        assert program == "leanref"
        leanref(*arguments, "--help", code=0)
    assert job["artifacts"]["reports"]["junit"] == job["script"][-1].split()[-1]
