"""Refuses to grade a run on an export in a project where its tasks no longer mean what they did."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from leanref.catalog.model import Catalog
from leanref.catalog.sources import Sources
from leanref.common import some_of
from leanref.errors import InputError, Problem
from leanref.export.project import project_files_of
from leanref.files.hashing import sha256
from leanref.jobs.kind import Outcome
from leanref.lean.project.files import MANIFEST, TOOLCHAIN, Project
from leanref.lean.statements import changed_definitions, library_pins
from leanref.lean.verdict import Statement

_NOT_ITS_OWN = "the project is not the one that this export was made from"
_CURE = "leave out --project; to carry a run to a new version, see `leanref regrade`"


def _has_its_imports(export: Catalog, id: str, sources: Sources) -> bool:
    """Whether the files that a task imports have the text that they had when it was exported.

    A task never imports its own source file, so that file may have changed.
    """
    core = export.cores[id]
    places = (core.row, *core.row.get("supporting_declarations", []))
    hashes = {place["source_file"]: place["source_sha256_lf"] for place in places}
    paths = [
        *export.project.closure(core.row["imports"]).values(),
        *hashes.keys() - {core.row["source_file"]},
    ]
    context = sources.context(core.row["binding_sha256"], filter(export.tree.__contains__, paths), hashes)
    return core.context_sha256 in (None, sha256(context))


def require_same_files(catalog: Catalog, ids: Iterable[str]) -> None:
    """Refuses a project whose files differ from the export's in a way that shows before any Lean runs."""
    if catalog.meanings:
        if library_pins(Project(project_files_of(catalog))) != library_pins(catalog.project):
            raise InputError(f"{_NOT_ITS_OWN}: its {TOOLCHAIN} or {MANIFEST} pins another version; {_CURE}")
    elif catalog.is_export and not project_files_of(catalog):
        sources = Sources(catalog.project)
        if changed := [id for id in ids if not _has_its_imports(catalog, id, sources)]:
            raise InputError(
                f"{_NOT_ITS_OWN}: what {some_of(changed)} imports has changed, or {TOOLCHAIN} or {MANIFEST} "
                "has. This export records no meanings, so give the project as it was then"
            )


def _cause(catalog: Catalog, task: str, outcome: Outcome) -> str | None:
    """Names what changed a task's meaning, if its outcome shows that something did."""
    if shown := outcome.data.get("execution", {}).get("statement"):
        names = changed_definitions(catalog.meanings[task].statement, Statement.model_validate(shown))
        edited = some_of([f"`{name}`" for name in names])
        return f"the definition of {edited}" if edited else "a notation, an instance or an option"
    # The statement does not even compile, so name the imported files that differ.
    own, given = Project(project_files_of(catalog)), catalog.project
    paths = own.files_behind(catalog.cores[task].row["imports"])
    return some_of(
        [one for one in paths if one not in given.files or own.sha256_of(one) != given.sha256_of(one)]
    )


def require_same_meanings(catalog: Catalog, outcomes: Iterable[Outcome], tasks: Mapping[str, str]) -> None:
    """Refuses to score if grading found a changed meaning. `tasks` maps each outcome's id to its core's."""
    invalid = {tasks[outcome.id]: outcome for outcome in outcomes if outcome.reason == "invalid-target"}
    causes = defaultdict[str, list[str]](list)
    for task in sorted(invalid.keys() & catalog.meanings.keys()):
        if cause := _cause(catalog, task, invalid[task]):
            causes[cause].append(task)
    if causes:
        problems = (
            Problem(f"{_NOT_ITS_OWN}: {cause} differs, which changes the meaning of {some_of(ids)}")
            for cause, ids in causes.items()
        )
        raise InputError([*problems, Problem(f"nothing was scored; {_CURE}")])
