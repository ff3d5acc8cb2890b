"""A newcomer's first minutes: a wheel built from the sdist, in a new environment outside the checkout."""

import json
import os
import subprocess
import sys
import tarfile
import zipfile
from types import SimpleNamespace

import pytest

from support import ROOT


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
    leanref = installed.leanref
    where = run(installed.python, "-c", "import leanref; print(leanref.__file__)", cwd=tmp_path)
    assert where.startswith(str(leanref.parent.parent))
    run(leanref, "catalog", "init", "--sample", "mön catalog", cwd=tmp_path)
    check = [leanref, "check", "mön catalog", "--json"]
    local = json.loads(run(*check, cwd=tmp_path))
    assert {item["verdict"] for item in local["items"]} == {"passed"}
    served = json.loads(run(leanref, "up", "--port", "0", "--", *check, "--no-cache", cwd=tmp_path))
    assert served["result_sha256"] == local["result_sha256"]
    assert not any(item["cached"] for item in served["items"])
