"""Draws a seeded sample of a record's cases, and builds a task in each tier for every one."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from leanref.errors import InputError
from leanref.files.hashing import json_line, sha256
from leanref.tracks.judgment.cases import Case, Cases, Dropped
from leanref.tracks.judgment.prompt import (
    FAMILIES,
    TIERS,
    Prompt,
    ShownCandidate,
    ShownCapture,
    Tier,
    question,
)
from leanref.tracks.judgment.record import EditorialRecord
from leanref.tracks.judgment.reference import Gold, JudgmentReference


@dataclass(frozen=True)
class JudgmentTask:
    prompt: Prompt
    vault: dict[str, bytes]
    gold: Gold


@dataclass(frozen=True)
class TaskSet:
    tasks: list[JudgmentTask]
    reference: JudgmentReference
    # Every capture that qualifies for `agree`, sampled or not, with its gold.
    agreement: list[dict[str, Any]]
    dropped: list[Dropped]


def _task(cases: Cases, case: Case, tier: Tier, vault: dict[str, bytes]) -> JudgmentTask:
    record = cases.record
    quoted = {quote.source for candidate in case.candidates.values() for quote in candidate.quotes}
    prompt = Prompt(
        # The id has a hash in place of the capture's path, because a path can give the ruling away.
        id=f"{case.family}-{sha256(json_line([record.about.name, case.capture]))[:12]}-{tier}",
        family=case.family,
        tier=tier,
        question=question(case.family, tier),
        capture=ShownCapture(frontmatter=case.note.fields, body=case.note.body),
        candidates=[
            ShownCandidate(id=id, **candidate.model_dump(include={"claim", "quotes"}))
            for id, candidate in case.candidates.items()
        ],
        sources={name: record.sources[name] for name in quoted if case.family == "outcome"},
        vault={path: sha256(data) for path, data in vault.items()},
    )
    gold = Gold(
        id=prompt.id,
        family=case.family,
        tier=tier,
        capture=case.capture,
        prompt_sha256=prompt.digest(),
        answer=case.answer,
        candidate_ids={id: candidate.id for id, candidate in case.candidates.items()},
        promoted_notes=sorted(cases.vault.promoted_names(case.capture)),
        rule=case.rule,
    )
    gold.binding_sha256 = gold.binding()
    return JudgmentTask(prompt, vault, gold)


def _counts(cases: Cases, sampled: list[Case], dropped: list[Dropped]) -> dict[str, Any]:
    def by_family(some: list[Case]) -> dict[str, int]:
        return {family: sum(case.family == family for case in some) for family in FAMILIES}

    return {
        "captures": len(cases.record.captures),
        "candidates": sum(map(len, cases.record.captures.values())),
        "qualifying": by_family(cases.all),
        "sampled": by_family(sampled),
        "outcome_rules": dict(Counter(case.rule for case in sampled if case.rule)),
        "frontmatter_fields_removed": cases.vault.removed_fields,
        "dropped": dict(sorted(Counter(f"{drop.what}: {drop.reason}" for drop in dropped).items())),
    }


def build_tasks(record: EditorialRecord, *, seed: int = 0, agree: int = 200, outcome: int = 100) -> TaskSet:
    cases = Cases(record, seed)
    sampled = [*cases.sample("agree", agree), *cases.sample("outcome", outcome)]
    dropped = list(cases.dropped)
    vaults = {}
    for capture in sorted({case.capture for case in sampled}):
        near = cases.vault.neighbourhood(capture)
        vaults[capture] = {path: note.text().encode() for path, note in near.notes.items()}
        dropped += (Dropped("note", reason, capture, path) for path, reason in near.withheld.items())
    counts = _counts(cases, sampled, dropped)
    if not sampled:
        causes = [f"{count} × {cause}" for cause, count in counts["dropped"].items()]
        raise InputError("; ".join([f"the sample is empty: {len(cases.all)} cases qualify", *causes]))
    tasks = [
        _task(cases, case, tier, vaults[case.capture] if tier == "t2" else {})
        for case in sampled
        for tier in TIERS
    ]
    tasks.sort(key=lambda task: task.gold.id)
    labellers = {label.labelled_by for label in record.labels.values()}
    reference = JudgmentReference(
        schema_version=1,
        track="judgment",
        record=record.about,
        seed=seed,
        counts=counts,
        support_labelled_by=sorted(labellers, key=lambda actor: (actor.kind, actor.name)),
        tasks=[task.gold for task in tasks],
    )
    whole = (_task(cases, case, "t1", {}) for case in cases.all if case.family == "agree")
    agreement = [{**task.gold.model_dump(), "prompt": task.prompt.row()} for task in whole]
    return TaskSet(tasks, reference, agreement, dropped)
