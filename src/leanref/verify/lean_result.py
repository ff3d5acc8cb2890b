"""What every result of a Lean job has: items, their summary, and the record of their execution."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from leanref.errors import InputError, Problem
from leanref.jobs.view import EXECUTION
from leanref.lean.verdict import UNCONFIRMED, VerdictName
from leanref.verify.folder import RESULT
from leanref.verify.subject import Subject, counted

_KINDS = ("check-lean", "grade-lean")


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
    return summary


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


def _check_proof_files(subject: Subject) -> None:
    """Each is named after its hash. What it proves is for a kernel to say."""
    named = {item["proof"]["file"] for item in subject.fields(EXECUTION)["items"] if item.get("proof")}
    subject.require(*sorted(named))
    changed = (name for name in sorted(named) if not name.startswith(f"proofs/{subject.hashes[name]}."))
    if named:
        problems = [Problem("does not have the hash in its name; it was changed", name) for name in changed]
        subject.record(f"the hashes of {counted(len(named), 'exported proof')}", problems)


def check_result(subject: Subject) -> None:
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
    if result.get("kind") not in _KINDS:
        subject.gaps.append(f"what {RESULT} says, since this release does not know its kind")
        return
    subject.problems += (Problem(message, RESULT) for message in _item_problems(result))
    subject.follows(RESULT, {"schema_version": 1, "summary": _summary(result)}, "the items")
    ids = [{"id": item["id"]} for item in result["items"]]
    subject.follows(EXECUTION, {"schema_version": 1, "items": ids}, RESULT)
    subject.covers(RESULT, {"items": ids})
    subject.record(
        f"that the summary follows from {counted(len(ids), 'item')}, and that none passed against the policy"
    )
    _check_proof_files(subject)
