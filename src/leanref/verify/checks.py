"""Each check looks for the files it knows, and does nothing if they are absent. A new one is one function."""

from collections.abc import Callable
from pathlib import Path

from leanref.catalog.admission import core_subjects, require_still_public
from leanref.catalog.load import load_catalog
from leanref.catalog.model import Catalog
from leanref.catalog.schema import EXPORT_ROWS
from leanref.errors import InputError, Problem
from leanref.export.harbor import ADAPTER_MANIFEST
from leanref.export.receipt import RECEIPT, currency_problems
from leanref.files.hashing import sha256
from leanref.files.reading import read_json
from leanref.files.sealing import MANIFEST, seal_problems, sealed_hashes
from leanref.files.tree import MemoryObjects, Tree, list_files, read_files
from leanref.graph.report import REPORT as GRAPH_REPORT
from leanref.graph.rows import REFERENCES, read_references
from leanref.prose.frozen import load_frozen
from leanref.prose.packet import PACKET
from leanref.verify.scores import graph_score_problems, prose_score_problems
from leanref.verify.subject import Subject

RESULT, EXECUTION = "result.json", "execution.json"


def _manifest(subject: Subject) -> None:
    if MANIFEST not in subject.files:
        return
    listed = sealed_hashes(subject.files)
    unlisted = [name for name in subject.files if name not in listed and name != MANIFEST]
    if EXPORT_ROWS in listed:  # The benchmark's exports list no file of that name, at any depth.
        unlisted = [name for name in unlisted if not name.endswith(f"/{MANIFEST}")]
    if PACKET in listed:
        unlisted = []  # Worksheets and attachments lie beside a frozen run's sealed files.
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


def _receipt(subject: Subject) -> None:
    name = subject.named(RECEIPT)
    if not name or "environment_sha256" not in subject.fields(name):
        if subject.catalog:
            raise InputError(Problem("is missing, so there is nothing to compare with the catalog", RECEIPT))
        return
    if RESULT in subject.files and subject.fields(name).get("result_sha256") != sha256(subject.files[RESULT]):
        raise InputError(Problem(f"is the receipt of another {RESULT}", name))
    if subject.catalog:
        problems = currency_problems(read_json(subject.files[name], name), subject.catalog)
        subject.record(f"that {name} is current for every Lean core of the catalog", problems)
    else:
        subject.unchecked.append(f"whether {name} is current; give --catalog")


def _harbor_tasks(subject: Subject) -> None:
    if ADAPTER_MANIFEST in subject.files:
        subject.record(f"the hashes in {ADAPTER_MANIFEST}", seal_problems(subject.files, ADAPTER_MANIFEST))


def _export(subject: Subject) -> None:
    if EXPORT_ROWS in subject.files and MANIFEST in subject.files and not subject.problems:
        catalog = load_catalog(Tree.of(subject.files, MemoryObjects()))
        require_still_public(catalog, core_subjects(catalog).values())
        subject.record(f"the bindings of {len(catalog.cores)} cores", [])


def _graph_rows(subject: Subject) -> None:
    name = subject.named(REFERENCES)
    if name and (name == REFERENCES or b'"answer"' in subject.files[name]):
        tasks = read_references(subject.files[name], name)
        if tasks or len(subject.files) > 1:
            subject.record(f"the graph and binding hashes of {len(tasks)} graph tasks", [])


def _graph_score(subject: Subject) -> None:
    name = subject.named(GRAPH_REPORT)
    if name and "frozen_graph_items" in subject.fields(name):
        subject.record(
            f"the scores in {name}, by grading its answers again", graph_score_problems(subject, name)
        )


def _frozen_run(subject: Subject) -> None:
    if PACKET in subject.files:
        run = load_frozen(subject.files)
        attached = ", and the hashes of its attachments" if run.attachments_sha256 else ""
        subject.record(f"that the frozen run's files follow from its rubric packet{attached}", [])


def _prose_score(subject: Subject) -> None:
    name = subject.named("prose-score.json")
    if name and "judgments_automatically_verified" in subject.fields(name):
        subject.record(
            f"that the totals in {name} follow from its marks", prose_score_problems(subject, name)
        )
        subject.unchecked.append("the marks against their worksheets; score the run again for that")


CHECKS: tuple[Callable[[Subject], None], ...] = (
    _manifest,
    _lean_result,
    _receipt,
    _harbor_tasks,
    _export,
    _graph_rows,
    _graph_score,
    _frozen_run,
    _prose_score,
)


def _read(path: Path) -> dict[str, bytes]:
    if not path.exists():
        raise InputError(Problem("does not exist", str(path)))
    if path.is_file() and path.name not in (MANIFEST, RESULT, EXECUTION, PACKET):
        return read_files(path.resolve().parent, [path.resolve().name])
    # These files mean nothing without their neighbours.
    folder = path if path.is_dir() else path.parent
    return read_files(folder, list_files(folder))


def verify(path: Path, catalog: Catalog | None = None) -> Subject:
    subject = Subject(_read(path), catalog)
    for check in CHECKS:
        try:
            check(subject)
        except InputError as error:
            subject.problems += error.problems
    if not subject.checked and not subject.problems:
        nothing = "holds nothing that leanref can verify, such as a manifest.json"
        raise InputError(
            Problem(f"cannot check {subject.unchecked[0]}" if subject.unchecked else nothing, str(path))
        )
    subject.problems = list(dict.fromkeys(subject.problems))
    return subject
