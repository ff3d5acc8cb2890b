"""Verifies that a frozen run's files follow from its packet, and that a score follows from its marks."""

from collections.abc import Mapping
from typing import Any

from leanref.catalog.materialise import binding_of
from leanref.catalog.model import Catalog
from leanref.errors import InputError, Problem
from leanref.files.hashing import pretty
from leanref.files.sealing import MANIFEST
from leanref.results.parts import pick, without
from leanref.results.stored import PACKET
from leanref.results.subject import ResultToVerify
from leanref.scoring.totals import breakdown, totals
from leanref.tracks.prose import attachments
from leanref.tracks.prose import packet as packets
from leanref.tracks.prose.freeze import TEMPLATE
from leanref.tracks.prose.frozen import FrozenRun, load_frozen
from leanref.tracks.prose.report import cohens_kappa
from leanref.tracks.prose.worksheet import blank_worksheet

Fields = Mapping[str, Any]

_REPEATED = ("schema_version", "name", "catalog_version", "split", "run_metadata", "responses")


def check_frozen_run(subject: ResultToVerify) -> None:
    if PACKET not in subject.files:
        return
    run, subject.main = load_frozen(subject.files), MANIFEST
    cores = list(run.cores.values())
    bound = [{**core, "binding_sha256": binding_of(core)} for core in cores]
    subject.follows(PACKET, {"reference_cores": bound}, "the rest of that core")
    subject.covers(PACKET, pick(run.packet, *_REPEATED, *run.packet.keys() & {"registered_plan_sha256"}))
    subject.covers(MANIFEST, without(subject.fields(MANIFEST), "purpose"))
    subject.covers_whole(
        *packets.sealed_files(run.packet, None).keys() - {PACKET, MANIFEST}, attachments.INDEX
    )
    # If the template differs, a grader may have filled it in, so it is only left unchecked.
    if subject.files.get(TEMPLATE) == pretty(blank_worksheet(run)):
        subject.covers_whole(TEMPLATE)
    attached = ", and the hashes of its attachments" if run.attachments_sha256 else ""
    subject.record(f"that the frozen run's files follow from its rubric packet{attached}")
    if catalog := subject.source(Catalog):
        now = {name: core.row.get("binding_sha256") for name, core in catalog.cores.items()}
        bindings = [{"binding_sha256": now.get(name)} for name in run.cores]
        subject.follows(PACKET, {"reference_cores": bindings}, "the catalog")
        subject.record("that its cores are those of the catalog")


def _score_of(mark: Fields) -> int:
    """The score of one criterion.

    With a panel, it is what both graders gave, or else the resolver's ruling.
    """
    given = mark.get("initial_grades", [mark])
    if any(type(one["score"]) is not int or one["score"] not in (0, 1) for one in (mark, *given)):
        raise ValueError("a score is neither 0 nor 1")
    is_disputed = len({one["score"] for one in given}) > 1
    return int((mark["resolution"] if is_disputed else given[0])["score"])


def _result(row: Fields) -> dict[str, Any]:
    marks = row["criteria"]
    expected = {"points": sum(map(_score_of, marks)), "nonempty": bool(marks)}
    scores = [{"score": _score_of(mark)} if "initial_grades" in mark else {} for mark in marks]
    return {
        **expected,
        "criteria": scores,
        **({"max_points": len(marks), "submitted": True} if marks else {}),
    }


def _agreement(report: Fields) -> dict[str, Any]:
    marks = (mark["initial_grades"] for row in report["results"] for mark in row["criteria"])
    pairs = [(first["score"], second["score"]) for first, second in marks]
    agreed = sum(first == second for first, second in pairs)
    kappa = {"cohens_kappa": cohens_kappa(pairs)} if "scorer_rules_version" in report else {}
    return {"agreed": agreed, "disputed": len(pairs) - agreed, "compared": len(pairs), **kappa}


def _check_against(subject: ResultToVerify, name: str, run: FrozenRun) -> None:
    def result(core: Fields) -> dict[str, Any]:
        texts = dict(enumerate((entry["criterion"] for entry in core["rubric"]), 1))
        numbers = sorted(texts) if core["id"] in run.answered else []
        return {
            **pick(core, "id", "family", "binding_sha256"),
            "level": core["track_levels"][packets.TRACK],
            "submitted": core["id"] in run.responses,
            "max_points": len(texts),
            "criteria": [{"criterion": number, "criterion_text": texts[number]} for number in numbers],
        }

    report = subject.fields(name)
    if report["packet_sha256"] != run.packet_sha256:
        raise InputError(Problem("is the score of another frozen run", name))
    expected = {
        **pick(run.packet, "run_metadata", "catalog_version", "split"),
        **pick(vars(run), "packet_sha256", "manifest_sha256", *report.keys() & {"attachments_sha256"}),
        "results": [result(core) for core in run.cores.values()],
    }
    subject.follows(name, expected, "the frozen run")
    subject.record("that its cores and criteria are those of the frozen run")


def check_report(subject: ResultToVerify, name: str) -> None:
    report = subject.fields(name)
    results = list(map(_result, report["results"]))
    rows = [{**row, **worked_out} for row, worked_out in zip(report["results"], results, strict=True)]
    expected = {"results": results, **totals(rows), "breakdown": without(breakdown(rows), "scope")}
    if "criterion_agreement" in report:
        expected["criterion_agreement"] = _agreement(report)
    subject.follows(name, expected, "the rest of the report")
    subject.follows(name, {"results": [{"id": id} for id in report["run_metadata"]["task_ids"]]}, "task_ids")
    subject.record(f"that the totals in {name} follow from its marks")
    subject.gaps.append("the marks against their worksheets; score the run again for that")
    if run := subject.source(FrozenRun):
        _check_against(subject, name, run)
