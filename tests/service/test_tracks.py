"""Each track from export to report, by the real commands: locally, and through a real API and worker."""

import json

import httpx
import pytest

from leanref.client import Client
from leanref.files.hashing import jsonl, pretty
from leanref.files.tree import list_files, read_files
from leanref.tracks.prose.frozen import load_frozen, read_frozen_folder
from leanref.verify.checks import verify
from services import running_service
from support import SAMPLE, leanref, write_files
from tracks_support import FORMS, GRAPH_RUN, PROSE_RUN, RUN, filled, frozen_files, load, prose_rows, resolved


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with running_service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "mon export é"
    leanref("export", "--catalog", SAMPLE, "--output", path, code=0)
    return path


@pytest.fixture(scope="module")
def api(service, exported):
    """Sends a job whose files are given as bytes, with the export as its catalog."""
    tree = load(exported).tree
    with Client(service.url) as client:
        digest = tree.save()
        client.upload_missing({key: data for key, data in tree.objects.held.items() if key != digest})
        client.upload_catalog(tree.objects.get(digest))

        def post(kind, **files):
            body = {
                "kind": kind,
                "catalog": digest,
                **{name: client.upload(data) for name, data in files.items()},
            }
            return httpx.post(f"{service.url}/v1/jobs", json=body)

        yield client, post


def contents(path):
    return read_files(path, list_files(path)) if path.is_dir() else path.read_bytes()


@pytest.fixture
def both_ways(service, tmp_path):
    def run(name, *arguments):
        leanref(*arguments, "--output", name, cwd=tmp_path, code=0)
        leanref(*arguments, "--output", f"remote-{name}", "--server", service.url, cwd=tmp_path, code=0)
        assert contents(tmp_path / f"remote-{name}") == contents(tmp_path / name)
        return tmp_path / name

    return run


def test_prose(exported, sample, both_ways, tmp_path):
    metadata = pretty(PROSE_RUN | {"run_id": "by-command"})
    write_files(
        tmp_path, {"run é.json": metadata, "a b.jsonl": jsonl(prose_rows(sample)), "logs/1.txt": b"\xff"}
    )
    inputs = ("--catalog", exported, "--run-metadata", "run é.json")
    kept = leanref("prose", "plan", *inputs, "--output", "plan", cwd=tmp_path, code=0).stdout.strip()
    prepare = (
        "prose",
        "prepare",
        *inputs,
        "--submissions",
        "a b.jsonl",
        "--plan",
        "plan",
        "--plan-sha256",
        kept,
    )
    frozen = both_ways("frozen", *prepare, "--attach", "logs")
    assert (frozen / "attachments/logs/1.txt").read_bytes() == b"\xff"
    assert "never overwritten" in leanref(*prepare, "--output", frozen, cwd=tmp_path, code=2).stderr

    run = load_frozen(read_frozen_folder(frozen))
    write_files(tmp_path, {"a.json": pretty(filled(run)), "b.json": pretty(filled(run, "test-b", [1] * 8))})
    first = ("--packet", "frozen", "--adjudication", "a.json")
    report = json.loads(both_ways("score.json", "prose", "score", *first).read_bytes())
    assert (report["points"], report["registered_plan_sha256"]) == (4, kept)

    panel = (*first, "--second-adjudication", "b.json")
    leanref("prose", "panel-template", *panel, "--output", "disputes.json", cwd=tmp_path, code=0)
    write_files(tmp_path, {"r.json": pretty(resolved(json.loads((tmp_path / "disputes.json").read_bytes())))})
    report = json.loads(
        both_ways("panel.json", "prose", "score-panel", *panel, "--resolution", "r.json").read_bytes()
    )
    assert (report["points"], report["criterion_agreement"]["disputed"]) == (8, 4)

    (frozen / "responses.jsonl").write_bytes(
        (frozen / "responses.jsonl").read_bytes().replace(b"Swap", b"Swop")
    )
    assert "responses.jsonl: does not match" in leanref("verify", frozen, code=1).stderr
    assert "responses.jsonl: does not match" in leanref("prose", "score", *first, cwd=tmp_path, code=2).stderr


