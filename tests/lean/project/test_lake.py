"""What `lake build` builds, leanref checks, under the same options."""

import os
import subprocess

import pytest

from catalogs import LAKEFILE, cores_json, draft, write_catalog
from checking import check_catalog, new_checker, outcome, said, shared_checker
from leanref.lean.project.lake import Lake
from support import leanref, leanref_json, write_files

DSL = "import Lake\nopen Lake DSL\n"
MISSPELT = "theorem goal (size : Nat) (h : szie = size) : size = szie := {}\n"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setenv("LEANREF_SANDBOX", "bubblewrap")


def outcomes(*arguments, **options):
    items = leanref_json(*arguments, **options)["items"]
    return [
        outcome(item) if outcome(item) == "passed" else f"{outcome(item)}: {said(item)}" for item in items
    ]


def lake_build(project):
    tools = shared_checker().machine.toolchain().prefix / "bin"
    variables = {**os.environ, "PATH": f"{tools}:{os.environ['PATH']}"}
    subprocess.run(
        [tools / "lake", "build", "Lib"], cwd=project, env=variables, check=True, capture_output=True
    )


def test_a_librarys_options_hold_for_a_target_or_a_solution_in_it(tmp_path, sandbox):
    files = {
        "lakefile.toml": f'{LAKEFILE}globs = ["Lib.+"]\nleanOptions = {{ autoImplicit = false }}\n',
        **{f"{folder}T.lean": MISSPELT.format("sorry") for folder in ("Lib/", "")},
        **{f"{folder}S.lean": MISSPELT.format("h.symm") for folder in ("Lib/", "")},
    }
    write_files(tmp_path, files)

    def graded(target, solution):
        arguments = ("grade-lean", "--target", target, "--solution", solution)
        return outcomes(*arguments, cwd=tmp_path, env=sandbox)[0].partition(":")[0]

    assert graded("Lib/T.lean", "Lib/S.lean") == "error invalid-target"
    assert graded("T.lean", "Lib/S.lean") == "compile-error"
    assert graded("T.lean", "S.lean") == "passed"


def test_a_computed_source_folder_a_lakefile_that_reads_a_file_and_a_root_of_imports(tmp_path, sandbox):
    files = {
        "lakefile.lean": f"""{DSL}def depth := (include_str "DEPTH").trimAscii.toNat!
package p where
  leanOptions := #[⟨`maxRecDepth, .ofNat depth⟩]
def top : System.FilePath := "formal"
lean_lib Lib where
  srcDir := top / "code"
""",
        "DEPTH": "777\n",
        "formal/code/Lib.lean": "import Lib.B\n",
        "formal/code/Lib/A.lean": 'def word := include_str "words" / "one.txt"\n',
        "formal/code/Lib/words/one.txt": "one",
        "formal/code/Lib/B.lean": 'import Lib.A\ntheorem b : word = "one" := rfl\n',
        "bench/cores.json": cores_json([draft("b", "formal/code/Lib/B.lean")]),
    }
    write_files(tmp_path, files)
    assert outcomes("check", tmp_path / "formal", env=sandbox) == ["passed"] * 3
    (item,) = leanref_json("check", tmp_path / "bench", env=sandbox, code=0)["items"]
    assert item["lean_options"] == {"maxRecDepth": "777"}
    write_files(tmp_path, {"formal/code/Lib/words/one.txt": "two"})
    assert outcomes("check", tmp_path / "bench", env=sandbox)[0].startswith("compile-error")


def test_a_restricted_data_file_is_never_sent(tmp_path):
    files = {
        "Lib/Base.lean": 'def word := include_str "../held/answers.txt"\n',
        "Lib/A.lean": "import Lib.Base\ntheorem a : word = word := rfl\n",
        "held/answers.txt": "42",
        "leanref.toml": 'restricted = ["held"]\n',
    }
    write_catalog(tmp_path, [draft("a")], files)
    assert "held/answers.txt is restricted" in leanref("check", tmp_path, code=2).stderr


def test_arguments_that_are_no_options_reach_lean(tmp_path):
    """`-E` makes a kind of warning an error."""
    text = "def f (unused : Nat) := 1\n"
    write_files(tmp_path, {"lakefile.toml": LAKEFILE, "Lib.lean": text})
    assert outcomes("check", tmp_path) == ["passed"]
    write_files(tmp_path, {"lakefile.toml": f'{LAKEFILE}moreLeanArgs = ["-E", "linter.unusedVariables"]\n'})
    assert outcomes("check", tmp_path)[0].startswith("compile-error")


def test_precompiled_modules_and_plugins_are_loaded(tmp_path):
    """Neither of these can be evaluated by Lean's interpreter alone."""
    files = {
        "lakefile.lean": f"""{DSL}package p
lean_lib Plug
lean_lib Lib where
  precompileModules := true
  plugins := #[`@/Plug:shared]
""",
        "Plug.lean": 'builtin_initialize IO.FS.writeFile "/tmp/plugged" "yes"\n',
        "Lib/Native.lean": '@[extern c inline "#1 + 1"] opaque next (n : UInt32) : UInt32\ndef twice n := next (next n)\n',
        "Lib.lean": 'import Lib.Native\n#guard twice 1 == 3\n#eval IO.FS.readFile "/tmp/plugged"\n',
    }
    write_files(tmp_path, files)
    assert outcomes("check", tmp_path / "Lib.lean") == ["passed"]


def test_the_users_build_is_reused_only_while_lake_finds_it_current(tmp_path):
    files = {
        "Lib.lean": "import Lib.A\n",
        "Lib/Base.lean": f"-- {tmp_path}\ndef size := 3\n",
        "Lib/A.lean": "import Lib.Base\ntheorem a : size = 3 := rfl\n",
    }
    lake_build(write_catalog(tmp_path, [draft("a")], files))
    (item,) = leanref_json("check", tmp_path, code=0)["items"]
    assert "built" not in item
    write_files(tmp_path, {"Lib/Base.lean": "def size := 4\n"})
    assert outcomes("check", tmp_path)[0].startswith("compile-error")


def test_a_stale_build_that_lake_never_reached_is_not_taken(tmp_path):
    lakefile = f"{DSL}package p\ntarget first : Unit := {{}}\nlean_lib Lib where\n  needs := #[first]\n"
    files = {"Lib.lean": "import Lib.A\nexample : size = 3 := rfl\n", "Lib/A.lean": "def size := 3\n"}
    lake_build(write_files(tmp_path, {**files, "lakefile.lean": lakefile.format("pure (Job.pure ())")}))
    write_files(tmp_path, {"Lib/A.lean": "def size := 4\n", "lakefile.lean": lakefile.format('error "no"')})
    assert outcomes("check", tmp_path / "Lib.lean")[0].startswith("error lakefile")


def test_a_module_that_times_out_fails_alone_and_is_built_once(tmp_path, monkeypatch):
    files = {
        "Lib/Slow.lean": "#eval IO.sleep 600000\ntheorem slow : True := trivial\n",
        "Lib/A.lean": "theorem a : True := trivial\n",
    }
    write_catalog(tmp_path, [draft("a"), draft("slow", "Lib/Slow.lean")], files)
    builds, build = [], Lake.build
    monkeypatch.setattr(Lake, "build", lambda *arguments: builds.append(1) or build(*arguments))
    with new_checker("bubblewrap") as checker:
        for _ in range(2):
            items = check_catalog(tmp_path, checker, timeout=20)
            assert (outcome(items["a"]), outcome(items["slow"])) == ("passed", "limit timeout")
    assert len(builds) == 1
