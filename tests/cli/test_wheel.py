"""A newcomer's first minutes: a wheel built from the sdist, in a new environment outside the checkout."""

import json
import os
import subprocess
import sys
import tarfile
import zipfile
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from manual import PAGES, needs_service, script_of, unprinted_outputs
from services import Cluster, eventually, running_service
from support import ROOT, leanref, write_files

IN_CI = ("README", "ci", "evaluate", "judgment")


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    # Given no format, `build` makes the sdist and then the wheel from it.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT, cwd=folder)
    (sdist,), (wheel,) = folder.glob("dist/*.tar.gz"), folder.glob("dist/*.whl")
    run(sys.executable, "-m", "venv", folder / "venv", cwd=folder)
    programs = folder / "venv" / "bin"
    # As constraints, the locked versions install only what the wheel itself asks for.
    run(
        programs / "pip",
        "install",
        "--no-compile",
        "--constraint",
        ROOT / "requirements.lock",
        wheel,
        cwd=folder,
    )
    return SimpleNamespace(sdist=sdist, wheel=wheel, leanref=programs / "leanref", python=programs / "python")


def test_the_wheel_holds_three_typed_packages_and_the_licence(installed):
    with zipfile.ZipFile(installed.wheel) as wheel, tarfile.open(installed.sdist) as sdist:
        names, sources = wheel.namelist(), sdist.getnames()
    packages = {name.split("/")[0] for name in names if ".dist-info/" not in name}
    assert packages == {"leanref", "leanref_service", "leanref_workers"}
    assert {f"{package}/py.typed" for package in packages} <= {*names}
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in names)
    assert [name for name in names + sources if {".lake", ".venv", "__pycache__"} & {*name.split("/")}] == []


def test_the_sample_passes_locally_and_through_the_service(installed, tmp_path):
    program = installed.leanref
    where = run(installed.python, "-c", "import leanref; print(leanref.__file__)", cwd=tmp_path)
    assert where.startswith(str(program.parent.parent))
    run(program, "catalog", "init", "--sample", "mön catalog", cwd=tmp_path)
    check = [program, "check", "mön catalog", "--only", "fm-010", "--json"]
    local = json.loads(run(*check, cwd=tmp_path))
    assert {item["verdict"] for item in local["items"]} == {"passed"}
    served = json.loads(run(program, "up", "--port", "0", "--", *check, "--no-cache", cwd=tmp_path))
    assert served["result_sha256"] == local["result_sha256"]
    assert not any(item["cached"] for item in served["items"])


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[pytest.mark.thorough] * (page.stem not in IN_CI))
        for page in PAGES
    ],
)
def test_the_manual_runs_as_written(installed, page, tmp_path):
    folder, text = tmp_path / "empty", page.read_text(encoding="utf-8")
    folder.mkdir()
    with ExitStack() as stack:
        url = ""
        if needs_service(text):
            url = stack.enter_context(running_service(tmp_path / "home", installed.python)).url
        printed = run("bash", "-c", script_of(text, installed.leanref.parent, url), cwd=folder)
    assert unprinted_outputs(text, printed) == [], printed


def test_a_celery_message_reaches_the_installed_worker(installed, tmp_path):
    """A worker also polls the database, so a job's finishing does not show that its consumer works."""
    write_files(tmp_path, {"A.lean": "def a := 1\n"})
    with running_service(tmp_path / "home", installed.python, LEANREF_LOG_LEVEL="debug") as service:
        job = run(installed.leanref, "check", "A.lean", "--no-wait", "--server", service.url, cwd=tmp_path)

        def announced():
            lines = service.log.read_text().splitlines()
            return any("job announced" in line and job.strip() in line for line in lines)

        eventually(announced)
        assert "consumer stopped" not in service.log.read_text()


def test_a_consumer_that_cannot_start_is_reported(tmp_path):
    hidden = write_files(tmp_path / "hidden", {"packaging.py": ""})
    assert "MISSING  celery" in leanref("doctor", env={"PYTHONPATH": hidden}, code=1).stdout
    with Cluster(tmp_path) as cluster, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(hidden))
        cluster.add_worker()
        eventually(lambda: "packaging" in cluster.workers()[0]["queue_problem"])
        readiness = cluster.client.readiness()
        assert [part for part, state in readiness.checks.items() if state != "ok"] == ["queue"]
        assert not readiness.ready
