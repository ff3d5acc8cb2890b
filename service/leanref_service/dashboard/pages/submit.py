"""Submitting a job from a form."""

import secrets
from collections.abc import Mapping, Sequence
from functools import partial

from fastapi import APIRouter, Response

from leanref.errors import InputError, LeanrefError
from leanref.store.tokens import Scope
from leanref_service.dashboard.again import sending_again
from leanref_service.dashboard.choices import CHOICES, FOLDER, Choice
from leanref_service.dashboard.describing import form_of
from leanref_service.dashboard.rendering import see
from leanref_service.dashboard.stored_catalogs import stored_catalogs
from leanref_service.dashboard.submission import read_filled, submit_filled
from leanref_service.dashboard.visit import Visit, Visitor, wants_json
from leanref_service.documents import environment_documents
from leanref_service.problems import Refusal, status_of
from leanref_service.routes.common import LargeBody

router = APIRouter(prefix="/submit")


def _choices(visit: Visit) -> dict[str, Choice]:
    visit.principal.require(Scope.SUBMIT)
    return {name: choice for name, choice in CHOICES.items() if visit.has(choice.scope)}


def _chosen(visit: Visit) -> tuple[Choice, Mapping[str, str]]:
    """The form, and what it holds at first."""
    if not (choice := _choices(visit).get(what := visit.query("what") or "prose")):
        raise Refusal(404, "this token can submit nothing of that name")
    if not visit.query("again"):
        return choice, {
            **(choice.example if visit.query("example") else {}),
            "catalog": visit.query("catalog"),
        }
    job = visit.service.job(visit.query("again"))
    visit.principal.require_control(job.owner)
    if not (again := sending_again(visit.service, visit.principal, job)) or again.name != what:
        raise Refusal(404, "that job cannot be sent again with this form")
    return again.form(visit.store)


def _page(
    visit: Visit,
    choice: Choice,
    fields: Mapping[str, str],
    error: LeanrefError | None = None,
    lost: Sequence[str] = (),
) -> Response:
    service = visit.service
    catalogs = stored_catalogs(service, fields.get("catalog")) if choice.catalog else []
    catalogs = [one for one in catalogs if form_of(service, one.sha256).runs_lean or not choice.runs_lean]
    if len(catalogs) == 1 and not (error or fields.get("catalog")):
        fields = {**fields, "catalog": catalogs[0].sha256}
    return visit.render(
        "submit.html",
        status_of(error) if error else 200,
        choices=_choices(visit),
        choice=choice,
        typed=[*choice.typed, *([FOLDER] if choice.catalog and visit.has(Scope.UPLOAD) else [])],
        catalogs=catalogs,
        environments=environment_documents(visit.store, service.settings.environment),
        fields=fields,
        once=secrets.token_hex(16),
        limit_mb=service.settings.max_request_mb,
        problems=error.problems if isinstance(error, InputError) else [error] if error else [],
        lost=lost,
    )


@router.get("")
def show_form(visit: Visitor) -> Response:
    return _page(visit, *_chosen(visit))


@router.post("")
def submit(visit: Visitor, body: LargeBody) -> Response:
    service, (choice, _) = visit.service, _chosen(visit)
    read = partial(read_filled, choice=choice, body=body, content_type=visit.content_type)
    filled = service.take_in(read, visit.principal, plans=False)
    try:
        return see(f"/ui/jobs/{submit_filled(service, visit.principal, choice, filled).id}")
    except LeanrefError as error:
        if wants_json(visit.request):  # The page's script sent it, and the form is still as it was filled.
            raise
        # A page cannot fill in a file field, so the user is told which files to choose again. An archive that
        # was stored is not among them: it is now in the list of catalogs.
        kept = {"archive"} if filled.fields.get("catalog") else set()
        lost = [name for field, names in filled.chosen.items() if field not in kept for name in names]
        return _page(visit, choice, filled.fields, error, lost)
