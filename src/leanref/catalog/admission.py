"""Decides which cores and graph tasks are admitted: those that a current review has accepted."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import BaseModel, ConfigDict

from leanref.catalog.model import Catalog, Core
from leanref.catalog.reviews.model import Review, ReviewSubject, author_of, field_digests
from leanref.catalog.reviews.records import read_records
from leanref.catalog.reviews.rounds import read_rounds
from leanref.catalog.schema import CORES, EXPORT_ROWS
from leanref.catalog.splits import relabellings
from leanref.catalog.validate import default_family
from leanref.errors import InputError, Problem
from leanref.files.reading import read_json
from leanref.files.sealing import read_sealed
from leanref.lean.project.dependencies import PATH_PACKAGES
from leanref.lean.project.files import MANIFEST as LAKE_MANIFEST
from leanref.lean.project.files import TOOLCHAIN
from leanref.syntax.lexer import UNFINISHED, mask

SUMMARY = "editorial-review.json"
# The key under which a review records the hash of the dependencies that are folders. Reviews made by release
# 0.1.0, and the benchmark's reviews, lack it.
DEPENDENCIES = "path_packages_sha256"
ADMITTING = ("accepted", "accepted-after-repair")

_DEFAULT_KIND = "Editorial review by the people or models named. It certifies no theorem and no difficulty."
_HASH_NAMES = {
    "binding_sha256": "its binding",
    "context_sha256": "the Lean files or toolchain that it depends on",
    DEPENDENCIES: "a dependency that is a folder",
    "curriculum_sha256_lf": "curriculum.json",
    "scorer_rules": "the scoring rules",
}


@dataclass(frozen=True)
class Status:
    """Where one core or graph task stands with its reviews."""

    # The item's entry in a summary. A summary is exported, so it holds none of a reviewer's own words.
    entry: Mapping[str, Any]
    changed: Sequence[str] = ()
    repair_requests: Sequence[Any] = field(default_factory=list)
    # The review that decides the state. None if no review counts, and in an export, which has no reviews.
    review: Review | None = None

    @property
    def state(self) -> str:
        return str(self.entry["editorial"])

    @property
    def admitted(self) -> bool:
        return self.state in ADMITTING

    @property
    def refusal(self) -> str:
        details = "".join(f"; {issue}" for issue in self.entry.get("issues", []))
        return f"is not admitted (state: {self.state}{details})"


class _Entry(BaseModel):
    model_config = ConfigDict(extra="allow")

    editorial: str
    issues: list[Any] = []


class _Summary(BaseModel):
    items: dict[str, _Entry]


def read_reviews(catalog: Catalog) -> list[Review]:
    """All reviews of a catalog. The reviews of any one item come oldest first."""
    return [*read_rounds(catalog.tree), *read_records(catalog.tree)]


def _core_parts(catalog: Catalog, core: Core) -> dict[str, str]:
    project = catalog.project
    sources = [
        core.row["source_file"],
        *(e["source_file"] for e in core.row.get("supporting_declarations", [])),
    ]
    paths = [*project.closure(map(project.module_of, sources)).values(), TOOLCHAIN, LAKE_MANIFEST]
    files = {f"file {path}": project.sha256_lf(path)[:16] for path in paths if path in project.files}
    packages = read_json(project.files.get(PATH_PACKAGES, b"{}"), PATH_PACKAGES).value
    return (
        field_digests(core.row) | files | {f"dependency {name}": one[:16] for name, one in packages.items()}
    )


def _warning(core: Core) -> str | None:
    """Warns of a `sorry` in the core's own text. An imported `sorry` is found only by a check with Lean."""
    if core.is_unproved:
        return (
            None if core.row.get("open_problem") else "its proof is `sorry`, so it stands as an open problem"
        )
    text = core.reference.text if core.reference else ""
    if found := UNFINISHED.search(text) and UNFINISHED.search(mask(text).text):
        assert core.reference
        origin = core.reference.origins[text.count("\n", 0, found.start())]
        return f"its reference has `{found[0]}` at {origin.file}:{origin.line}, so it proves nothing"
    return None


