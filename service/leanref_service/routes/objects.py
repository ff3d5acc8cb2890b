"""Files and catalogs, by hash."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response

from leanref.errors import TooLarge
from leanref.files.hashing import SHA256_PATTERN
from leanref.store.objects import NoSuchObject
from leanref.wire import Hashes, Stored
from leanref_service.catalogs import add_catalog
from leanref_service.intake import Intake
from leanref_service.problems import Refusal
from leanref_service.routes.common import (
    LargeBody,
    Reader,
    Services,
    Submitter,
    Uploader,
    binary_body,
    json_body,
)

router = APIRouter(prefix="/v1", tags=["objects"])

Digest = Annotated[str, Path(pattern=SHA256_PATTERN)]
# A hash in JSON takes this much, with its quotes and room for indentation.
_BYTES_PER_HASH = 100
_OCTETS = "application/octet-stream"
BYTES: dict[int | str, dict[str, Any]] = {200: binary_body(_OCTETS)["requestBody"]}
_CATALOG_BODY = binary_body("application/gzip", "application/x-tar", "application/zip")
_CATALOG_BODY["requestBody"]["content"] |= json_body("Manifest")["requestBody"]["content"]


def bytes_response(data: bytes, digest: str) -> Response:
    # Users' bytes are only ever a download, never a page of this origin.
    headers = {
        "ETag": f'"{digest}"',
        "Content-Disposition": "attachment",
        "Cache-Control": "private, no-cache",
    }
    return Response(data, headers=headers, media_type=_OCTETS)


@router.post("/objects", status_code=201, openapi_extra=binary_body(_OCTETS))
def upload_object(service: Services, principal: Submitter, body: LargeBody, response: Response) -> Stored:
    """Stores the body as a file, and gives its `sha256`."""
    digest = service.take_in(partial(Intake.upload_body, body=body), principal, plans=False)
    response.headers["Location"] = f"/v1/objects/{digest}"
    return Stored(sha256=digest)


@router.post("/objects/bulk", status_code=201, openapi_extra=binary_body("application/x-tar", _OCTETS))
def upload_objects(service: Services, principal: Submitter, body: LargeBody) -> Hashes:
    """Stores each file of a tar archive, and gives their hashes in its order."""
    return Hashes(hashes=service.take_in(partial(Intake.upload_archive, body=body), principal, plans=False))


@router.post("/objects/missing", openapi_extra=json_body("Hashes"))
def find_missing_objects(service: Services, principal: Submitter, body: LargeBody) -> Hashes:
    """Which of `{"hashes": [...]}` have to be uploaded before this token may name them."""
    if body.size > (most := max(service.settings.max_items, 10_000)) * _BYTES_PER_HASH:
        raise TooLarge(f"ask about at most {most:,} hashes at once")
    asked = service.parse(body, Hashes, principal).hashes
    return Hashes(hashes=service.store.objects.missing(asked, None if principal.sees_gold else principal.id))


@router.get("/objects/{sha256}", response_class=Response, responses=BYTES)
def get_object(sha256: Digest, service: Services, principal: Reader) -> Response:
    """A stored input or artifact. It needs the scope `upload` or `grade`."""
    principal.require_gold()
    try:
        return bytes_response(service.store.objects.get(sha256), sha256)
    except NoSuchObject:
        raise Refusal(404, "there is no object with that hash") from None


@router.post("/catalogs", status_code=201, openapi_extra=_CATALOG_BODY)
def upload_catalog(
    service: Services,
    principal: Uploader,
    body: LargeBody,
    response: Response,
    folder: Annotated[str | None, Query(description="Which catalog, if the archive holds several.")] = None,
) -> Stored:
    """Stores a catalog with its Lean sources, and gives the hash that the command line computes for it.

    The body is a tar (plain, gzip, bzip2 or xz) or zip archive of its Lake project, or a manifest of uploaded
    files: `{"folder": "", "files": {PATH: SHA256}}`. Hidden files are ignored, but count towards the limits.
    Links, and paths that leave the archive, are refused.
    """
    digest = service.take_in(partial(add_catalog, body=body, folder=folder), principal, plans=False)
    response.headers["Location"] = f"/v1/catalogs/{digest}"
    return Stored(sha256=digest)


@router.get("/catalogs/{sha256}")
def get_catalog(sha256: Digest, service: Services, _: Reader) -> Stored:
    """Whether the service has this catalog."""
    if not service.store.objects.is_catalog(sha256):
        raise Refusal(404, "there is no catalog with that hash")
    return Stored(sha256=sha256)
