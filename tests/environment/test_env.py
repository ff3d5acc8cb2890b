"""`leanref env` on small git dependencies that the tests make."""

import json
import os
import shutil
import subprocess
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from docker.errors import DockerException

from catalogs import cores_json, draft
from checking import BACKENDS, shared_checker
from leanref.errors import Fault
from leanref.lean.dependencies import environment_name
from leanref.lean.environments import environments_folder, load_environment
from leanref.lean.project import Project
from leanref.lean.snapshot import project_files
from leanref.sandbox.docker import connect
from leanref.settings import load_settings
from support import leanref, leanref_json, write_files

DEPENDENCY = {
    "lakefile.toml": 'name = "dep"\n[[lean_lib]]\nname = "Dep"\n',
    "Dep/Basic.lean": "def Dep.seven := 7\n",
    "Dep/Extra.lean": "import Dep.Basic\ntheorem Dep.seven_eq : Dep.seven = 7 := rfl\n",
}
LAKEFILES = {
    "lakefile.toml": 'name="lib"\n[[require]]\nname="{name}"\ngit = "{url}"\n[[lean_lib]]\nname="Lib"\n',
    "lakefile.lean": 'import Lake\nopen Lake DSL\npackage l\nrequire {name} from git "{url}"\nlean_lib Lib\n',
}


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout


def contents(folder):
    return {
        path: (path.is_file() and path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")
    }


def verdicts(*arguments, **options):
    return [
        (item["verdict"], item["reason"]) for item in leanref_json("check", *arguments, **options)["items"]
    ]


def environment_of(project):
    return load_environment(environment_name(Project(project_files(project))), load_settings())


@pytest.fixture
def make_project(tmp_path):
    def make(lakefile="lakefile.toml", files=DEPENDENCY, name="dep"):
        # The unique file gives each test an environment of its own in the shared cache.
        url = write_files(tmp_path / "origin", {**files, "unique": os.urandom(8).hex()})
        git("init", url)
        git("-C", url, "add", ".")
        git("-C", url, "commit", "-m", "Start")
        entry = {
            "type": "git",
            "name": name,
            "url": str(url),
            "rev": git("-C", url, "rev-parse", "HEAD").strip(),
        }
        entry |= {"inherited": False, "inputRev": None, "configFile": "lakefile.toml", "subDir": None}
        manifest = {"version": "1.1.0", "packagesDir": ".lake/packages", "packages": [entry], "name": "lib"}
        return write_files(
            tmp_path / "my project",
            {
                lakefile: LAKEFILES[lakefile].format(name=name, url=url),
                "lake-manifest.json": json.dumps(manifest),
                "Lib/A.lean": "import Dep.Basic\ntheorem a : Dep.seven = 7 := rfl\n",
                "bench/cores.json": cores_json([draft("a")]),
            },
        )

    yield make
    if (project := tmp_path / "my project").exists() and (environment := environment_of(project)):
        name = environment_name(Project(project_files(project)))
        (environments_folder(load_settings()) / f"{name}.json").unlink()
        shutil.rmtree(environment.volume.folder)
        with suppress(Fault, DockerException), connect() as engine:
            for volume in (
                engine.volumes({"name": f"leanref-{environment.volume.name[:32]}"})["Volumes"] or ()
            ):
                engine.remove_volume(volume["Name"])


@pytest.fixture(params=BACKENDS)
def sandbox(request):
    shared_checker(request.param)  # Skips where the machine lacks it.
    return {"LEANREF_SANDBOX": request.param}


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
    shutil.rmtree(superseded)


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
    write_files(tmp_path / "origin", DEPENDENCY)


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
    """A stand-in for Mathlib, whose cache command downloads a file with curl from this test's server."""
    served = write_files(tmp_path / "served", {"file": "downloaded"})
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        port = server.server_address[1]
        main = f"""\
def main (arguments : List String) : IO Unit := do
  let got ← IO.Process.run {{ cmd := "curl", args := #["-fsS", "--noproxy", "*", "127.0.0.1:{port}/file"] }}
  IO.FS.writeFile ".lake/packages/mathlib/.lake/got" s!"{{got}} {{arguments}}"
-- Usage: cache --repo=OWNER/REPO get
"""
        offline = """\
def Dep.seven := 7
#eval show IO Unit from do
  let lines ← IO.FS.lines "/proc/net/dev"
  unless lines.size == 3 do throw (.userError "the build has more than a loopback interface")
"""
        lakefile = 'name = "mathlib"\n[[lean_lib]]\nname = "Dep"\n[[lean_lib]]\nname = "Cache"\n'
        files = {"lakefile.toml": lakefile, "Cache/Main.lean": main, "Dep/Basic.lean": offline}
        project = make_project(files=files, name="mathlib")
        try:
            leanref("env", project, env=sandbox, code=0)
        finally:
            server.shutdown()
    got = environment_of(project).volume.folder / "mathlib/.lake/got"
    assert got.read_text() == "downloaded [--repo=leanprover-community/mathlib4, get]"
