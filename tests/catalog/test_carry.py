"""Reviews that go stale, and those that may be carried over."""

import json
import subprocess

from catalogs import load, write_catalog
from leanref.catalog.admission import DEPENDENCIES, core_statuses, core_subjects, warnings
from leanref.catalog.reviews.records import new_record
from support import leanref, write_files
from tracks_support import export

LEAN_ONLY = {"leanref.toml": "lean_only = true\n"}
BASE = "def same := 1\ndef moved := 2\n"
USING = "import Lib.Base\ntheorem through_same : 0 < same := by decide\n"
USING += "theorem through_moved : 0 < moved := by decide\n"
ALONE = "def two := 2\ntheorem kept : 1 < 2 := by decide\ntheorem weakened : 1 < 3 := by decide\n"
ALONE += "theorem redefined : 0 < two := by decide\ntheorem rejected : True := trivial\n"


def review(folder, id, verdict="accept"):
    catalog = load(folder)
    name, data = new_record(catalog.tree, core_subjects(catalog)[id], verdict, "a model", "model")
    return write_files(folder, {name: data}) / name


def core(name, file, **fields):
    return {"id": name, "declaration": name, "source_file": f"Lib/{file}.lean", **fields}


def test_a_review_is_carried_only_where_text_and_meaning_are_the_same(tmp_path):
    cores = [core(name, "Alone") for name in ("kept", "weakened", "rejected")]
    cores += [core("redefined", "Alone", context="def two := 2")]
    cores += [core(name, "Using") for name in ("through_same", "through_moved")]
    cores += [core("renamed_import", "Renaming")]
    renaming = "import Lib.Old\ntheorem renamed_import : 0 < same := by decide\n"
    files = {"Lib/Base.lean": BASE, "Lib/Using.lean": USING, "Lib/Alone.lean": ALONE}
    files |= {"Lib/Old.lean": BASE, "Lib/New.lean": BASE, "Lib/Renaming.lean": renaming}
    write_catalog(tmp_path, cores, files | LEAN_ONLY)
    for one in cores:
        review(tmp_path, one["id"], "reject" if one["id"] == "rejected" else "accept")
    reviewed = core_statuses(load(tmp_path))["kept"].entry["report_sha256"]
    for step in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm reviewed"):
        subprocess.run(["git", *step.split()], cwd=tmp_path, check=True)
    edited = ALONE.replace("1 < 3", "1 ≤ 3").replace(":= 2", ":= 3").replace("by decide", "by trivial")
    edited = edited.replace(":= trivial", ":= True.intro")
    write_files(
        tmp_path, {"Lib/Alone.lean": edited, "Lib/Base.lean": "-- A comment.\n" + BASE.replace("2", "3")}
    )
    write_files(tmp_path, {"Lib/Renaming.lean": renaming.replace("Old", "New")})

    said = dict(
        line.split(" ", 1) for line in leanref("catalog", "carry", cwd=tmp_path, code=1).stdout.splitlines()
    )
    assert said["weakened"] == "needs a new review: its lean_task changed"
    assert said["rejected"] == "needs a new review: its latest review did not accept it"
    assert said["redefined"].startswith("needs a new review: it does not pass: statement-mismatch")
    assert said["through_moved"].startswith("needs a new review: its meaning changed")
    states = core_statuses(load(tmp_path))
    assert {id for id, status in states.items() if status.admitted} == {
        "kept",
        "through_same",
        "renamed_import",
    }
    assert (states["kept"].entry["reviewer"], states["kept"].entry["carried_over"]) == ("a model", True)
    own, imported = (
        json.loads((tmp_path / f"reviews/{id}/2.json").read_text())["carried"]
        for id in ("kept", "through_same")
    )
    assert (own["from_report_sha256"], own["compared_with"]) == (reviewed, None)
    assert imported["changed"] == ["file Lib/Base.lean"] and len(imported["compared_with"]) == 40


def test_moving_a_theorems_file_or_editing_the_rest_of_it_stales_no_review(tmp_path):
    def states(file, text):
        cores = [core(name, file) for name in ("kept", "weakened")]
        found = core_statuses(load(write_catalog(tmp_path, cores, LEAN_ONLY | {f"Lib/{file}.lean": text})))
        return [status.state for status in found.values()]

    assert states("Alone", ALONE) == ["pending", "pending"]
    review(tmp_path, "kept"), review(tmp_path, "weakened")
    assert states("Moved", f"-- A comment.\n{ALONE}") == ["accepted", "accepted"]
    exported = write_files(tmp_path / ".export", export(tmp_path))
    assert all(status.admitted for status in core_statuses(load(exported)).values())
    assert states("Moved", ALONE.replace("1 < 3", "1 ≤ 3")) == ["accepted", "stale"]
    assert states("Moved", ALONE.replace("by decide", "sorry")) == ["stale", "stale"]
    assert states("Moved", f"import Lean\n{ALONE}") == ["stale", "stale"]


def test_editing_a_folder_dependency_stales_the_reviews_that_recorded_it(tmp_path):
    manifest = json.dumps({"packages": [{"type": "path", "name": "dep", "dir": "dep"}]})
    files = {"Lib/A.lean": "import Dep\ntheorem a : two = 2 := rfl", "lake-manifest.json": manifest}
    write_catalog(tmp_path, [core("a", "A")], files | LEAN_ONLY | {"dep/Dep.lean": "def two := 2"})

    def status(two):
        return core_statuses(load(write_files(tmp_path, {"dep/Dep.lean": f"def two := {two}"})))["a"]

    # As release 0.1.0 wrote it.
    record = json.loads((path := review(tmp_path, "a")).read_text())
    del record["hashes"][DEPENDENCIES], record["parts"]["dependency dep"]
    path.write_text(json.dumps(record))
    assert status(2).admitted
    assert "did not record" in warnings(core_subjects(load(tmp_path))["a"], status(2))[0]

    review(tmp_path, "a")
    assert (status(3).state, status(3).changed) == ("stale", ["dependency dep"])
    assert status(2).admitted and not warnings(core_subjects(load(tmp_path))["a"], status(2))
