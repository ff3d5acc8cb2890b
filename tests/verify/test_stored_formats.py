"""Each result that a release wrote is written back unchanged by its model, and its score is guarded."""

import json
import shutil

import pytest

from forging import edit, hash_again
from leanref.results.evaluation import Evaluation
from leanref.results.lean import LeanResult
from leanref.results.reports import GraphReport, JudgmentReport, ProseReport
from leanref.results.stored import StoredModel
from leanref.verify.checks import verify

MODELS = {
    "result.json": LeanResult,
    "evaluation.json": Evaluation,
    "graph-score.json": GraphReport,
    "prose-score.json": ProseReport,
    "judgment-score.json": JudgmentReport,
}


def unknown_fields(value):
    if isinstance(value, StoredModel):
        yield from value.model_extra
        yield from unknown_fields(list(vars(value).values()))
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from unknown_fields(inner)


@pytest.mark.parametrize("name", MODELS)
def test_what_is_read_is_written_back_byte_for_byte(made, second, name):
    paths = [*made.glob(f"*/{name}"), *second.glob(f"*/{name}")]
    assert paths
    for path in paths:
        read = MODELS[name].model_validate(json.loads(path.read_bytes()))
        assert (read.as_bytes(), list(unknown_fields(read))) == (path.read_bytes(), [])


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        ("check", "summary.passed"),
        ("file", "summary.passed"),
        ("pair", "summary.failed"),
        ("run", "score.points"),
        ("dataset", "dataset.score.pass_at_k.1"),
        ("dataset", "summary.score.solved"),
        ("lint", "summary.findings"),
        ("audit", "summary.findings"),
        ("audit", "summary.declarations"),
        ("evaluation", "score.pass_at_k.1"),
        ("evaluation-csv", "score.solved"),
        ("evaluation-parquet", "summary.passed"),
        ("graph", "points"),
        ("prose", "points"),
        ("panel", "points"),
        ("judgment", "families.agree.t1.accuracy"),
    ],
)
def test_an_edited_score_is_refused(second, tmp_path, kind, path):
    def add_one(value):
        *steps, last = path.split(".")
        for step in steps:
            value = value[step]
        value[last] += 1

    folder = shutil.copytree(second / kind, tmp_path / kind, ignore=shutil.ignore_patterns("signature.json"))
    assert not verify(folder).problems
    edit(next(folder / name for name in MODELS if (folder / name).exists()), add_one)
    hash_again(folder)
    assert f"{path} does not follow" in "\n".join(map(str, verify(folder).problems))


@pytest.mark.parametrize("kind", ["lint", "audit"])
def test_findings_and_verdicts_have_to_agree(second, tmp_path, kind):
    def add_a_finding(result):
        name = result["items"][0]["id"]
        result["findings"], result["summary"]["findings"] = [{"id": name, "file": name, "rule": "sorry"}], 1

    folder = shutil.copytree(second / kind, tmp_path / kind, ignore=shutil.ignore_patterns("signature.json"))
    edit(folder / "result.json", add_a_finding)
    hash_again(folder)
    assert "passed, yet has a finding" in str(verify(folder).problems[0])
