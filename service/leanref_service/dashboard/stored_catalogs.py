"""Lists the uploaded catalogs, with the details that tell two of the same name apart."""

from dataclasses import dataclass

from leanref.store.descriptions import Description
from leanref.store.records import JobRecord
from leanref_service.dashboard.describing import catalog_named, catch_up, is_partial
from leanref_service.dashboard.history import fullest
from leanref_service.service import Service

_OFFERED = 50
# Plain Lake projects are stored as catalogs too, so more are looked at than are offered.
_LOOKED_AT = 500


@dataclass(frozen=True)
class StoredCatalog:
    sha256: str
    about: Description
    uploaded_at: float
    # The catalog's fullest check, whether that left out cores, and the name of the archive sent with it.
    check: JobRecord | None
    is_partial: bool
    archive: str | None


def stored_catalogs(service: Service, wanted: str | None = None) -> list[StoredCatalog]:
    """The newest catalogs, and also the one with the hash `wanted`."""
    catch_up(service)
    found: list[StoredCatalog] = []
    for digest, time in service.store.objects.catalogs(_LOOKED_AT):
        if (len(found) < _OFFERED or digest == wanted) and (about := catalog_named(service, digest)).name:
            check, sent = fullest(service, digest) or (None, Description())
            partial = bool(check and is_partial(service, check.request_sha256))
            found.append(StoredCatalog(digest, about, time, check, partial, next(iter(sent.files), None)))
    return found
