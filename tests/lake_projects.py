"""Lake projects with small dependencies that the tests make."""

import json
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from catalogs import cores_json, draft
from leanref.lean.project.dependencies import environment_name
from leanref.lean.project.environments import load_environment
from leanref.lean.project.files import Project
from leanref.lean.project.snapshot import project_files
from leanref.settings import load_settings
from support import leanref_json, write_files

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


def project_with_dependency(folder, lakefile="lakefile.toml", files=DEPENDENCY, name="dep"):
    # The unique file keeps tests that run at once from sharing a Docker volume.
    url = write_files(folder / "origin", {**files, "unique": str(folder)})
    git("init", url)
    git("-C", url, "add", ".")
    git("-C", url, "commit", "-m", "Start")
    entry = {"type": "git", "name": name, "url": str(url), "rev": git("-C", url, "rev-parse", "HEAD").strip()}
    entry |= {"inherited": False, "inputRev": None, "configFile": "lakefile.toml", "subDir": None}
    manifest = {"version": "1.1.0", "packagesDir": ".lake/packages", "packages": [entry], "name": "lib"}
    return write_files(
        folder / "my project",
        {
            lakefile: LAKEFILES[lakefile].format(name=name, url=url),
            "lake-manifest.json": json.dumps(manifest),
            "Lib/A.lean": "import Dep.Basic\ntheorem a : Dep.seven = 7 := rfl\n",
            "bench/cores.json": cores_json([draft("a")]),
        },
    )


def mathlib_stand_in(port):
    """Like Mathlib's, its cache command reads the pins, downloads into a new folder, and unpacks."""
    main = f"""\
def main (arguments : List String) : IO Unit := do
  let some folder ← IO.getEnv "MATHLIB_CACHE_DIR" | throw (.userError "no folder")
  IO.FS.createDirAll folder
  unless (← IO.FS.readFile "lake-manifest.json").contains "rev" do throw (.userError "the pins are gone")
  let url := "127.0.0.1:{port}/file"
  let file := folder ++ "/file"
  discard <| IO.Process.run {{ cmd := "curl", args := #["-fsS", "--noproxy", "*", url, "-o", file] }}
  IO.FS.writeFile ".lake/packages/mathlib/.lake/got" s!"{{← IO.FS.readFile file}} {{arguments}}"
-- Usage: cache --repo=OWNER/REPO get
"""
    offline = """\
def Dep.seven := 7
#eval show IO Unit from do
  let lines ← IO.FS.lines "/proc/net/dev"
  unless lines.size == 3 do throw (.userError "the build has more than a loopback interface")
"""
    lakefile = 'name = "mathlib"\n[[lean_lib]]\nname = "Dep"\n[[lean_lib]]\nname = "Cache"\n'
    return {"lakefile.toml": lakefile, "Cache/Main.lean": main, "Dep/Basic.lean": offline}


@contextmanager
def listening(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def serving(folder):
    return listening(partial(SimpleHTTPRequestHandler, directory=folder))


def verdicts(*arguments, **options):
    return [
        (item["verdict"], item["reason"]) for item in leanref_json("check", *arguments, **options)["items"]
    ]


def environment_of(project):
    return load_environment(environment_name(Project(project_files(project))), load_settings())