def _parts_free_to_change(core: Core, review: Review) -> set[str]:
    """The parts of a core that may change without making its review stale.

    They are the location of the theorem's file and the rest of that file. A task never imports its theorem's
    own file, so neither affects what the reviewer read.
    """
    files = (name.removeprefix("file ") for name in review.parts if name.startswith("file "))
    then = [path for path in files if field_digests({"source_file": path}).items() <= review.parts.items()]
    if not (then and core.reference and core.reference.compare_with_source):
        return set()
    paths = (then[0], core.row["source_file"])
    is_named_after_it = [review.family, core.row["family"]] == list(map(default_family, paths))
    places = {"source_file", "source_line", "source_sha256_lf", *["family"] * is_named_after_it}
    return places | {f"file {path}" for path in paths}


def core_subjects(catalog: Catalog) -> dict[str, ReviewSubject]:
    subjects, project = {}, catalog.project
    folders = {DEPENDENCIES: project.sha256_lf(PATH_PACKAGES)} if PATH_PACKAGES in project.files else {}
    for id, core in catalog.cores.items():
        draft = f"it is a draft, without {', '.join(core.unwritten)}" if core.unwritten else None
        subjects[id] = ReviewSubject(
            id=id,
            kind="core",
            family=core.row.get("family", ""),
            split=core.row.get("split", catalog.split),
            hashes={
                "binding_sha256": core.row.get("binding_sha256"),
                "context_sha256": core.context_sha256,
                **folders,
            },
            parts=partial(_core_parts, catalog, core),
            author=author_of(core.row.get("author"), catalog.author),
            obstacle=str(core.failure) if core.failure else draft,
            warning=partial(_warning, core),
            unread=partial(_parts_free_to_change, core),
        )
    return subjects


def _changed_hashes(subject: ReviewSubject, review: Review) -> list[str]:
    """The names of the hashes that have changed since the review, ignoring one that older reviews lack."""
    known = (name for name in subject.hashes if name != DEPENDENCIES or name in review.hashes)
    return [name for name in known if review.hashes.get(name) != subject.hashes[name]]


def is_current(subject: ReviewSubject, review: Review) -> bool:
    if not _changed_hashes(subject, review):
        return True
    unread = subject.unread(review)
    return bool(unread) and unread.issuperset(_changes(subject, review))


def _changes(subject: ReviewSubject, review: Review) -> list[str]:
    before, now = review.parts, subject.parts()
    # The benchmark's rounds freeze a core's fields, but not the files around it.
    unknown: tuple[str, ...] = () if any(name.startswith("file ") for name in before) else ("file ",)
    unknown += () if DEPENDENCIES in review.hashes else ("dependency ",)
    names = {name for name in (*before, *now) if not name.startswith(unknown)}
    changed = sorted(name for name in names if before.get(name) != now.get(name))
    explained = {"binding_sha256", "context_sha256", DEPENDENCIES} if changed else set()
    return [
        *changed,
        *(_HASH_NAMES[name] for name in _changed_hashes(subject, review) if name not in explained),
    ]


def _flaw(subject: ReviewSubject, review: Review) -> str | None:
    if subject.is_by(review.reviewer):
        return "its reviewer is the author"
    if review.verdict == "accept" and review.repair_requests:
        return "it accepts, but still requests repairs"
    return review.flaw


def _status(subject: ReviewSubject, history: Sequence[Review]) -> Status:
    issues = [f"a review does not count: {flaw}" for review in history if (flaw := _flaw(subject, review))]
    sound = [review for review in history if not _flaw(subject, review)]
    issues += [subject.obstacle] if subject.obstacle else []
    if not sound:
        return Status({"editorial": "pending", "issues": issues})
    # Once a review has recorded the folder dependencies, earlier reviews that did not can no longer be
    # current.
    first = next((index for index, one in enumerate(sound) if DEPENDENCIES in one.hashes), 0)
    current = [
        one for one in sound[first if DEPENDENCIES in subject.hashes else 0 :] if is_current(subject, one)
    ]
    review, changed = (current or sound)[-1], []
    state: str = review.verdict
    if subject.obstacle:
        state = "stale"
    elif not current:
        state, changed = "stale", _changes(subject, review)
        issues.append(f"changed since its review: {', '.join(changed)}")
    elif state == "accept":
        repaired = any(earlier.verdict == "repair-required" for earlier in sound[: sound.index(review)])
        state = "accepted-after-repair" if repaired else "accepted"
    entry = {
        "editorial": state,
        "issues": issues,
        "reviewer": review.reviewer,
        "reviewer_kind": review.reviewer_kind,
        "report_sha256": review.report_sha256,
        "binding_sha256": (subject if current else review).hashes.get("binding_sha256"),
    }
    carried = {"carried_over": True} if review.is_carried else {}
    return Status({**review.limits, **entry, **carried}, changed, review.repair_requests, review)


