"""Environments by name, from the command line and through a service."""

import docker
import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from checking import check_text, grade_text, outcome, said
from lake_projects import environment_of, verdicts
from leanref.client import Client
from leanref.errors import InputError
from leanref.settings import load_settings
from leanref.syntax.header import parse_header, with_whole_mathlib
from services import Cluster, eventually, running_service
from support import leanref, leanref_json, write_files

# A project that is Mathlib itself, as after `git clone`.
MATHLIB = {
    "lakefile.toml": 'name = "library"\n[[lean_lib]]\nname = "Mathlib"\n',
    "Mathlib.lean": "import Mathlib.One\nimport Mathlib.Two\n",
    "Mathlib/One.lean": "def one := 1\n",
    "Mathlib/Two.lean": "def two := 2\n",
}
SEVEN = "import Dep.Basic\ntheorem t : Dep.seven = 7 := {}\n"
TWO = "import Mathlib\ntheorem t : one + one = two := {}\n"


def name_mathlib(tmp_path):
    leanref("env", write_files(tmp_path / "mathlib4", MATHLIB), "--name", "mathlib", code=0)


def kimina(url, *codes):
    snippets = [{"id": str(index), "code": code} for index, code in enumerate(codes)]
    return httpx.post(f"{url}/api/check", json={"snippets": snippets}, timeout=300).json()["results"]


def test_loose_files_choose_an_environment_or_get_the_default(make_project, tmp_path):
    project = make_project()
    leanref("env", project, "--name", "dep", code=0)
    loose = write_files(tmp_path / "loose", {"S.lean": SEVEN.format("rfl"), "T.lean": SEVEN.format("sorry")})
    assert verdicts(loose / "S.lean") == [("failed", "compile-error")]
    assert verdicts(loose / "S.lean", "--environment", "dep") == [("passed", None)]
    default = {"LEANREF_ENVIRONMENT": "dep"}
    assert verdicts(loose / "S.lean", env=default) == [("passed", None)]
    leanref("grade-lean", "--target", "T.lean", "--solution", "S.lean", cwd=loose, env=default, code=0)
    unknown = leanref("check", loose / "S.lean", "--environment", "nope", code=2).stderr
    assert "the environments are dep" in unknown
    leanref("check", loose / "S.lean", "--environment", "../dep", code=2)
    # The project's own modules hold its reference proofs.
    write_files(loose, {"Own.lean": "import Lib.A\n#print a"})
    assert verdicts(loose / "Own.lean", "--environment", "dep") == [("failed", "compile-error")]


def test_a_project_cannot_be_checked_against_other_packages_than_it_pins(make_project, tmp_path):
    project = make_project()
    leanref("env", project, "--name", "dep", code=0)
    name_mathlib(tmp_path)
    assert verdicts(project / "bench", "--environment", "dep") == [("passed", None)]
    assert verdicts(project / "bench", env={"LEANREF_ENVIRONMENT": "mathlib"}) == [("passed", None)]
    assert "other packages" in leanref("check", project / "bench", "--environment", "mathlib", code=2).stderr


@pytest.mark.parametrize("module", ["Mathlib", "Mathlib.Tactic", "Aesop"])
def test_a_missing_mathlib_is_our_error_and_not_a_wrong_proof(module):
    text = f"import {module}\ntheorem t : 1 = 1 := "
    for item in (check_text(text + "rfl"), grade_text(text + "sorry", text + "rfl")):
        assert outcome(item) == "error environment"
        assert "leanref env PROJECT --name" in said(item)
    # A solution cannot turn its failure into an error by importing it.
    assert outcome(grade_text("theorem t : 1 = 2 := sorry", text + "rfl")) == "compile-error"


