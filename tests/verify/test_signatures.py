"""Keys, signatures, and where the private key may not go."""

import base64
import json
import shutil
import subprocess

import httpx
import pytest

from checking import BACKENDS, grade_text, outcome, said, shared_checker
from forging import edit, hash_again, load
from leanref.files.hashing import sha256
from leanref.files.keys import create_key
from services import running_service
from support import missing, write_files
from tracks_support import FORMS


@pytest.fixture
def key(home):
    create_key(path := home / "keys/signing.key")
    return path


@pytest.fixture
def grade(command, made, tmp_path):
    """Writes a graph result, whose own manifest is one of the job's files."""

    def write(name, *flags):
        command(
            "grade-graph", "--catalog", made / "export", "--self-test", "--output", tmp_path / name, *flags
        )
        return tmp_path / name

    return write


def statement(folder):
    return json.loads(base64.b64decode(load(folder / "signature.json")["payload"]))


def test_a_key_adds_a_signature_and_changes_nothing_else(command, grade, home):
    plain = grade("plain")
    created = command("key", "create", "--json")
    signed, public = grade("signed"), created["public_key_file"]
    assert (home / "keys/signing.key").stat().st_mode & 0o777 == 0o600
    assert all(path.read_bytes() == (signed / path.name).read_bytes() for path in plain.iterdir())
    assert f"the key {created['id']} signed 2 files" in command("verify", signed, "--key", public)
    assert "who made signature.json; give --key" in command("verify", signed)
    assert "this result is not signed" in command("verify", plain, "--key", public, code=1)
    assert statement(signed)["predicate"]["inputs"].keys() == {"catalog", "request"}


def test_what_was_changed_after_signing_is_refused(made, evaluated, copy, command, key):
    folder, flags = copy("evaluation"), ("--key", made / "keys.pub")
    predicate = statement(folder)["predicate"]
    assert predicate["result_sha256"] == command("verify", folder, *flags, "--json")["result_sha256"]
    assert predicate["policy"]["permitted_axioms"] and predicate["toolchain"]["name"] and predicate["engines"]
    assert "signed by none of the keys given" in command("verify", folder, "--key", f"{key}.pub", code=1)

    write_files(folder, {"note.txt": "added"})
    edit(folder / "samples.jsonl", lambda rows: rows[0].update(seconds=0))
    hash_again(folder)
    printed = command("verify", folder, *flags, code=1)
    assert "samples.jsonl: does not match its hash in signature.json" in printed
    assert "note.txt: is not listed in signature.json" in printed

    forged = statement(folder)
    forged["subject"] = [
        {"name": name, "digest": {"sha256": digest}}
        for name, digest in load(folder / "manifest.json")["files"].items()
    ]
    payload = base64.b64encode(json.dumps(forged).encode()).decode()
    edit(folder / "signature.json", lambda envelope: envelope.update(payload=payload))
    assert "was changed after it was signed" in command("verify", folder, *flags, code=1)
    for broken in (
        {"signatures": []},
        {"signatures": [{"keyid": 1, "sig": ""}]},
        {"payload": "?"},
        {"payload": 1},
    ):
        edit(folder / "signature.json", lambda envelope, broken=broken: envelope.update(broken))
        assert "error: signature.json" in command("verify", folder, *flags, code=1)


def test_openssl_verifies_a_signature(made, evaluated, tmp_path):
    if not shutil.which("openssl"):
        missing("openssl")
    envelope = load(evaluated / "signature.json")
    kind, payload = envelope["payloadType"].encode(), base64.b64decode(envelope["payload"])
    signed = b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)
    check = ["openssl", "pkeyutl", "-verify", "-pubin", "-inkey", made / "keys.pub", "-rawin"]
    for message, code in ((signed, 0), (signed + b" ", 1)):
        write_files(tmp_path, {"message": message, "sig": base64.b64decode(envelope["signatures"][0]["sig"])})
        done = subprocess.run(
            [*check, "-in", "message", "-sigfile", "sig"], cwd=tmp_path, capture_output=True
        )
        assert done.returncode == code
    report = {
        "name": "evaluation.json",
        "digest": {"sha256": sha256((evaluated / "evaluation.json").read_bytes())},
    }
    assert report in json.loads(payload)["subject"]


