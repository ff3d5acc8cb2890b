"""Reading a batch file: one job a line, with paths of local files where a job's body has hashes."""

import os
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from leanref.catalog.schema import CONFIG
from leanref.catalog.snapshot import snapshot_catalog
from leanref.errors import InputError, Problem
from leanref.files.hashing import SHA256_PATTERN
from leanref.files.reading import Document, decode_lean, read_file, read_rows
from leanref.files.tree import MemoryObjects, Tree, list_files, read_files
from leanref.jobs.bodies import body_of, read_body
from leanref.jobs.kinds import NAMES, kind_named
from leanref.jobs.stored import plan_job
from leanref.lean.project.named import Environments
from leanref.lean.project.snapshot import project_files
from leanref.limits import MIB
from leanref.settings import Settings
from leanref.store.objects import Staged
from leanref.store.tokens import LOCAL
from leanref.wire import Options
from leanref.workflows.inputs import name_of

_HASH = re.compile(SHA256_PATTERN)
_LEAN_PATH = re.compile(r".*\.lean", re.IGNORECASE)


@dataclass(frozen=True)
class BatchLine:
    number: int
    body: dict[str, Any]
    # The job's number of items. None if it names files on the service, so that only the service can plan it.
    items: int | None


@cache
def _fields(kind: str) -> dict[str, Any]:
    fields: dict[str, Any] = kind_named(kind).request.model_json_schema()["properties"]
    return fields


def _takes_hash(schema: Any) -> bool:
    options = schema.get("anyOf", [schema]) if isinstance(schema, dict) else []
    return any(option.get("pattern") == SHA256_PATTERN for option in options)


class _Resolver:
    """Turns paths, which are relative to the batch file, into hashes and texts."""

    def __init__(self, folder: Path, objects: MemoryObjects, settings: Settings) -> None:
        self._folder = folder
        self._objects = objects
        self._settings = settings
        self._hashes: dict[tuple[bool, Path, Path | None], str] = {}

    def _path(self, given: str) -> Path:
        if "\0" in given:
            raise InputError(f"{given!r} is not a path")
        # Also try the path with Windows separators replaced, and with accents encoded as macOS and others do.
        spellings = [given, *(normalize(form, given.replace("\\", "/")) for form in ("NFC", "NFD"))]
        return next(filter(os.path.exists, (self._folder / one for one in spellings)), self._folder / given)

    def _text(self, given: str) -> str:
        path = self._path(given)
        return decode_lean(read_file(path, self._settings.max_lean_file_mb * MIB), str(path))

    def _hash(self, given: Any, *, is_catalog: bool = False, project: Path | None = None) -> Any:
        if not isinstance(given, str) or _HASH.fullmatch(given):
            return given
        path = self._path(given)
        if (key := (is_catalog, path, project)) not in self._hashes:
            if is_catalog:
                digest = snapshot_catalog(path, self._objects, project).save()
            elif path.is_dir():
                digest = Tree.of(read_files(path, list_files(path)), self._objects).save()
            else:
                digest = self._objects.put(read_file(path))
            self._hashes[key] = digest
        return self._hashes[key]

    def _project(self, given: str, paths: Any) -> str:
        if not (root := self._path(given)).is_dir():
            raise InputError(Problem("is not a folder", str(root)))
        wanted = (
            [*(path for path in paths if isinstance(path, str)), CONFIG] if isinstance(paths, list) else None
        )
        files = project_files(root.resolve(), wanted or [*list_files(root), CONFIG])
        return Tree.of(files, self._objects).save()

    def _source(self, given: Any) -> Any:
        if isinstance(given, str):
            return {"id": given.replace("\\", "/"), "source": self._text(given)}
        if isinstance(given, dict) and isinstance(path := given.get("path"), str) and "source" not in given:
            return self._source(path) | {name: value for name, value in given.items() if name != "path"}
        return given

    def resolve(self, body: Any) -> Any:
        if not isinstance(body, dict) or body.get("kind") not in NAMES:
            return body
        body, fields = dict(body), _fields(body["kind"])
        project = None
        if isinstance(body.get("catalog"), str) and isinstance(body.get("project"), str):
            project = self._path(body.pop("project"))
        for name, value in list(body.items()):
            schema = fields.get(name, {})
            if name == "project" and isinstance(value, str) and not _HASH.fullmatch(value):
                body[name] = self._project(value, body.get("paths"))
            elif _takes_hash(schema) and not name.endswith("_sha256"):
                body[name] = self._hash(value, is_catalog=name == "catalog", project=project)
            elif isinstance(value, dict) and _takes_hash(schema.get("additionalProperties")):
                body[name] = {key: self._hash(one) for key, one in value.items()}
            elif name in ("files", "snippets", "pairs") and isinstance(value, list):
                body[name] = [self._source(one) for one in value]
            elif name in ("target", "solution") and isinstance(value, str) and _LEAN_PATH.fullmatch(value):
                body[name] = self._text(value)
                body.setdefault(f"{name}_name", name_of(self._path(value)))
        return body


def _line(
    row: Document, resolver: _Resolver, objects: MemoryObjects, defaults: Options, settings: Settings
) -> BatchLine:
    request, own = read_body(replace(row, value=resolver.resolve(row.value)))
    options = Options(
        priority=defaults.priority if own.priority is None else own.priority,
        labels=defaults.labels | own.labels,
        no_cache=defaults.no_cache or own.no_cache,
    )
    body = body_of(request) | options.model_dump(exclude_defaults=True)
    fields = _fields(body["kind"])
    named = [
        value
        for name, value in body.items()
        if _takes_hash(fields.get(name)) and not name.endswith("_sha256")
    ]
    if any(digest and digest not in objects.held for digest in named):
        return BatchLine(row.line, body, None)
    # Only the service knows its environments, and they do not change what the items are.
    anywhere = request.model_copy(update={"environment": None}) if "environment" in body else request
    none = Environments(settings.model_copy(update={"environment": None}), dict)
    return BatchLine(row.line, body, len(plan_job(anywhere, options, Staged(objects), LOCAL, none).items))


def read_batch(path: Path, objects: MemoryObjects, defaults: Options, settings: Settings) -> list[BatchLine]:
    """Every line, validated as the service will validate it, or an `InputError` with all that is wrong."""
    rows = read_rows(read_file(path, settings.max_catalog_mb * MIB), str(path))
    if not rows:
        raise InputError(Problem("has no jobs; write one JSON object a line", str(path), 1))
    resolver = _Resolver(path.parent, objects, settings)
    lines: list[BatchLine] = []
    problems: list[Problem] = []
    for row in rows:
        try:
            lines.append(_line(row, resolver, objects, defaults, settings))
        except InputError as error:
            problems += (one if one.file == row.name else row.problem(str(one)) for one in error.problems)
    if problems:
        raise InputError(problems)
    return lines
