"""Small catalogs for tests."""

import json

from leanref.catalog.load import load_catalog
from leanref.catalog.snapshot import snapshot_catalog
from leanref.files.tree import MemoryObjects
from support import write_files

LAKEFILE = 'name = "lib"\n\n[[lean_lib]]\nname = "Lib"\n'


def draft(declaration, source_file="Lib/A.lean", **fields):
    return {
        "id": declaration,
        "draft": True,
        "declaration": declaration,
        "source_file": source_file,
        **fields,
    }


def cores_json(cores):
    whole = {"schema_version": 2, "name": "Test", "version": "1", "split": "dev", "cores": cores}
    return json.dumps(whole, indent=2, ensure_ascii=False)


def write_catalog(root, cores, files):
    return write_files(root, {"lakefile.toml": LAKEFILE, "cores.json": cores_json(cores), **files})


def load(folder, project=None):
    return load_catalog(snapshot_catalog(folder, MemoryObjects(), project))
