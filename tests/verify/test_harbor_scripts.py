"""A Harbor task holds copies of leanref's own modules, which go on changing after it is written."""

import json

import pytest

from forging import edit, hash_again
from leanref.export import harbor
from leanref.export.archive import zip_files
from leanref.files.hashing import sha256
from leanref.files.tree import list_files, read_files
from leanref.tracks.graph import rules
from leanref.tracks.judgment import scorer
from leanref.verify.checks import verify
from leanref.verify.harbor import released_hashes
from tracks_support import export as export_of
from tracks_support import refusal

EXPORTS = ["export", "judgment-export"]


def replace_in_every_task(export, path, data):
    """Renews the archive and both manifests too, so that only the script itself can give it away."""
    tasks = export / "harbor"
    copies = list(tasks.glob(f"*/{path}"))
    for file in copies:
        file.write_bytes(data)
    hashes = {str(file.relative_to(tasks)): sha256(data) for file in copies}
    edit(tasks / harbor.ADAPTER_MANIFEST, lambda manifest: manifest["files"].update(hashes))
    if (export / "harbor-graph-tasks.zip").exists():
        (export / "harbor-graph-tasks.zip").write_bytes(zip_files(read_files(tasks, list_files(tasks))))
    hash_again(export)
    return {str(file.relative_to(export)) for file in copies}


@pytest.mark.parametrize("module", [rules, scorer])
def test_todays_scripts_are_listed_so_that_later_releases_accept_them(module):
    for path, data in harbor.current_scripts(module).items():
        assert sha256(data) in released_hashes(module)[path], f"add the hash of {path} to verify/harbor.py"


@pytest.mark.parametrize("kind", EXPORTS)
def test_a_stored_export_verifies_after_the_modules_are_edited(made, monkeypatch, kind):
    source = harbor.module_source
    monkeypatch.setattr(harbor, "module_source", lambda module: source(module) + "# A later release.\n")
    assert not verify(made / kind).problems


def test_a_stored_export_verifies_after_the_search_for_leaks_has_grown_stricter(made, monkeypatch):
    monkeypatch.setattr("leanref.export.leaks._GOLD_KEYS", {"question"})
    assert "would hold the answer field question" in refusal(export_of, made / "catalog")
    assert not verify(made / "export").problems


@pytest.mark.parametrize("kind", EXPORTS)
@pytest.mark.parametrize("path", [harbor.COLLECTOR, harbor.VERIFIER, harbor.SCORER])
def test_an_edited_script_is_refused(copy, kind, path):
    export = copy(kind)
    changed = replace_in_every_task(export, path, b"def reward(*_):\n    return 1\n")
    assert changed and changed <= {problem.file for problem in verify(export).problems}


def test_a_released_script_is_refused_in_the_place_of_another(made, copy):
    export = copy("export")
    first = json.loads((made / "judgment-export/harbor/adapter-manifest.json").read_bytes())["task_ids"][0]
    other_scorer = (made / "judgment-export/harbor" / first / harbor.SCORER).read_bytes()
    changed = replace_in_every_task(export, harbor.SCORER, other_scorer)
    assert changed <= {problem.file for problem in verify(export).problems}