def graph_answers(exported):
    """The exported templates, with one of them answered."""
    rows = [
        json.loads(path.read_bytes())
        for path in sorted(exported.glob("tasks/*/graph-json/response-template.json"))
    ]
    rows[1]["answer"] = {"nodes": ["FiniteMath.Iteration.Basic"], "entails_mathematical_necessity": False}
    return jsonl(rows)


def test_graph(exported, both_ways, tmp_path):
    write_files(tmp_path, {"run.json": pretty(GRAPH_RUN), "answers.jsonl": graph_answers(exported)})
    inputs = ("--catalog", exported, "--run-metadata", "run.json", "--submissions", "answers.jsonl")
    graded = both_ways("graded", "grade-graph", *inputs)
    report = json.loads((graded / "graph-score.json").read_bytes())
    assert (report["points"], report["max_points"]) == (1, 6)
    assert "by grading its answers again" in leanref("verify", graded, code=0).stdout


def test_lean(service, exported, sample, tmp_path):
    example = json.loads((exported / "examples/lean-run.json").read_bytes())
    metadata = (
        example | RUN | {"retrieval_profile": "closed-book", "task_ids": ["fm-010", "fm-012", "fm-001"]}
    )
    answers = {"fm-010": sample.cores["fm-010"].row["lean_reference"], "fm-012": "by sorry"}
    rows = [
        json.loads((exported / f"tasks/{id}/lean/response-template.json").read_bytes()) | {"response": text}
        for id, text in answers.items()
    ]
    write_files(tmp_path, {"run.json": pretty(metadata), "proofs.jsonl": jsonl(rows)})
    inputs = ("--catalog", exported, "--project", SAMPLE, "--run-metadata", "run.json")
    for name, where in (("local", ()), ("remote", ("--server", service.url))):
        leanref(
            "grade-lean", *inputs, "--submissions", "proofs.jsonl", "--output", name, *where, cwd=tmp_path
        )
    local, remote = contents(tmp_path / "local"), contents(tmp_path / "remote")
    # The execution record holds times, and the manifest holds its hash.
    assert {name for name in local if local[name] != remote[name]} <= {"execution.json", "manifest.json"}
    verdicts = {item["id"]: item["verdict"] for item in json.loads(local["result.json"])["items"]}
    assert (verdicts["fm-010"], verdicts["fm-012"]) == ("passed", "failed")
    assert not verify(tmp_path / "remote").problems


def test_a_refused_run_names_the_users_file_and_writes_nothing(service, exported, tmp_path):
    write_files(tmp_path, {"run.json": pretty(PROSE_RUN), "mine.jsonl": b'\n{"id": "x"}\n'})
    inputs = (
        "--catalog",
        exported,
        "--run-metadata",
        "run.json",
        "--submissions",
        "mine.jsonl",
        "--output",
        "out",
    )
    for where in ((), ("--server", service.url)):
        assert (
            "mine.jsonl:2: unknown id 'x'"
            in leanref("prose", "prepare", *inputs, *where, cwd=tmp_path, code=2).stderr
        )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.jsonl", "run.json"]


def test_a_frozen_run_id_takes_one_content_in_whatever_form(api, sample):
    client, post = api
    metadata, rows = pretty(PROSE_RUN), prose_rows(sample)
    forms = [(form(metadata), form(jsonl(rows))) for form in FORMS.values()] + [(metadata, pretty(rows))]
    for run_metadata, submissions in forms:
        reply = post("prose-freeze", run_metadata=run_metadata, submissions=submissions)
        assert client.files(client.wait(reply.json()["id"])) == frozen_files(sample)
    reply = post("prose-freeze", run_metadata=metadata, submissions=jsonl(rows[:1]))
    assert reply.status_code == 409 and "run-1" in reply.text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"+00:00", b"", "has no time zone"),
        (b"null", b"NaN", "not a finite JSON number"),
        (b"null", b'null, "seed": 1', "duplicate key"),
        (b"[]", b"[],", "trailing comma"),
        (b"none", b"\\udc00", "lone surrogate"),
    ],
)
def test_the_api_refuses_ambiguous_files_with_the_cause(api, old, new, message):
    reply = api[1]("graph-grade", run_metadata=pretty(GRAPH_RUN).replace(old, new), submissions=b"")
    assert reply.status_code == 422 and message in reply.text and "run_metadata" in reply.text