def test_one_service_serves_several_and_removal_frees_their_volumes(make_project, tmp_path):
    project = make_project()
    leanref("env", project, "--name", "dep", code=0)
    with (
        running_service(tmp_path / "home", LEANREF_SANDBOX="docker") as service,
        Client(service.url) as client,
    ):
        assert "leanref env PROJECT --name" in kimina(service.url, TWO.format("rfl"))[0]["error"]
        assert "no environment is named" in kimina(f"{service.url}/environments/mathlib", "")[0]["error"]
        name_mathlib(tmp_path)
        eventually(lambda: [len(one.workers) for one in client.environments()] == [1, 1])
        assert [(one.name, one.libraries) for one in client.environments()] == [
            ("dep", []),
            ("mathlib", ["Mathlib"]),
        ]
        assert "<code>mathlib</code>" in httpx.get(f"{service.url}/ui/workers").text

        for name, text in (("dep", SEVEN), ("mathlib", TWO)):
            files = {"kind": "check-lean", "files": [{"id": "a", "source": text.format("rfl")}]}
            pair = {"kind": "grade-lean", "target": text.format("sorry"), "solution": text.format("rfl")}
            for body in (files, pair):
                assert client.wait(client.submit({**body, "environment": name}).id).progress.passed == 1

        part = "import Mathlib.One\nimport Mathlib.Gone\n\nexample : two = 2 := rfl\n#check two"
        (result,) = kimina(f"{service.url}/environments/mathlib", part)
        assert result["leanref"]["verdict"] == "passed"
        assert result["response"]["messages"][0]["pos"]["line"] == 5
        strict = {"kind": "grade-lean", "snippets": [{"id": "a", "source": part}], "environment": "mathlib"}
        assert client.wait(client.submit(strict).id).progress.failed == 1

        volume = environment_of(project).volume
        engine, ours = docker.from_env().api, {"name": f"leanref-{volume.name[:32]}"}
        assert engine.volumes(ours)["Volumes"]
        leanref("env", "--remove", "dep", code=0)
        assert not engine.volumes(ours)["Volumes"] and not volume.folder.exists()
        eventually(lambda: [one.name for one in client.environments()] == ["mathlib"])
        with pytest.raises(InputError, match="no environment is named 'dep'"):
            client.submit({**files, "environment": "dep"})


def test_a_name_outlasts_its_workers_restart(tmp_path):
    name_mathlib(tmp_path)
    with Cluster(tmp_path / "service", environment="mathlib") as cluster:
        cluster.add_worker().stop()
        body = {"kind": "check-lean", "files": [{"id": "a", "source": TWO.format("rfl")}]}
        job = cluster.client.submit(body)
        assert [(one.default, one.workers) for one in cluster.client.environments()] == [(True, [])]
        elsewhere = cluster.add_worker(cache=without_environments(tmp_path))
        assert "no worker holds" in kimina(cluster.url, TWO.format("rfl"))[0]["error"]
        elsewhere.stop()
        cluster.add_worker()
        assert cluster.client.wait(job.id).progress.passed == 1


def without_environments(tmp_path):
    (cache := tmp_path / "other cache").mkdir()
    for name in ("programs", "drivers"):
        (cache / name).symlink_to(load_settings().cache / name)
    return cache


def test_packages_stay_while_another_name_uses_them(make_project):
    project = make_project()
    for name in ("a", "b"):
        leanref("env", project, "--name", name, code=0)
    assert "b also uses them" in leanref("env", "--remove", "a", code=0).stderr
    (row,) = leanref_json("env", "--list")
    assert row["name"] == "b" and row["bytes"] > 0 and environment_of(project)
    leanref("env", "--remove", "b", code=0)
    leanref("env", project, code=0)
    (row,) = leanref_json("env", "--list")
    leanref("env", "--remove", row["id"][:12], code=0)
    assert leanref_json("env", "--list") == []
    leanref("env", "--remove", "b", code=2)
    # The id of a named environment removes it too, and so does the one that `--json` and its folder have.
    for id_of in (lambda _: leanref_json("env", "--list")[0]["id"], lambda made: made["content_sha256"]):
        leanref("env", "--remove", id_of(leanref_json("env", project, "--name", "c"))[:12], code=0)
        assert leanref_json("env", "--list") == []


MODULES = st.sampled_from(["Mathlib", "Mathlib.A", "Mathlib.B.C", "Aesop", "MathlibExtras.D"])


@given(st.lists(st.tuples(MODULES, st.sampled_from(["\n", " ", "\n\n", " -- why\n", "\n/- a\nb -/\n"]))))
def test_widening_imports_moves_no_line_and_keeps_other_libraries(imports):
    text = "".join(f"import {module}{blank}" for module, blank in imports) + "def a := 1\n"
    wide = with_whole_mathlib(text)
    assert wide.count("\n") == text.count("\n") and wide.endswith("def a := 1\n")
    expected = {"Mathlib" if module.startswith("Mathlib.") else module for module, _ in imports}
    assert set(parse_header(wide).modules) == expected


def test_an_environment_has_its_projects_options(tmp_path):
    lakefile = 'name = "p"\nleanOptions = {autoImplicit = false}\n[[lean_lib]]\nname = "P"\nleanOptions = {maxRecDepth = 99}\n'
    leanref(
        "env",
        write_files(tmp_path / "p", {"lakefile.toml": lakefile, "P.lean": ""}),
        "--name",
        "strict",
        code=0,
    )
    text = "theorem t : n + 0 = n := rfl\n"
    assert outcome(check_text(text)) == "passed"
    item = check_text(text, environment="strict")
    assert (outcome(item), item["lean_options"]) == (
        "compile-error",
        {"autoImplicit": "false", "maxRecDepth": "99"},
    )
    loose = write_files(tmp_path / "loose", {"S.lean": text})
    assert verdicts(loose / "S.lean", "--environment", "strict") == [("failed", "compile-error")]
