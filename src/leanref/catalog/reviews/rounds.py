"""Reads the benchmark's review rounds.

Each is a report, `reviews/<round>/source-review.json`, beside a copy of the input that was reviewed.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from leanref.catalog.reviews.model import FOLDER, Review, Verdict, field_digests
from leanref.errors import Problem
from leanref.files.fields import Nonblank, Problems, identity
from leanref.files.hashing import sha256_lf
from leanref.files.reading import read_json
from leanref.files.tree import Tree

_REPORT, _REPAIR_REPORT = "source-review.json", "repair-review.json"
_ROUND = r"(?:round|formal|prose|graph)-[^/]+"
_INPUTS = ("packets/reviewer-input.json", "packets/prose-input.json", "input.json")
_REPAIR_INPUTS = ("packets/repair-input.json",)
# The benchmark's graph scorer has the rules that leanref calls version 1.
_GRAPH_RULES = "1"


class _Superseding(BaseModel):
    supersedes_prose_report_sha256: Any = None


class _ReviewRow(_Superseding):
    verdict: Verdict
    repair_requests: list[Any] = []
    binding_sha256: str | None = None
    proposed_binding_sha256: str | None = None
    context_sha256: str | None = None
    remaining_unformalized: list[Any] | None = None
    remaining_limits: list[Any] | None = None


class _Report(_Superseding):
    actor_identity: Nonblank
    input_packet_sha256: str
    # Absent when the report is on the repair of one graph task. The report itself then has that row's fields.
    items: dict[str, _ReviewRow] | None = None
    supersedes_rounds: list[str] = []


class _Case(BaseModel):
    proposed_after: dict[str, Any] | None = None
    context_sha256: str | None = None


class _Input(_Case, _Superseding):
    author_identity: str = ""
    decoder_identity: str = ""
    mathematical_cores: list[dict[str, Any]] = []
    context_bindings: dict[str, str] = {}
    items: list[dict[str, Any]] = []
    cases: dict[str, _Case] | list[Any] = {}
    policy_sha256_lf: str | None = None

    def rows(self) -> dict[str, dict[str, Any]]:
        cases = [self, *(self.cases.values() if isinstance(self.cases, dict) else [])]
        proposed = [case.proposed_after for case in cases if case.proposed_after]
        return {str(row.get("id")): row for row in (*self.mathematical_cores, *self.items, *proposed)}

    def context_of(self, id: str) -> str | None:
        case = self.cases.get(id) if isinstance(self.cases, dict) else None
        return self.context_bindings.get(id) or (case.context_sha256 if case else None)


@dataclass(frozen=True)
class _Round:
    name: str
    reviews: list[Review]
    is_repair: bool
    superseded_rounds: list[str]
    superseded_reports: set[str]


def _read(tree: Tree, folder: str, report_name: str, input_names: tuple[str, ...]) -> _Round:
    name, path = folder.rpartition("/")[2], f"{folder}/{report_name}"
    document = read_json(tree[path], path)
    report = document.parse(_Report)
    inputs = (f"{folder}/{candidate}" for candidate in input_names if f"{folder}/{candidate}" in tree)
    source = next((p for p in inputs if sha256_lf(tree.text(p)) == report.input_packet_sha256), None)
    packet = read_json(tree[source], source).parse(_Input) if source else _Input()
    frozen = packet.rows()
    rows = report.items if report.items is not None else dict.fromkeys(frozen, document.parse(_ReviewRow))
    flaw = None
    if source is None:
        flaw = "the input that it names by hash is missing or was changed"
    elif set(rows) != set(frozen):
        flaw = "it does not cover its input exactly"
    elif identity(report.actor_identity) in map(identity, (packet.author_identity, packet.decoder_identity)):
        flaw = "its reviewer is also the author or the blind decoder"
    reviews = []
    for id, row in rows.items():
        seen = frozen.get(id, {})
        hashes = {"binding_sha256": row.proposed_binding_sha256 or row.binding_sha256}
        if name.startswith("graph-"):
            hashes |= {"curriculum_sha256_lf": packet.policy_sha256_lf, "scorer_rules": _GRAPH_RULES}
        else:
            hashes["context_sha256"] = row.context_sha256 or packet.context_of(id)
        is_bound = seen.get("binding_sha256") == hashes["binding_sha256"]
        reviews.append(
            Review(
                id=id,
                verdict=row.verdict,
                reviewer=report.actor_identity,
                reviewer_kind="model",
                hashes=hashes,
                parts=field_digests(seen),
                family=seen.get("family"),
                split=seen.get("split"),
                file=path,
                report_sha256=sha256_lf(tree.text(path)),
                repair_requests=row.repair_requests,
                limits=row.model_dump(
                    include={"remaining_unformalized", "remaining_limits"}, exclude_none=True
                ),
                flaw=flaw or (None if is_bound else "its binding is not that of its input"),
            )
        )
    # The benchmark's revisions give this field as one hash, a list or a mapping, so its text is searched.
    holders: list[_Superseding] = [report, packet, *rows.values()]
    named = [holder.supersedes_prose_report_sha256 for holder in holders]
    is_repair = any(row.proposed_binding_sha256 for row in rows.values())
    return _Round(
        name, reviews, is_repair, report.supersedes_rounds, set(re.findall("[0-9a-f]{64}", str(named)))
    )


def frozen_rows(files: Mapping[str, bytes], reviews: str) -> Iterator[dict[str, Any]]:
    """The cores and graph tasks that were given to the rounds in the folder `reviews`."""
    inputs = "|".join(map(re.escape, (*_INPUTS, *_REPAIR_INPUTS)))
    for path in sorted(filter(re.compile(rf"{re.escape(reviews)}/{_ROUND}/(?:{inputs})").fullmatch, files)):
        yield from read_json(files[path], path).parse(_Input).rows().values()


def read_rounds(tree: Tree) -> list[Review]:
    """The reviews that no round supersedes, with repairs last."""
    pattern = re.compile(rf"({re.escape(tree.in_folder(FOLDER))}/{_ROUND})/({_REPORT}|{_REPAIR_REPORT})")
    problems, rounds = Problems(), []
    for match in filter(None, map(pattern.fullmatch, tree)):
        with problems.collect():
            rounds.append(_read(tree, match[1], match[2], _INPUTS if match[2] == _REPORT else _REPAIR_INPUTS))
    old_rounds = {name for entry in rounds for name in entry.superseded_rounds}
    old_reports = {
        (r.id, digest) for entry in rounds for r in entry.reviews for digest in entry.superseded_reports
    }
    current = [entry for entry in rounds if entry.name not in old_rounds]
    first: dict[str, Review] = {}
    for review in (review for entry in current if not entry.is_repair for review in entry.reviews):
        if (review.id, review.report_sha256) not in old_reports and (
            other := first.setdefault(review.id, review)
        ) is not review:
            cause = f"{review.id} is also reviewed in {other.file}; one round has to supersede the other"
            problems.append(Problem(cause, review.file))
    problems.refuse()
    repairs = [review for entry in current if entry.is_repair for review in entry.reviews]
    return [*first.values(), *(_checked_repair(first.get(review.id), review) for review in repairs)]


def _checked_repair(original: Review | None, repair: Review) -> Review:
    if original is None or original.flaw or identity(original.reviewer) == identity(repair.reviewer):
        return replace(repair, flaw="a repair needs a sound first review, by someone else")
    return repair
