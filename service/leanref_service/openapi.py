"""The OpenAPI document, with the bodies that routes read for themselves and the errors that they give."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, create_model
from pydantic.json_schema import models_json_schema

from leanref.files.tree import Manifest
from leanref.jobs.kinds import NAMES, kind_named
from leanref.wire import Hashes, Options, ProblemDocument, StepRequest
from leanref_service.intake import BatchRequest
from leanref_service.problems import MEDIA_TYPE
from leanref_service.routes.kimina import CheckRequest, VerifyRequest
from leanref_service.routes.operations import PruneRequest

_REF = "#/components/schemas/{model}"
_BODIES: list[type[BaseModel]] = [
    BatchRequest,
    CheckRequest,
    Hashes,
    Manifest,
    ProblemDocument,
    PruneRequest,
    StepRequest,
    VerifyRequest,
]


def _job_model(name: str) -> type[BaseModel]:
    title = f"{name.title().replace('-', '')}Job"
    model: type[BaseModel] = create_model(title, __base__=(Options, kind_named(name).request))
    return model


def describe(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(title=app.title, version=app.version, summary=app.summary, routes=app.routes)
    jobs = {name: _job_model(name) for name in NAMES}
    models = [*_BODIES, *jobs.values()]
    _, found = models_json_schema([(model, "validation") for model in models], ref_template=_REF)
    schemas = document["components"]["schemas"]
    schemas.update(found["$defs"])
    for model in jobs.values():
        schema = schemas[model.__name__]
        schema["required"] = sorted({"kind", *schema.get("required", ())})
    references = {name: _REF.format(model=model.__name__) for name, model in jobs.items()}
    schemas["JobRequest"] = {
        "oneOf": [{"$ref": reference} for reference in references.values()],
        "discriminator": {"propertyName": "kind", "mapping": references},
    }
    schemas["BatchRequest"]["properties"]["jobs"]["items"] = {"$ref": _REF.format(model="JobRequest")}
    problem = {MEDIA_TYPE: {"schema": {"$ref": _REF.format(model="ProblemDocument")}}}
    for operations in document["paths"].values():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"]["4XX"] = {"description": "The request was refused.", "content": problem}
            operation["responses"]["5XX"] = {"description": "The service failed.", "content": problem}
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    return document
