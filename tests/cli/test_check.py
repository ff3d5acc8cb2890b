"""`leanref check` and `leanref doctor`, as users run them."""

import json
import shutil

import pytest

from checking import BACKENDS, new_checker
from leanref.files.hashing import sha256
from services import running_service
from support import SAMPLE, leanref, leanref_json, write_files


def files_of(root):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in root.rglob("*") if path.is_file()}


def test_one_catalog_has_one_result_everywhere(tmp_path):
    for backend in BACKENDS:
        new_checker(backend).close()
    windows = shutil.copytree(SAMPLE, tmp_path / "mes preuves é")
    for path in files_of(windows):
        if "reviews" not in path.parts:
            path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    before = files_of(windows)
    local = leanref_json("check", windows, "--sandbox", "bubblewrap", "--output", tmp_path / "out", code=0)
    with running_service(tmp_path / "service", LEANREF_SANDBOX="docker") as service:
        served = leanref_json("check", SAMPLE, "--server", service.url, code=0)
    assert [run["execution"]["sandboxes"][0]["backend"] for run in (local, served)] == [
        "bubblewrap",
        "docker",
    ]
    assert (
        local["result_sha256"]
        == served["result_sha256"]
        == sha256((tmp_path / "out/result.json").read_bytes())
    )
    assert local["summary"]["passed"] >= 12
    assert files_of(windows) == before
    leanref("verify", tmp_path / "out", "--catalog", SAMPLE, code=0)
    assert json.loads((tmp_path / "out/reference-check.json").read_text())["passed"]


def test_files_and_folders(tmp_path):
    write_files(
        tmp_path, {"a.lean": "example : True := trivial", "sub/b c.lean": "\nexample : False := sorry"}
    )
    done = leanref("check", tmp_path, "--junit", tmp_path / "report.xml", code=1)
    assert "sub/b c.lean:2:0: error: the example rests on `sorry`" in done.stdout
    assert "2 checked: 1 passed, 1 failed" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr
    assert 'failures="1"' in (tmp_path / "report.xml").read_text()
    (item,) = leanref_json("check", tmp_path, "--only", "a.lean", code=0)["items"]
    assert (item["id"], item["cached"]) == ("a.lean", True)
    assert not leanref_json("check", tmp_path / "a.lean", "--no-cache", code=0)["items"][0]["cached"]


def test_a_byte_order_mark_in_an_imported_module_is_warned_of(tmp_path):
    files = {"Lib/A.lean": "\ufeffdef a := 1", "Lib/B.lean": "import Lib.A\nexample : a = 1 := rfl"}
    write_files(tmp_path, {**files, "lakefile.toml": 'name = "lib"'})
    printed = leanref("check", tmp_path / "Lib/B.lean", code=0).stdout
    assert "Lib/A.lean:1:0: warning: checked without its byte-order mark" in printed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere"], "nowhere: does not exist"),
        (["empty"], "neither a cores.json nor any .lean file"),
        (["latin.lean"], "latin.lean:2: byte 0xe9"),
        (["huge.lean"], "larger than the limit of 4 MiB"),
        ([SAMPLE, "--only", "fm-01"], "did you mean"),
        ([SAMPLE, "--output", "."], "never overwritten"),
    ],
)
def test_bad_input_is_exit_2(tmp_path, arguments, words):
    write_files(tmp_path, {"empty/notes.txt": "", "latin.lean": b"\n-- \xe9", "huge.lean": " " * 5_000_000})
    assert words in leanref("check", *arguments, cwd=tmp_path, code=2).stderr


def test_without_docker_there_is_a_notice_or_an_error_but_no_unsandboxed_run(tmp_path):
    new_checker("bubblewrap").close()
    write_files(tmp_path, {"a.lean": "example : True := trivial"})
    no_engine = {"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}
    (item,) = leanref_json("check", tmp_path, "--sandbox", "docker", env=no_engine, code=3)["items"]
    assert (item["verdict"], item["reason"]) == ("error", "sandbox")
    assert leanref("check", tmp_path, env=no_engine, code=0).stderr.count("using bubblewrap") == 1


def test_doctor_says_what_is_missing_and_how_to_mend_it(tmp_path):
    new_checker().close()
    assert "Lean ran in" in leanref("doctor", tmp_path).stdout
    bare = {
        "LEANREF_CACHE": tmp_path / "cache",
        "LEANREF_LEAN": tmp_path,
        "DOCKER_HOST": f"unix://{tmp_path}/none",
    }
    printed = leanref("doctor", tmp_path, env=bare, code=1).stdout
    assert "is not a Lean toolchain" in printed
    assert "MISSING  driver        not built; run `leanref setup`" in printed


def test_an_ending_in_capitals_is_a_lean_file_too(tmp_path):
    write_files(tmp_path, {"A.LEAN": "import B\nexample : b = 1 := rfl\n", "B.lean": "def b := 1\n"})
    assert [item["id"] for item in leanref_json("check", "A.LEAN", cwd=tmp_path, code=0)["items"]] == [
        "A.LEAN"
    ]
