import pytest

from leanref.errors import InputError
from leanref.files.hashing import pretty, sha256
from leanref.files.sealing import seal
from leanref.verify.checks import verify
from support import leanref, leanref_json, write_files

RESULT = pretty({"items": [{"id": "a", "verdict": "failed"}]})
FILES = {"result.json": RESULT, "execution.json": pretty({"result_sha256": sha256(RESULT)})}


@pytest.fixture
def folder(tmp_path):
    return write_files(tmp_path / "résultat 1", seal({**FILES, "logs/a.txt": b"log"}))


def problems(path):
    return "\n".join(map(str, verify(path).problems))


def test_an_untouched_result_verifies(folder):
    assert sha256(RESULT) in leanref("verify", folder, code=0).stdout
    assert problems(folder / "result.json") == ""


@pytest.mark.parametrize("name", ["result.json", "execution.json", "logs/a.txt"])
def test_a_changed_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes() + b" ")
    assert f"{name}: does not match its hash" in problems(folder)
    (folder / name).unlink()
    assert f"{name}: is listed in manifest.json but is missing" in problems(folder)


def test_an_added_file_is_named(folder):
    (folder / "extra.txt").write_text("")
    found = leanref_json("verify", folder, code=1)
    assert not found["verified"]
    assert [problem["file"] for problem in found["problems"]] == ["extra.txt"]


def test_a_new_manifest_does_not_hide_an_edited_result(tmp_path):
    write_files(tmp_path, seal({**FILES, "result.json": RESULT.replace(b"failed", b"passed")}))
    assert problems(tmp_path) == "result.json: does not match result_sha256 in execution.json"


@pytest.mark.parametrize("text", ["", "[]", '{"files": 1}', "{"])
def test_a_broken_manifest_is_named(folder, text):
    (folder / "manifest.json").write_text(text)
    assert problems(folder).startswith("manifest.json:1: ")


def test_nothing_to_verify_is_not_a_success(tmp_path):
    with pytest.raises(InputError, match="holds nothing that leanref can verify"):
        verify(tmp_path)
    assert "does not exist" in leanref("verify", tmp_path / "absent", code=2).stderr
