"""Each check looks for the files it knows, and does nothing if they are absent. A new one is one function."""

from collections.abc import Callable, Sequence
from pathlib import Path

from leanref.errors import InputError, Problem
from leanref.export.receipt import RECEIPT
from leanref.files.keys import PublicKey
from leanref.verify import evaluation, exports, graph, judgment, lean_result, lean_run, prose, receipt, seals
from leanref.verify.folder import RESULT, read_folder
from leanref.verify.subject import Source, Subject

Check = Callable[[Subject], None]

CHECKS: tuple[Check, ...] = (
    seals.check_manifests,
    lean_result.check_result,
    lean_run.check_run,
    receipt.check_receipt,
    evaluation.check_evaluation,
    exports.check_export,
    graph.check_rows,
    graph.check_report,
    prose.check_frozen_run,
    prose.check_report,
    judgment.check_export,
    judgment.check_report,
)


def _nothing_to_compare(subject: Subject, path: Path) -> Problem:
    if subject.fields(RESULT).get("kind") == "check-lean" and RECEIPT not in subject.files:
        return Problem("is missing, so there is nothing to compare with the catalog", RECEIPT)
    return Problem("holds nothing that can be compared with what --catalog names", str(path))


def verify(
    path: Path,
    source: Source | None = None,
    *,
    expect: str | None = None,
    keys: Sequence[PublicKey] = (),
    will_regrade: bool = False,
) -> Subject:
    """`source` is what the result was graded against, and `expect` a hash that was published for it."""
    subject = Subject(read_folder(path), source)
    for check in CHECKS:
        with subject.reading():
            check(subject)
    if not subject.checked and not subject.problems:
        nothing = "holds nothing that leanref can verify, such as a manifest.json"
        raise InputError(Problem(f"cannot check {subject.gaps[0]}" if subject.gaps else nothing, str(path)))
    if subject.is_source_unused and not subject.problems and not (will_regrade and subject.main == RESULT):
        subject.problems.append(_nothing_to_compare(subject, path))
    if expect:
        seals.check_published_hash(subject, expect)
    with subject.reading():
        seals.check_signature(subject, keys)
    subject.problems = list(dict.fromkeys(subject.problems))
    return subject
