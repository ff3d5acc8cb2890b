import json
import shutil

import pytest

from catalogs import cores_json, draft, load, write_catalog
from leanref.catalog.prompts import prompt_row
from leanref.errors import InputError
from leanref.files.hashing import jsonl, pretty, sha256
from support import SAMPLE, write_files

TRUE = "theorem a : True := trivial\n"


@pytest.fixture
def sample(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "sample")


def refusal(folder, project=None):
    with pytest.raises(InputError) as caught:
        load(folder, project)
    return caught.value.problems


def hashes(catalog):
    return {core.id: (core.row["binding_sha256"], core.context_sha256) for core in catalog.cores.values()}


def test_the_sample_is_complete():
    cores = load(SAMPLE).cores.values()
    assert not any(core.failure or core.unwritten for core in cores)
    assert sum(core.lean_enabled for core in cores) >= 12
    assert len({core.row["family"] for core in cores}) >= 3


def test_a_prompt_holds_no_answer():
    catalog = load(SAMPLE)
    core = catalog.cores["fm-009"]
    for track in ("lean", "natural-language"):
        prompt = prompt_row(catalog, core, track)
        assert set(prompt) == {
            *("id", "family", "domain", "library_domains", "skills", "title", "split", "assumptions"),
            *("binding_sha256", "track", "level", "question"),
        }
        assert "weight_mul_acceptance" not in prompt["question"]
    assert prompt_row(catalog, core, "lean")["question"].endswith(core.row["lean_task"])


def test_all_problems_are_reported_at_once_with_their_lines(sample):
    whole = json.loads((sample / "cores.json").read_text())
    cores = whole["cores"]
    cores[0]["question"] = " "
    del cores[1]["steps"]
    cores[2]["id"] = "fm-001"
    cores[3]["skills"] = ["juggling"]
    cores[4]["source_file"] = "../Outside.lean"
    cores[5]["rubric"][0]["points"] = True
    cores[6]["lean_enabled"] = False
    text = json.dumps(whole, indent=2)
    write_files(sample, {"cores.json": text})
    problems = refusal(sample)
    causes = [
        "blank",
        "steps is missing",
        "duplicate id",
        "juggling",
        "Outside",
        "points",
        "exactly",
    ]
    assert len(problems) == len(causes)
    for problem, cause in zip(problems, causes, strict=True):
        assert cause in problem.message
    assert "juggling" in text.split("\n")[problems[3].line - 1]


@pytest.mark.parametrize(
    "setting, line, cause",
    [
        ("restrictd = []", 2, "restrictd is not a known field; did you mean restricted?"),
        ("colour = 1", 2, "the fields are allowed_imports, kernels"),
        ("timeout = 5", 2, "it belongs under [limits]"),
        ("[limits]\nkernels = []", 3, "it belongs above [limits]"),
        ("[limits]\nsubmision_timeout = 5", 3, "did you mean submission_timeout?"),
        ("[limits]\ntimeout = -1", 3, "timeout should be greater than 0"),
        ("restricted = [", None, "TOML"),
    ],
)
def test_a_wrong_setting_is_the_one_error(tmp_path, setting, line, cause):
    """Without `lean_only`, each core would seem to lack its prose."""
    core = {"id": "a", "declaration": "a", "source_file": "Lib/A.lean"}
    files = {"Lib/A.lean": TRUE, "leanref.toml": f"lean_only = true\n{setting}\n"}
    (problem,) = refusal(write_catalog(tmp_path, [core], files))
    assert problem.file == "leanref.toml" and cause in problem.message
    assert line in (None, problem.line)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_hashes_do_not_depend_on_how_files_were_saved(sample, encoding):
    for file in sample.rglob("*"):
        if file.is_file():
            file.write_bytes(file.read_text(encoding="utf-8").replace("\n", "\r\n").encode(encoding))
    assert hashes(load(sample)) == hashes(load(SAMPLE))


def test_editing_an_import_changes_the_context_hash_and_not_the_binding(sample):
    with (sample / "FiniteMath/Sums/Basic.lean").open("a") as file:
        file.write("-- edited\n")
    before, after = hashes(load(SAMPLE)), hashes(load(sample))
    assert after["fm-006"][0] == before["fm-006"][0]
    assert after["fm-006"][1] != before["fm-006"][1]
    assert after["fm-010"] == before["fm-010"]


