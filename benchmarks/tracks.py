"""Times export, freezing and scoring on the sample's cores, repeated: python benchmarks/tracks.py"""

import json
import time
from contextlib import contextmanager

from leanref.catalog.admission import core_subjects
from leanref.catalog.load import load_catalog
from leanref.catalog.reviews.records import new_record
from leanref.catalog.snapshot import snapshot_catalog
from leanref.export.bundle import ExportOptions, export_files
from leanref.files.hashing import jsonl, pretty
from leanref.files.tree import MemoryObjects, Tree
from leanref.resources import SAMPLE_CATALOG
from leanref.tracks.prose.freeze import freeze
from leanref.tracks.prose.frozen import load_frozen
from leanref.tracks.prose.report import score_report


@contextmanager
def timed(step, size):
    start = time.process_time()
    yield
    print(f"{size:6} cores  {step:7} {time.process_time() - start:6.2f} s of CPU")


def admitted_catalog(size):
    objects = MemoryObjects()
    sample = snapshot_catalog(SAMPLE_CATALOG, objects)
    files = {name: sample[name] for name in sample if "graph" not in name and not name.startswith("reviews/")}
    spec = json.loads(files["cores.json"])
    spec["cores"] = [{**spec["cores"][n % len(spec["cores"])], "id": f"c{n}"} for n in range(size)]
    tree = Tree.of(files | {"cores.json": pretty(spec)}, objects)
    subjects = core_subjects(load_catalog(tree)).values()
    reviews = dict(new_record(tree, subject, "accept", "benchmark", "model") for subject in subjects)
    return load_catalog(Tree.of({**tree, **reviews}, objects))


def measure(size):
    catalog = admitted_catalog(size)
    with timed("export", size):
        exported = export_files(catalog, None, ExportOptions())
    metadata = json.loads(exported["examples/prose-run.json"])
    metadata |= dict.fromkeys(("run_id", "model", "model_version"), "benchmark")
    metadata |= {"created_at": "2026-01-01T00:00:00Z", "retrieval_profile": "closed-book"}
    templates = (
        json.loads(exported[f"tasks/{id}/natural-language/response-template.json"]) for id in catalog.cores
    )
    responses = jsonl(row | {"response": "word " * 400} for row in templates)
    with timed("freeze", size):
        frozen = freeze(catalog, pretty(metadata), responses)
    sheet = json.loads(frozen["adjudication-template.json"])
    sheet |= {"grader_id": "benchmark", "adjudicated_at": metadata["created_at"]}
    for item in sheet["items"].values():
        item["criteria"] = [mark | {"score": 1, "rationale": "timing only"} for mark in item["criteria"]]
    with timed("score", size):
        score_report(load_frozen(frozen), pretty(sheet))


if __name__ == "__main__":
    for size in (100, 1000):
        measure(size)
