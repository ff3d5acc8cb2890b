"""Fills the Submit form from a finished job, so that it can be edited and sent again."""

from dataclasses import dataclass, replace
from typing import Any

from leanref.store import Store
from leanref.store.records import JobRecord
from leanref_service.access import Principal
from leanref_service.dashboard.choices import CHOICES, Choice, Upload
from leanref_service.dashboard.describing import small_object
from leanref_service.dashboard.labels import write_labels
from leanref_service.service import Service

# A longer file is not shown in the form for editing, and is sent again as it is.
_PASTED_BYTES = 200_000
_TEXT_FILES = (".jsonl", ".json", ".csv", ".lean")


@dataclass(frozen=True)
class Again:
    # The form's key in `CHOICES`.
    name: str
    job: JobRecord
    request: dict[str, Any]

    def form(self, store: Store) -> tuple[Choice, dict[str, str]]:
        """The form and its fields' values. Fields that it cannot show are kept, so the job's rules stay the
        same.
        """
        choice, request = CHOICES[self.name], self.request
        shown = ["catalog", *(one.field for one in choice.typed), *(["environment"] * choice.environment)]
        fields = {name: str(request[name]) for name in shown if request.get(name)}
        uploads = []
        for upload in choice.uploads:
            if pasted := _as_pasted(store, upload, request):
                uploads.append(replace(upload, pasted_as=pasted[0]))
                fields[upload.text_field] = pasted[1]
                shown += [upload.field, upload.name_field or ""]
            elif request.get(upload.field):
                uploads.append(
                    replace(upload, required=False, hint="Leave this empty to keep what was sent.")
                )
            else:
                uploads.append(upload)
        kept = {name: value for name, value in request.items() if value and name not in ("kind", *shown)}
        kept |= {"no_cache": True} if self.job.no_cache else {}
        fields["labels"] = write_labels(self.job.labels.items())
        return replace(choice, uploads=tuple(uploads), kept=kept), fields


def _as_pasted(store: Store, upload: Upload, request: dict[str, Any]) -> tuple[str, str] | None:
    """The name and text of an upload, if it is one text that is short enough to show in the form."""
    if not (upload.pasted_as and (value := request.get(upload.field))):
        return None
    name = request.get(upload.name_field or "") or upload.pasted_as
    if upload.form == "sources":
        name, text = value[0]["id"], value[0]["source"] if len(value) == 1 else ""
    elif upload.form == "text":
        text = value
    else:
        data = store.objects.get_if_within(value, _PASTED_BYTES) if name.endswith(_TEXT_FILES) else None
        text = (data or b"").decode(errors="replace")
    is_plain = text.strip() and len(text) <= _PASTED_BYTES and not {"\0", "\ufffd"} & set(text)
    return (name, text) if is_plain else None


def sending_again(service: Service, principal: Principal, job: JobRecord) -> Again | None:
    """None if the job is another's, if no form makes such a job, or if its request is too large for one."""
    forms = {
        name: one for name, one in CHOICES.items() if one.kind == job.kind and one.scope in principal.scopes
    }
    request = (
        small_object(service.store, job.request_sha256) if forms and principal.controls(job.owner) else {}
    )
    for name, choice in forms.items():
        needed = [*(one.field for one in choice.uploads if one.required), *(["catalog"] * choice.catalog)]
        if all(request.get(field) is not None for field in needed):
            return Again(name, job, request)
    return None
