"""Accepting a catalog, or a plain Lake project, as trusted Lean."""

import tempfile
from pathlib import Path, PurePosixPath

from leanref.catalog.schema import EXPORT_ROWS
from leanref.catalog.snapshot import snapshot_catalog
from leanref.errors import Fault, InputError, Problem, TooLarge
from leanref.files.tree import Manifest, MemoryObjects, Tree
from leanref.limits import MIB
from leanref.settings import Settings
from leanref.store import Store
from leanref.store.tokens import Scope
from leanref_service.archives import is_archive
from leanref_service.intake import Intake
from leanref_service.large import Received


def add_catalog(intake: Intake, body: Received, folder: str | None) -> str:
    """Stores a tree from an archive, or from a manifest of uploaded files, and gives its hash."""
    intake.principal.require(Scope.UPLOAD)
    store, owner, objects = intake.store, intake.principal.id, MemoryObjects()
    if is_archive(data := intake.content(body)):
        tree = _from_archive(intake.unpack(data, intake.settings.max_catalog_mb), folder, objects)
    else:
        manifest = intake.parse(body, Manifest)
        tree = Tree(manifest.files, objects, manifest.folder)
        _require_uploaded(store, intake.settings, tree)
    digest = tree.save()
    store.objects.upload(map(objects.get, {digest, *store.objects.missing(objects.held)}), owner)
    store.objects.register_catalog(digest, owner)
    return digest


def _require_uploaded(store: Store, settings: Settings, tree: Tree) -> None:
    sizes = store.objects.sizes(set(tree.hashes.values()))
    if missing := [path for path in tree if tree.hashes[path] not in sizes]:
        raise InputError(
            Problem(f"no object has the hash {tree.hashes[p]}; upload it first", p) for p in missing
        )
    if sum(sizes[digest] for digest in tree.hashes.values()) > settings.max_catalog_mb * MIB:
        raise TooLarge(f"the catalog is larger than the limit of {settings.max_catalog_mb} MiB")


def _from_archive(files: dict[str, bytes], folder: str | None, objects: MemoryObjects) -> Tree:
    """The catalog in an archive, as the same tree that the CLI makes of that folder, so the hashes agree."""
    found = sorted(str(path.parent) for path in map(PurePosixPath, files) if path.name == "cores.json")
    found = found or sorted(
        str(path.parent) for path in map(PurePosixPath, files) if path.name == EXPORT_ROWS
    )
    wanted = [one for one in found if folder is None or one == str(PurePosixPath(folder))]
    if len(wanted) != 1:
        cure = f"name one of these with ?folder=: {', '.join(found)}" if found else "it has none"
        raise InputError(f"the archive should hold one folder with a cores.json, or one export; {cure}")
    if clashes := {str(parent) for path in files for parent in PurePosixPath(path).parents} & files.keys():
        raise InputError(Problem("is both a file and a folder in the archive", min(clashes)))
    if long := [path for path in files if len(path) > 900 or max(map(len, path.encode().split(b"/"))) > 255]:
        raise InputError(Problem("has too long a name", long[0][:300]))
    with tempfile.TemporaryDirectory(prefix="leanref-") as name:
        root = Path(name).resolve()
        try:
            for path, content in files.items():
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_bytes(content)
        except OSError as error:
            raise Fault(f"cannot unpack the archive: {error.strerror}") from None
        try:
            return snapshot_catalog(root / wanted[0], objects)
        except InputError as error:
            raise type(error)(
                Problem(
                    one.message.replace(f"{root}/", ""),
                    one.file and one.file.removeprefix(f"{root}/"),
                    one.line,
                )
                for one in error.problems
            ) from None
