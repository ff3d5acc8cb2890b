"""`leanref catalog carry`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from leanref.cli.commands.catalog import CatalogFolder, catalog_folder
from leanref.cli.inputs import open_catalog
from leanref.cli.lean_flags import Parallel, Sandbox
from leanref.errors import InputError, Problem
from leanref.render.terminal import inert, say

if TYPE_CHECKING:
    from leanref.catalog.carrying import Candidate
    from leanref.catalog.model import Catalog
    from leanref.settings import Settings


def _meaning(item: dict[str, Any] | None) -> str | None:
    return item.get("statement_sha256") if item and item["verdict"] == "passed" else None


def _earlier_items(
    folder: Path, now: "Catalog", candidates: "dict[str, Candidate]", since: str | None, settings: "Settings"
) -> dict[str, tuple[str, dict[str, Any]]]:
    """For each core that git has as it was reviewed: that commit, and the core's item in a check there."""
    from leanref.catalog.carrying import as_reviewed
    from leanref.catalog.snapshot import is_catalog
    from leanref.cli.local_check import checked_items
    from leanref.cli.revisions import checked_out, last_commit

    files = {one.review.file.removeprefix(now.tree.in_folder("")) for one in candidates.values()}
    usual = (*(last_commit(folder / file) for file in sorted(files)), last_commit(folder) and "HEAD")
    found: dict[str, tuple[str, dict[str, Any]]] = {}
    for ref in dict.fromkeys(filter(None, [since] if since else usual)):
        if not (waiting := {id: one for id, one in candidates.items() if id not in found}):
            break
        with checked_out(folder, ref) as revision:
            then = revision.path(folder)
            if is_catalog(then) and (ids := as_reviewed(earlier := open_catalog(then), now, waiting)):
                items = checked_items(earlier, then, settings, f"checking {revision.commit[:12]}", ids)
                found |= {id: (revision.commit, item) for id, item in items.items()}
    return found


def carry(
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ID]...", help="By default every core whose review is stale."),
    ] = None,
    catalog: CatalogFolder = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="GIT-REF", help="Where the reviews were current. By default, where they were committed."
        ),
    ] = None,
    parallel: Parallel = None,
    sandbox: Sandbox = None,
) -> None:
    """Carry stale reviews over, where a task's text and meaning are unchanged and it still passes.

    Each gets a new record that says so. Exits with 1 if some review cannot be carried over.
    """
    from leanref.catalog.admission import core_subjects, statuses
    from leanref.catalog.carrying import Candidate, candidate
    from leanref.catalog.reviews.records import Carried, new_record
    from leanref.cli.local_check import checked_items, first_error
    from leanref.files.writing import write_file
    from leanref.settings import load_settings

    settings, folder = load_settings(parallel=parallel, sandbox=sandbox), catalog_folder(catalog)
    loaded = open_catalog(folder)
    if loaded.is_export:
        raise InputError(Problem("is an export, which is sealed; name the source catalog", str(folder)))
    if unknown := [id for id in ids or () if id not in loaded.cores]:
        raise InputError(Problem(f"no core has the id {id!r}") for id in unknown)
    subjects = core_subjects(loaded)
    stale = {
        id: candidate(loaded.cores[id], status)
        for id, status in statuses(loaded, subjects).items()
        if status.state == "stale" and (not ids or id in ids)
    }
    candidates = {id: one for id, one in stale.items() if isinstance(one, Candidate)}
    items = checked_items(loaded, folder, settings, "checking", list(candidates)) if candidates else {}
    doubtful = {id: one for id, one in candidates.items() if one.needs_comparing and _meaning(items[id])}
    earlier = _earlier_items(folder, loaded, doubtful, since, settings) if doubtful else {}

    def record(id: str, one: Candidate) -> tuple[str, bytes] | str:
        if not (meaning := _meaning(items[id])):
            return f"it does not pass: {first_error(items[id])}"
        commit, then = earlier.get(id, (None, None))
        if one.needs_comparing:
            if not commit or not then:
                return "its imports changed; name with --since a commit that has it as it was reviewed"
            if not _meaning(then):
                return f"it does not pass at {commit[:12]}: {first_error(then)}"
            if _meaning(then) != meaning:
                return f"its meaning changed; see `leanref check --baseline {commit[:12]}`"
        review = one.review
        why = Carried(
            from_report_sha256=review.report_sha256,
            changed=one.changed,
            statement_sha256=meaning,
            compared_with=commit,
        )
        return new_record(
            loaded.tree, subjects[id], "accept", review.reviewer, review.reviewer_kind, carried=why
        )

    outcomes = {id: one if isinstance(one, str) else record(id, one) for id, one in stale.items()}
    for id, outcome in outcomes.items():
        if isinstance(outcome, str):
            print(inert(f"{id} needs a new review: {outcome}"))
        else:
            write_file(folder / outcome[0], outcome[1])
            print(inert(f"{id} carried over in {folder / outcome[0]}"))
    carried = sum(not isinstance(outcome, str) for outcome in outcomes.values())
    say(f"Carried over {carried} of {len(stale)} stale reviews of cores")
    if carried < len(stale):
        raise typer.Exit(3 if any(item["verdict"] == "error" for item in items.values()) else 1)


def register(app: typer.Typer) -> None:
    app.command(epilog="Example: leanref catalog carry --catalog catalog")(carry)
