"""A tiny benchmark in two versions, and runs on it."""

import json

from catalogs import load, write_catalog
from leanref.catalog.admission import core_subjects
from leanref.catalog.reviews.records import new_record
from leanref.files.hashing import jsonl, pretty
from support import write_files
from tracks_support import RUN

DEFINITIONS = "def f (n : Nat) : Nat := n\ndef g (n : Nat) : Nat := n + 1\n"
THEOREMS = {
    "f_ge": "(n : Nat) : n ≤ f n := by unfold f; omega",
    "f_zero": ": f 0 = 0 := by decide",
    "g_pos": "(n : Nat) : 0 < g n := by unfold g; omega",
    "g_open": "(n : Nat) : g n ≠ n := by\n  sorry",
}
METADATA = RUN | {"track": "lean", "prompt_profile": "catalog-question", "retrieval_profile": "closed-book"}


def write_version(root, theorems=THEOREMS, definitions=DEFINITIONS, file="Lib/A.lean", fields=(), files=()):
    """With every core accepted. `fields` has more of each core's, by its id."""
    cores = [
        {"id": id, "declaration": id, "source_file": file, **dict(fields).get(id, {})} for id in theorems
    ]
    text = "import Lib.Defs\n" + "".join(f"\ntheorem {id} {rest}\n" for id, rest in theorems.items())
    sources = {file: text, "Lib/Defs.lean": definitions, "leanref.toml": "lean_only = true\n", **dict(files)}
    catalog = load(write_catalog(root, cores, sources))
    records = (
        new_record(catalog.tree, one, "accept", "m", "model") for one in core_subjects(catalog).values()
    )
    return write_files(root, dict(records))


def write_run(folder, catalog, answers):
    """Gives the flags with which `grade-lean` takes it."""
    cores = load(catalog).cores
    rows = (
        {
            "id": id,
            "binding_sha256": cores[id].row["binding_sha256"],
            "track": "lean",
            "attempt": 1,
            "response": text,
        }
        for id, text in answers.items()
    )
    write_files(folder, {"responses.jsonl": jsonl(rows), "run.json": pretty(METADATA | {"decoding": {}})})
    return "--submissions", folder / "responses.jsonl", "--run-metadata", folder / "run.json"


def read_json(path):
    return json.loads(path.read_bytes())