def test_a_core_that_cannot_be_extracted_fails_alone(tmp_path):
    cores = [draft("a"), draft("add_zeros"), draft("d"), draft("b", "Lib/Gone.lean")]
    source = TRUE + "theorem add_zero : True := trivial\ndef d := 1\n"
    loaded = load(write_catalog(tmp_path, cores, {"Lib/A.lean": source})).cores
    assert loaded["a"].reference.text.endswith("example : True := trivial\n")
    assert "did you mean add_zero?" in loaded["add_zeros"].failure.message
    assert str(loaded["d"].failure).startswith("Lib/A.lean:3: d is declared with `def`")
    assert "does not exist" in loaded["b"].failure.message


def test_a_catalog_in_a_subfolder_takes_only_what_it_reaches(tmp_path):
    files = {
        "Lib/A.lean": "import Lib.B\n" + TRUE,
        **{f"Lib/{name}.lean": f"theorem {name} : True := trivial" for name in "BCDE"},
        "bench/x/cores.json": cores_json([draft("a", additional_source_declarations=["D"])]),
        "bench/x/graph_tasks.json": '{"source_files": ["Lib/C.lean"]}',
    }
    catalog = load(write_catalog(tmp_path, [], files) / "bench/x")
    assert catalog.tree.folder == "bench/x"
    assert set(catalog.tree) == {*files, "lakefile.toml"} - {"Lib/E.lean"}
    assert catalog.cores["a"].row["supporting_declarations"][0]["source_file"] == "Lib/D.lean"


@pytest.mark.parametrize("glob", ["Lib/Held/**", "Lib/Held", "**/held/*.lean", "*secret*", "Held"])
def test_a_restricted_file_is_refused_through_imports(tmp_path, glob):
    files = {
        "Lib/A.lean": "import Lib.B\n" + TRUE,
        "Lib/B.lean": "import Lib.Held.Secret\n",
        "Lib/Held/Secret.lean": "",
        "leanref.toml": f'restricted = ["{glob}"]',
    }
    (problem,) = refusal(write_catalog(tmp_path, [draft("a")], files))
    assert "Lib/A.lean -> Lib/B.lean -> Lib/Held/Secret.lean" in problem.message
    write_files(tmp_path, {"Lib/B.lean": ""})
    assert load(tmp_path).cores["a"].reference


def test_a_link_does_not_hide_a_restricted_file(tmp_path):
    files = {"Lib/Held/A.lean": TRUE, "leanref.toml": 'restricted = ["Lib/Held"]'}
    write_catalog(tmp_path, [draft("a")], files)
    (tmp_path / "Lib/A.lean").symlink_to("Held/A.lean")
    assert "Lib/Held/A.lean is restricted" in refusal(tmp_path)[0].message


def write_export(folder, rows):
    data = jsonl(rows)
    manifest = {"name": "N", "version": "1", "split": "dev", "files": {"reference.jsonl": sha256(data)}}
    return write_files(folder, {"reference.jsonl": data, "manifest.json": pretty(manifest)})


def test_an_export_gives_the_same_references(tmp_path):
    source = load(SAMPLE)
    exported = load(write_export(tmp_path, [core.row for core in source.cores.values()]), SAMPLE)
    assert exported.is_export
    assert "FiniteMath/Sums/Basic.lean" in exported.tree
    for core in source.cores.values():
        other = exported.cores[core.id]
        assert other.row == core.row
        if core.reference:
            line = core.reference.target_line
            assert (other.reference.text, other.reference.target_line) == (core.reference.text, line)
            assert other.reference.origins[line - 1 :] == core.reference.origins[line - 1 :]


def test_an_edited_export_is_refused(tmp_path):
    rows = [dict(core.row) for core in load(SAMPLE).cores.values()]
    rows[1]["question"] = "Another question"
    (problem,) = refusal(write_export(tmp_path, rows))
    assert str(problem).startswith("reference.jsonl:2: core fm-002: does not match its binding")
    (tmp_path / "reference.jsonl").write_bytes(jsonl(rows[:1]))
    assert "hash that manifest.json records" in refusal(tmp_path)[0].message
