"""`leanref env` on small git dependencies that the tests make."""

import json
import shutil

import pytest

from checking import shared_checker
from lake_projects import DEPENDENCY, LAKEFILES, environment_of, git, mathlib_stand_in, serving, verdicts
from leanref.errors import Fault
from leanref.lean import prepare
from leanref.lean.checker import Checker
from leanref.lean.prepare import Wishes, prepare_environment
from leanref.settings import load_settings
from support import leanref, leanref_json, write_files


def contents(folder):
    return {
        path: (path.is_file() and path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")
    }


def test_a_downloaded_dependency_serves_a_catalog_in_a_subfolder(make_project, sandbox):
    project = make_project()
    (item,) = leanref_json("check", project / "bench", env=sandbox, code=3)["items"]
    assert item["verdict"] == "error"
    assert "leanref env" in item["diagnostics"][0]["message"]
    leanref("env", project / "bench", env=sandbox, code=0)
    assert verdicts(project / "bench", env=sandbox) == [("passed", None)]
    assert not (project / ".lake").exists()


def test_the_users_packages_are_copied_at_their_pin_and_left_untouched(make_project, sandbox, tmp_path):
    project = make_project("lakefile.lean")
    checkout = project / ".lake/packages/dep"
    git("clone", tmp_path / "origin", checkout)
    shutil.rmtree(tmp_path / "origin")
    library = ".lake/build/lib/lean/Dep"
    stale = {f"{library}/{name}.olean": "not a build" for name in ("Extra", "Removed")}
    write_files(checkout, {"Dep/Basic.lean": "def Dep.seven := 8\n", **stale})
    before = contents(project)
    leanref("env", project, env=sandbox, code=0)
    assert verdicts(project / "bench", env=sandbox) == [("passed", None)]
    assert contents(project) == before
    built = environment_of(project).volume.folder / "dep" / library
    assert (built / "Extra.olean").read_bytes().startswith(b"olean")
    assert not (built / "Removed.olean").exists()


def test_more_modules_are_added_on_request(make_project):
    project = make_project()
    first = leanref_json("env", project, code=0)
    assert leanref("env", project, code=0).stderr.count("\n") == 1
    assert environment_of(project).lacks_build_of("Dep.Extra")
    assert (
        "no dependency has a module Dep.None"
        in leanref("env", project, "--import", "Dep.None", code=2).stderr
    )
    superseded = environment_of(project).volume.folder
    second = leanref_json("env", project, "--import", "Dep.Extra", code=0)
    assert not environment_of(project).lacks_build_of("Dep.Extra")
    assert second["sources_sha256"] == first["sources_sha256"]
    assert second["content_sha256"] != first["content_sha256"]
    assert second["superseded"] == [superseded.name]


def test_a_dependency_that_does_not_build_publishes_nothing(make_project):
    project = make_project(files={**DEPENDENCY, "Dep/Basic.lean": "def Dep.seven : Nat := oops\n"})
    assert "Dep/Basic.lean:1" in leanref("env", project, code=3).stderr
    assert environment_of(project) is None


def test_a_dependency_that_is_a_folder_is_pinned_by_its_content(make_project, tmp_path):
    project = make_project()
    entry = {
        "type": "path",
        "name": "dep",
        "dir": "../origin",
        "inherited": False,
        "configFile": "lakefile.toml",
    }
    lakefile = LAKEFILES["lakefile.toml"].format(name="dep", url="../origin").replace("git =", "path =")
    manifest = json.dumps({"version": "1.1.0", "packages": [entry], "name": "lib"})
    write_files(project, {"lakefile.toml": lakefile, "lake-manifest.json": manifest})
    leanref("env", project, code=0)
    assert verdicts(project / "bench") == [("passed", None)]
    write_files(tmp_path / "origin", {"Dep/Basic.lean": "def Dep.seven := 8\n"})
    assert verdicts(project / "bench") == [("error", "environment")]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "../dep"}, "plain folder name"),
        ({"rev": "--all"}, "full commit"),
        ({"subDir": "../.."}, "subDir"),
    ],
)
def test_a_bad_manifest_is_refused(make_project, change, cause):
    project = make_project()
    manifest = json.loads((project / "lake-manifest.json").read_text())
    manifest["packages"][0] |= change
    write_files(project, {"lake-manifest.json": json.dumps(manifest)})
    assert cause in leanref("env", project, code=2).stderr


