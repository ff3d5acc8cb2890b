"""Verifies the receipt of a catalog's check against the result beside it, and against the current catalog."""

from leanref.catalog.model import Catalog
from leanref.errors import InputError, Problem
from leanref.export.receipt import RECEIPT, currency_problems, has_project, other_inputs, unproved
from leanref.jobs.kinds.check_lean import CheckLean, input_hashes
from leanref.results.parts import pick, without
from leanref.results.stored import RESULT
from leanref.results.subject import ResultToVerify


def _check_against_result(subject: ResultToVerify, name: str) -> None:
    result = subject.fields(RESULT)
    if subject.fields(name).get("result_sha256") != subject.hashes[RESULT]:
        raise InputError(Problem(f"is the receipt of another {RESULT}", name))
    items = result["items"]
    expected = {
        "schema_version": 1,
        "result_sha256": subject.hashes[RESULT],
        "passed": all(item["verdict"] == "passed" for item in items) and not result["catalog"]["is_subset"],
        "bindings": {item["id"]: item["binding_sha256"] for item in items},
        "compiler_version": result["toolchain"]["name"],
        "permitted_axioms": result["policy"]["permitted_axioms"],
        "commands": [],
        **unproved(items),
    }
    subject.follows(name, expected, RESULT)
    if subject.fields(name)["passed"] is not True or len(subject.fields(name)["bindings"]) != len(items):
        raise InputError(Problem(f"claims a pass that {RESULT} does not show", name))
    subject.covers(RESULT, {"items": [pick(item, "binding_sha256") for item in items]})
    subject.record(f"that {name} follows from {RESULT}")


def _check_items(subject: ResultToVerify, catalog: Catalog, *, is_older: bool) -> None:
    """Compares the hashes in the result's items with the catalog.

    `result_sha256` does not cover the receipt, so a current receipt alone does not show a current result.
    """
    now = input_hashes(CheckLean(catalog=catalog.tree.save()), catalog.tree.objects)
    items = [now[item["id"]] for item in subject.fields(RESULT)["items"]]
    if is_older:  # Release 0.1.0 named no declaration, and left data files out of an item's hash.
        lacking = ["declaration", *["modules_sha256"] * bool(other_inputs(catalog))]
        items = [without(item, *lacking) for item in items]
    subject.follows(RESULT, {"items": items}, "the catalog")


def _check_is_current(subject: ResultToVerify, name: str, catalog: Catalog) -> None:
    receipt, compared = subject.fields(name), ["bindings", "reference_sha256"]
    problems = list(currency_problems(subject.document(name), catalog))
    if not has_project(catalog):
        subject.record(f"that {name} is about the Lean cores of the export", problems)
        subject.gaps.append("whether the project's files have changed since the check; give --project")
    else:
        subject.record(f"that {name} is current for every Lean core of the catalog", problems)
        compared.append("environment_sha256")
        if receipt.get("other_inputs") is not None:
            compared.append("other_inputs")
        elif others := sorted(other_inputs(catalog)):
            subject.gaps.append(f"the {', the '.join(others)}, which this older receipt does not record")
    subject.covers(name, pick(receipt, *compared))
    if RESULT in subject.files and has_project(catalog) and not subject.problems:
        _check_items(subject, catalog, is_older=receipt.get("other_inputs") is None)


def check_receipt(subject: ResultToVerify) -> None:
    name = subject.named(RECEIPT)
    if not name or (name != RECEIPT and "environment_sha256" not in subject.fields(name)):
        return
    with subject.reading(name):
        if RESULT in subject.files:
            _check_against_result(subject, name)
        if catalog := subject.source(Catalog):
            _check_is_current(subject, name, catalog)
        else:
            subject.gaps.append(f"whether {name} is current; give --catalog")