def test_a_frozen_run_is_signed_but_for_its_worksheets(made, command, key, tmp_path):
    frozen, old = tmp_path / "frozen", made / "frozen"
    run = ("--run-metadata", old / "run-metadata.json", "--submissions", old / "responses.jsonl")
    command("prose", "prepare", "--catalog", made / "export", *run, "--output", frozen)
    assert (frozen / "manifest.json").read_bytes() == (old / "manifest.json").read_bytes()
    write_files(frozen, {"adjudication-template.json": "{}", "second-grader.json": "{}"})
    assert "signed 5 files" in command("verify", frozen, "--key", f"{key}.pub")


def test_keys_are_read_as_people_save_them(made, evaluated, command, key, tmp_path):
    public = (made / "keys.pub").read_bytes()
    for form in ("bom", "utf-16", "crlf", "no-final-newline"):
        write_files(tmp_path, {"keys": FORMS[form](public)})
        command("verify", evaluated / "signature.json", "--key", tmp_path / "keys", "--key", f"{key}.pub")
    assert "is a private key" in command("verify", evaluated, "--key", key, code=2)
    write_files(tmp_path, {"keys": public.replace(b"MCow", b"AAAA")})
    assert "keys:1: this is not an Ed25519" in command(
        "verify", evaluated, "--key", tmp_path / "keys", code=2
    )


def test_a_service_signs_and_keeps_publishing_its_old_keys(command, grade, key, home, tmp_path):
    with running_service(home) as service:
        (first,) = httpx.get(f"{service.url}/v1/keys").json()["keys"]
        before = grade("before", "--server", service.url)
        assert "give --rotate" in command("key", "create", code=2)
        second = command("key", "create", "--rotate", "--json")
        after = grade("after", "--server", service.url)
        published = {"served": httpx.get(f"{service.url}/v1/keys").text}
        published["listed"] = command("key", "list", "--server", service.url)
    write_files(tmp_path, published)
    for keys in (tmp_path / "served", tmp_path / "listed", f"{key}.pub"):
        assert first["id"] in command("verify", before, "--key", keys)
        assert second["id"] in command("verify", after, "--key", keys)
    assert (grade("local") / "signature.json").read_bytes() == (after / "signature.json").read_bytes()


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_submission_finds_no_key(backend, key, home):
    probe = f"""theorem t : True := trivial
#eval show IO Unit from do
  IO.println (← System.FilePath.pathExists "/tmp")
  for path in ["{key}", "{home}"] do IO.println (← System.FilePath.pathExists path)
  for name in ["LEANREF_HOME", "LEANREF_SIGNING_KEY"] do IO.println (← IO.getEnv name)
"""
    item = grade_text("theorem t : True := sorry", probe, shared_checker(backend))
    assert (outcome(item), said(item).split()) == ("passed", ["true", "false", "false", "none", "none"])


def test_a_key_is_never_among_the_files_that_a_sandbox_is_given(command, copy, key, monkeypatch, tmp_path):
    catalog = copy("catalog")
    shutil.copy(key, catalog / "data.txt")
    assert "is among the job's files" in command("check", catalog, code=2)
    monkeypatch.setenv("LEANREF_CACHE", str(tmp_path / "cache"))
    for folder in (catalog / "secrets", tmp_path / "cache"):
        monkeypatch.setenv("LEANREF_SIGNING_KEY", str(folder / "key"))
        assert "a signing key may not lie in" in command("key", "create", code=2)
    monkeypatch.setenv("LEANREF_SIGNING_KEY", str(tmp_path / "absent"))
    assert "absent: cannot be read" in command("grade-graph", "--catalog", catalog, "--self-test", code=2)


def test_a_prose_score_has_its_signature_beside_it(made, command, key, tmp_path):
    frozen, score = made / "frozen", tmp_path / "score.json"
    sheet = load(frozen / "adjudication-template.json") | {
        "grader_id": "A",
        "adjudicated_at": "2100-01-01T00:00:00Z",
    }
    for mark in (mark for item in sheet["items"].values() for mark in item["criteria"]):
        mark.update(score=1, rationale="It is met.")
    write_files(tmp_path, {"sheet.json": json.dumps(sheet)})
    command(
        "prose", "score", "--packet", frozen, "--adjudication", tmp_path / "sheet.json", "--output", score
    )
    assert "signed 1 file" in command("verify", score, "--key", f"{key}.pub")
    edit(score, lambda report: report.update(scope="edited"))
    command("verify", score, "--key", f"{key}.pub", code=1)