def test_only_mathlibs_cache_command_has_a_network(make_project, sandbox, tmp_path):
    with serving(write_files(tmp_path / "served", {"file": "downloaded"})) as port:
        project = make_project(files=mathlib_stand_in(port), name="mathlib")
        # Named outright, since leanref would otherwise want the official build for Mathlib.
        leanref(
            "env",
            project,
            env={**sandbox, "LEANREF_LEAN": shared_checker().machine.toolchain().prefix},
            code=0,
        )
    got = environment_of(project).volume.folder / "mathlib/.lake/got"
    assert got.read_text() == "downloaded [--repo=leanprover-community/mathlib4, get]"


def chain(length):
    """Modules that each import the one before, below the one that the project imports."""
    links = {f"Dep/M{n}.lean": f"prelude\nimport Dep.M{n - 1}\n" if n else "prelude\n" for n in range(length)}
    return {**DEPENDENCY, **links, "Dep/Basic.lean": f"import Dep.M{length - 1}\ndef Dep.seven := 7\n"}


def test_a_long_build_is_refused_with_its_size_and_cause(make_project):
    project = make_project(files=chain(400))
    said = leanref("env", project, env={"LEANREF_SANDBOX": "bubblewrap"}, code=3).stderr
    assert "up to 401 modules" in said and "Dep.M0 is not built" in said and "--build" in said
    assert environment_of(project) is None


def test_a_long_build_runs_on_request_with_progress_and_is_then_only_copied(
    make_project, tmp_path, monkeypatch
):
    monkeypatch.setattr(prepare, "LONG_BUILD", 3)
    project, seen, checker = make_project(files=chain(4)), [], Checker(load_settings(sandbox="bubblewrap"))
    built = prepare_environment(
        project, checker, Wishes(build=True, on_progress=lambda *now: seen.append(now))
    )
    # Steps that end close together are reported as one, so their number varies.
    done, total = seen[-1]
    assert seen == sorted(seen) and seen[0][0] < done == total >= 5

    checkout = shutil.copytree(built.volume.folder / "dep", project / ".lake/packages/dep", symlinks=True)
    assert prepare_environment(project, checker, Wishes(afresh=True)).has_build_of("Dep.Basic")
    write_files(checkout, {"Dep/M3.lean": "prelude\nimport Dep.M2\n-- A short rebuild needs no asking.\n"})
    prepare_environment(project, checker, Wishes(afresh=True))
    write_files(checkout, {"Dep/M0.lean": "prelude\n-- Everything imports this.\n"})
    with pytest.raises(Fault, match=r"up to 5 modules.*Dep\.M0 out of date"):
        prepare_environment(project, checker, Wishes(afresh=True))
    with (checkout / ".lake/build/lib/lean/Dep/M0.olean").open("r+b") as olean:
        olean.seek(40)
        olean.write(b"ab" * 20)
    with pytest.raises(Fault, match=r"built by the Lean of commit abababababab.*not an official build"):
        prepare_environment(project, checker, Wishes(afresh=True))


@pytest.mark.parametrize("sandbox", ["bubblewrap"], indirect=True)
def test_mathlibs_tactics_are_compiled_for_a_named_environment(make_project, sandbox):
    files = {
        "lakefile.toml": DEPENDENCY["lakefile.toml"] + '[[lean_lib]]\nname = "Mathlib"\n',
        "Dep/Basic.lean": "import Mathlib.Tactic.Seven\ndef Dep.seven := number\n",
        "Mathlib/Tactic/Seven.lean": "def number := 7\n",
    }
    project, named = make_project(files=files), ["--name", "compiled-by-default"]
    steps = [([], False), (named, True), ([*named, "--no-compile"], False)]
    for flags, is_compiled in steps:
        assert leanref_json("env", project, *flags, env=sandbox, code=0)["compiled"] == is_compiled
    leanref("env", "--remove", named[1], env=sandbox, code=0)


# Docker would first take minutes to make an image with the C compiler.
@pytest.mark.parametrize("sandbox", ["bubblewrap"], indirect=True)
def test_compiled_dependencies_are_loaded_and_started(make_project, sandbox):
    # Mathlib, too, has modules that use Lake's code.
    code = """import Lake.Util.Casing
def Dep.seven := 7
def Dep.upper := Lake.toUpperCamelCaseString
initialize Dep.word : String ← pure "started"
"""
    project = make_project(files={**DEPENDENCY, "Dep/Basic.lean": code})
    probe = """import Dep.Basic
#guard Dep.upper Dep.word == "Started"
#eval show IO Unit from do
  unless (← IO.FS.readFile "/proc/self/maps").contains "leanref-compiled" do throw (.userError "not loaded")
"""
    write_files(project, {"Probe.lean": probe})
    assert leanref_json("env", project, "--compile", env=sandbox, code=0)["compiled"]
    assert verdicts(project / "Probe.lean", env=sandbox) == [("passed", None)]