def _exported_statuses(
    catalog: Catalog, subjects: Mapping[str, ReviewSubject], summary: str
) -> dict[str, Status]:
    """Reads the statuses from an export's summary, checked against its manifest. An export has no reviews."""
    data = read_sealed(catalog.tree, summary)
    entries = read_json(data, summary).parse(_Summary).items if data is not None else {}
    found = {}
    for id, subject in subjects.items():
        entry = entries[id].model_dump(exclude_unset=True) if id in entries else {"editorial": "pending"}
        binding = subject.hashes["binding_sha256"]
        if entry["editorial"] in ADMITTING and entry.get("binding_sha256", binding) != binding:
            entry |= {"editorial": "stale", "issues": ["changed since its review: its binding"]}
        found[id] = Status(entry)
    return found


def statuses(
    catalog: Catalog, subjects: Mapping[str, ReviewSubject], summary: str = SUMMARY
) -> dict[str, Status]:
    if catalog.is_export:
        return _exported_statuses(catalog, subjects, summary)
    history = defaultdict(list)
    for review in read_reviews(catalog):
        history[review.id].append(review)
    return {id: _status(subject, history[id]) for id, subject in subjects.items()}


def require_still_public(
    catalog: Catalog, subjects: Iterable[ReviewSubject], earlier: Iterable[tuple[str, Mapping[str, Any]]] = ()
) -> None:
    """Raises if an item has a non-public split, but a review or a row of `earlier` shows it as public."""
    path = catalog.tree.in_folder(EXPORT_ROWS if catalog.is_export else CORES)
    authored = [] if catalog.is_export else read_json(catalog.tree[path], path).value["cores"]
    # The split belongs to the whole catalog. If a single core names a split too, that is checked as well.
    items = [*map(vars, subjects), *(core for core in authored if core.keys() >= {"family", "split"})]
    items += [{**item, "split": catalog.split} for item in items]
    reviewed = ((review.file, vars(review)) for review in read_reviews(catalog))
    if problems := list(relabellings(items, [*((path, item) for item in items), *reviewed, *earlier])):
        raise InputError(dict.fromkeys(problems))


def core_statuses(catalog: Catalog) -> dict[str, Status]:
    return statuses(catalog, core_subjects(catalog))


def warnings(subject: ReviewSubject, status: Status) -> list[str]:
    """Warnings about an item that its review state does not show."""
    found = [warning] if (warning := subject.warning()) else []
    if (
        status.admitted
        and status.review
        and DEPENDENCIES in subject.hashes.keys() - status.review.hashes.keys()
    ):
        found.append("its review did not record the folder dependencies, so an edit there will not stale it")
    return found


def barred(catalog: Catalog) -> dict[str, str]:
    """For each core that is not admitted, the reason, worded to follow its id in a message."""
    return {id: status.refusal for id, status in core_statuses(catalog).items() if not status.admitted}


def admitted_ids(catalog: Catalog) -> set[str]:
    return catalog.cores.keys() - barred(catalog).keys()


def awaiting_review(catalog: Catalog) -> set[str]:
    """The cores on whose present content no review has given a verdict."""
    return {id for id, status in core_statuses(catalog).items() if status.state in ("pending", "stale")}


def require_admitted(catalog: Catalog, ids: Iterable[str]) -> None:
    reasons = barred(catalog)
    problems = [
        Problem(f"{id} {reasons[id]}" if id in reasons else f"unknown id {id!r}")
        for id in ids
        if id in reasons or id not in catalog.cores
    ]
    if problems:
        raise InputError(problems)


def summary(catalog: Catalog, found: Mapping[str, Status]) -> dict[str, Any]:
    """`editorial-review.json`, for the cores in `found`."""

    def entry(id: str, status: Status) -> dict[str, Any]:
        aligned = "conclusion-only" if catalog.cores[id].lean_enabled else "no-aligned-view"
        return {"formal_alignment": aligned if status.admitted else "pending", **status.entry}

    return {
        "kind": catalog.wording.get("review.kind", _DEFAULT_KIND),
        "accepted_cores": sum(status.admitted for status in found.values()),
        "total_cores": len(found),
        "difficulty_calibrated": False,
        "model_performance_measured": False,
        "items": {id: entry(id, status) for id, status in found.items()},
    }
