"""The score of a frozen run, from one grader or from a panel."""

import sys
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from leanref.files.hashing import pretty, sha256
from leanref.scoring.totals import POOLING, breakdown, scorer_identity, totals
from leanref.tracks.prose import frozen, marks, worksheet
from leanref.tracks.prose import panel as panels
from leanref.tracks.prose.packet import TRACK

RULES_VERSION = 1

_SCOPE = (
    "Judgments are attested by the people named, not verified: leanref checked neither who they are nor "
    f"whether they are right. The score covers the selected cores only. {POOLING}"
)
_POLICY = (
    "Each criterion of the archived rubric earns 0 or 1. First attempts only. "
    "A missing or empty answer earns 0 and stays in the denominator."
)
_NOT_CLAIMED = (
    "selection_timing_verified",
    "execution_verified",
    "grader_identity_authenticated",
    "judgments_automatically_verified",
    "unseen_generalization_claim",
)


def _report(run: frozen.FrozenRun, criteria: Mapping[str, list[dict[str, Any]]]) -> dict[str, Any]:
    results = [
        {
            "id": id,
            "family": core["family"],
            "level": core["track_levels"][TRACK],
            "binding_sha256": core["binding_sha256"],
            "submitted": id in run.responses,
            "nonempty": id in criteria,
            "criteria": criteria.get(id, []),
            "points": sum(mark["score"] for mark in criteria.get(id, [])),
            "max_points": len(core["rubric"]),
        }
        for id, core in run.cores.items()
    ]
    return {
        "schema_version": 1,
        **{key: run.packet[key] for key in ("run_metadata", "catalog_version", "split")},
        **totals(results),
        "results": results,
        "breakdown": breakdown(results),
        "manifest_sha256": run.manifest_sha256,
        "packet_sha256": run.packet_sha256,
        "attachments_sha256": run.attachments_sha256,
        "registered_plan_sha256": run.packet.get("registered_plan_sha256"),
        **scorer_identity(RULES_VERSION, marks, worksheet, panels, sys.modules[__name__]),
        "scope": _SCOPE,
        "scoring_policy": _POLICY,
        **dict.fromkeys(_NOT_CLAIMED, False),
    }


def _pick(fields: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: fields[key] for key in keys}


def _grader(sheet: Mapping[str, Any]) -> dict[str, Any]:
    return _pick(sheet, "grader_kind", "grader_id", "adjudicated_at")


def score_report(run: frozen.FrozenRun, adjudication: bytes) -> dict[str, Any]:
    sheet = worksheet.read_worksheet(run, adjudication, panels.FIRST)
    report = _report(run, {id: worksheet.criteria_of(sheet, id) for id in run.answered})
    return {**report, "grader": _grader(sheet), "adjudication_sha256": sha256(pretty(sheet))}


def cohens_kappa(pairs: Sequence[tuple[int, int]]) -> float | None:
    """None where it is undefined: with nothing compared, or when every mark of both is the same."""
    if not pairs:
        return None
    observed = Fraction(sum(first == second for first, second in pairs), len(pairs))
    first, second = (Fraction(sum(scores), len(pairs)) for scores in zip(*pairs, strict=True))
    chance = first * second + (1 - first) * (1 - second)
    return None if chance == 1 else float((observed - chance) / (1 - chance))


def panel_report(
    run: frozen.FrozenRun, first: bytes, second: bytes, resolution: bytes | None
) -> dict[str, Any]:
    panel = panels.read_panel(run, first, second)
    resolved = panels.read_resolution(panel, resolution)
    criteria: dict[str, list[dict[str, Any]]] = {}
    for id, *given in panel.pairs():
        ruling = resolved["items"].get(id, {}).get(str(given[0]["criterion"])) if resolved else None
        criteria.setdefault(id, []).append(
            {
                **_pick(given[0], "criterion", "criterion_text"),
                "initial_grades": [_pick(mark, "score", "rationale") for mark in given],
                "resolution": ruling and _pick(ruling, "score", "rationale"),
                "score": (ruling or given[0])["score"],
            }
        )
    pairs = [(one["score"], other["score"]) for _, one, other in panel.pairs()]
    agreed = sum(one == other for one, other in pairs)
    return {
        **_report(run, criteria),
        "report_kind": "two-human-grader-prose-panel",
        "initial_graders": [_grader(sheet) for sheet in panel.worksheets],
        "initial_adjudication_sha256": panel.hashes,
        "resolution_sha256": resolved and sha256(pretty(resolved)),
        "resolver": resolved and _pick(resolved, "resolver_kind", "resolver_id", "resolved_at"),
        "criterion_agreement": {
            "agreed": agreed,
            "disputed": len(pairs) - agreed,
            "compared": len(pairs),
            "cohens_kappa": cohens_kappa(pairs),
            "scope": "Initial marks on nonempty answers, before resolution. Agreement is not correctness.",
        },
    }
