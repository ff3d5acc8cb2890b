"""Runs every check on a result or an export.

Each check looks for the files that it knows, and does nothing if they are absent. To add a check, write one
function and list it in `CHECKS`.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

from leanref.catalog.snapshot import is_catalog
from leanref.errors import InputError, Problem
from leanref.export.receipt import RECEIPT
from leanref.files.keys import PublicKey
from leanref.files.reading import read_file
from leanref.results.folder import read_folder
from leanref.results.stored import PACKET, RESULT
from leanref.results.subject import ResultToVerify
from leanref.tracks.judgment.reference import REFERENCE, read_reference
from leanref.tracks.prose.frozen import load_frozen, read_frozen_folder
from leanref.tracks.registry import all_tracks
from leanref.verify import exports, judgment_export, receipt, seals
from leanref.workflows.inputs import open_catalog

Check = Callable[[ResultToVerify], None]

CHECKS: tuple[Check, ...] = (
    seals.check_manifests,
    *(track.verify for track in all_tracks()),
    receipt.check_receipt,
    exports.check_export,
    judgment_export.check_export,
)


def open_source(folder: Path, project: Path | None) -> object:
    """The frozen run, the judgment export or the catalog in a folder."""
    if (folder / PACKET).is_file():
        return load_frozen(read_frozen_folder(folder))
    if (folder / REFERENCE).is_file() and not is_catalog(folder):
        return read_reference(read_file(folder / REFERENCE), str(folder / REFERENCE))
    return open_catalog(folder, project)


def _nothing_to_compare(subject: ResultToVerify, path: Path) -> Problem:
    if subject.fields(RESULT).get("kind") == "check-lean" and RECEIPT not in subject.files:
        return Problem("is missing, so there is nothing to compare with the catalog", RECEIPT)
    return Problem("holds nothing that can be compared with what --catalog names", str(path))


def verify(
    path: Path,
    source: object = None,
    *,
    expect: str | None = None,
    keys: Sequence[PublicKey] = (),
    will_regrade: bool = False,
) -> ResultToVerify:
    """Runs all the checks on `path`, and returns what they found.

    `source` is what the result was graded against, and `expect` is a hash that was published for it.
    """
    subject = ResultToVerify(read_folder(path), source)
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
