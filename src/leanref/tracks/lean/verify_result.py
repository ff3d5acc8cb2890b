"""Verifies what every Lean job's result has: its items, their summary, and the record of their execution."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from leanref.errors import InputError, Problem
from leanref.lean.verdict import OPEN_PROBLEM, UNCONFIRMED, VerdictName
from leanref.results.stored import EXECUTION, RESULT
from leanref.results.subject import ResultToVerify, counted

_GRADING = ("check-lean", "grade-lean")
# The kinds that have findings, each with the field of a finding that names its item.
_ITEM_OF_FINDING = {"lint-lean": "id", "audit-lean": "file"}


def _summary(result: Mapping[str, Any]) -> dict[str, int]:
    items = result["items"]
    verdicts = Counter(item["verdict"] for item in items)
    summary = {"total": len(items), **{name: verdicts[name] for name in get_args(VerdictName)}}
    if result.get("policy", {}).get("allow_disproof"):
        summary["disproved"] = sum(item["reason"] == "disproof" for item in items)
    if (
        unconfirmed := sum(item["reason"] == UNCONFIRMED for item in items)
    ) or "unconfirmed_answers" in result["summary"]:
        summary["unconfirmed_answers"] = unconfirmed
    if result["kind"] in _ITEM_OF_FINDING:
        summary |= {name: len(result[name]) for name in ("findings", "unchecked", "waived", "notes")}
    if result["kind"] == "audit-lean":
        summary["declarations"] = sum(len(item["declarations"]) for item in items)
    return summary


def _finding_problems(result: Mapping[str, Any]) -> Iterator[str]:
    key = _ITEM_OF_FINDING[result["kind"]]
    # A stale waiver is a finding about the waivers file, and not about any item.
    faulted = {one[key] for one in result["findings"] if one["rule"] != "stale-waiver"}
    unchecked = {one[key] for one in result["unchecked"]}
    waived = {(one[key], one["id"]) for one in result["waived"]}
    for item in result["items"]:
        name = item["id"]
        if item["verdict"] == "passed" and (name in faulted or name in unchecked):
            yield f"{name} passed, yet has a finding or a rule that was not checked"
        if item["reason"] == "findings" and name not in faulted:
            yield f"{name} failed for its findings, yet has none"
        for one in item.get("declarations", ()) if item["verdict"] == "passed" else ():
            barred = set(one.get("axioms") or ()) - set(result["policy"]["permitted_axioms"])
            if barred and (name, one["name"]) not in waived:
                yield f"{name} passed, yet {one['name']} rests on {min(barred)}, and no waiver covers it"


def _item_problems(result: Mapping[str, Any]) -> Iterator[str]:
    policy, seen = result["policy"], set()
    for item in result["items"]:
        name = item["id"]
        if name in seen:
            yield f"has two items with the id {name}"
        seen.add(name)
        if item["verdict"] not in get_args(VerdictName):
            yield f"{name} has no verdict that leanref gives"
        if item["verdict"] != "passed":
            continue
        allowed = {
            None: True,
            OPEN_PROBLEM: result["kind"] == "check-lean" and "catalog" in result,
            "disproof": policy.get("allow_disproof"),
            "ruling": item.get("answer_id") in policy.get("accepted_answers", ()),
        }
        if not allowed.get(item["reason"]):
            yield f"{name} passed, yet has the reason {item['reason']}"
        if item.get("kernels") != policy.get("kernels"):
            yield f"{name} passed, yet does not name the kernels that the policy asks for"
        # Native proofs rest on axioms that Lean names after the theorem.
        barred = set(item["axioms"]) - set(policy["permitted_axioms"])
        if barred := barred & {"sorryAx"} if policy.get("allow_native") else barred:
            yield f"{name} passed, yet rests on {min(barred)}, which the policy does not permit"


def _check_proof_files(subject: ResultToVerify) -> None:
    """Checks that each exported proof has the hash in its name. What it proves is not checked here."""
    named = {item["proof"]["file"] for item in subject.fields(EXECUTION)["items"] if item.get("proof")}
    subject.require(*sorted(named))
    changed = (name for name in sorted(named) if not name.startswith(f"proofs/{subject.hashes[name]}."))
    if named:
        problems = [Problem("does not have the hash in its name; it was changed", name) for name in changed]
        subject.record(f"the hashes of {counted(len(named), 'exported proof')}", problems)


def check_result(subject: ResultToVerify) -> None:
    if RESULT not in subject.files and EXECUTION not in subject.files:
        return
    if missing := [name for name in (RESULT, EXECUTION) if name not in subject.files]:
        raise InputError(Problem(f"is missing; {RESULT} and {EXECUTION} go together", missing[0]))
    subject.main, digest = RESULT, subject.hashes[RESULT]
    is_named = subject.fields(EXECUTION).get("result_sha256") == digest
    subject.record(
        f"that {EXECUTION} names result_sha256 {digest}",
        [] if is_named else [Problem(f"does not match result_sha256 in {EXECUTION}", RESULT)],
    )
    subject.covers(EXECUTION, {"result_sha256": digest})
    result = subject.fields(RESULT)
    if result.get("kind") not in (*_GRADING, *_ITEM_OF_FINDING):
        subject.gaps.append(f"what {RESULT} says, since this release does not know its kind")
        return
    is_grading = result["kind"] in _GRADING
    problems = (_item_problems if is_grading else _finding_problems)(result)
    subject.problems += (Problem(message, RESULT) for message in problems)
    subject.follows(RESULT, {"schema_version": 1, "summary": _summary(result)}, "the items")
    ids = [{"id": item["id"]} for item in result["items"]]
    subject.follows(EXECUTION, {"schema_version": 1, "items": ids}, RESULT)
    subject.covers(RESULT, {"items": ids})
    rule = "none passed against the policy" if is_grading else "each verdict agrees with the findings"
    subject.record(f"that the summary follows from {counted(len(ids), 'item')}, and that {rule}")
    _check_proof_files(subject)
