"""Each check looks for the files it knows, and does nothing if they are absent. A new one is one function."""

from collections.abc import Callable
from pathlib import Path

from leanref.errors import InputError, Problem
from leanref.hashing import sha256
from leanref.sealing import MANIFEST, seal_problems, sealed_hashes
from leanref.tree import list_files, read_files
from leanref.verify.subject import Subject

RESULT, EXECUTION = "result.json", "execution.json"


def _manifest(subject: Subject) -> None:
    if MANIFEST not in subject.files:
        return
    listed = sealed_hashes(subject.files)
    unlisted = [name for name in subject.files if name not in listed and name != MANIFEST]
    subject.record(
        f"the hashes of {len(listed)} files in {MANIFEST}",
        [
            *seal_problems(subject.files),
            *(Problem(f"is not listed in {MANIFEST}", name) for name in unlisted),
        ],
    )


def _lean_result(subject: Subject) -> None:
    if RESULT not in subject.files and EXECUTION not in subject.files:
        return
    if missing := [name for name in (RESULT, EXECUTION) if name not in subject.files]:
        raise InputError(Problem(f"is missing; {RESULT} and {EXECUTION} go together", missing[0]))
    digest = sha256(subject.files[RESULT])
    named = subject.fields(EXECUTION).get("result_sha256")
    subject.record(
        f"that {EXECUTION} names result_sha256 {digest}",
        [] if named == digest else [Problem(f"does not match result_sha256 in {EXECUTION}", RESULT)],
    )


CHECKS: tuple[Callable[[Subject], None], ...] = (_manifest, _lean_result)


def _read(path: Path) -> dict[str, bytes]:
    if not path.exists():
        raise InputError(Problem("does not exist", str(path)))
    if path.is_file() and path.name not in (MANIFEST, RESULT, EXECUTION):
        return read_files(path.resolve().parent, [path.resolve().name])
    # These files mean nothing without their neighbours.
    folder = path if path.is_dir() else path.parent
    return read_files(folder, list_files(folder))


def verify(path: Path) -> Subject:
    subject = Subject(_read(path))
    for check in CHECKS:
        try:
            check(subject)
        except InputError as error:
            subject.problems += error.problems
    if not subject.checked and not subject.problems:
        raise InputError(Problem("holds nothing that leanref can verify, such as a manifest.json", str(path)))
    subject.problems = list(dict.fromkeys(subject.problems))
    return subject
