"""The cache answers only where a fresh check would give the same."""

import random

from catalogs import LAKEFILE, draft, write_catalog
from checking import DictCache, check_catalog, outcome
from leanref.errors import InputError
from leanref.lean.checker import Checker
from leanref.settings import load_settings
from support import write_files


def modules(size):
    return {
        "Lib/Base.lean": f"def size : Nat := {size}\ntheorem small : size < {size + 1} := by decide\n",
        "Lib/A.lean": f"import Lib.Base\ntheorem a : size < {size + 1} := small\n",
        "Lib/B.lean": "theorem b : 1 = 1 := rfl\n",
    }


CORES = [draft("a"), draft("b", "Lib/B.lean")]


def test_only_what_an_edit_touched_is_checked_again(tmp_path):
    cache, size = DictCache(), random.SystemRandom().randrange(10**9)  # No earlier run has built these.
    write_catalog(tmp_path, CORES, modules(size))
    first = check_catalog(tmp_path, cache=cache)
    assert first["a"]["rechecked"] == "not checked before"
    # Whichever item comes first has Lake build for both.
    assert {"Lib.Base", "Lib.A"} <= {name for item in first.values() for name in item.get("built", ())}

    write_catalog(tmp_path, [{**core, "question": "Reworded."} for core in CORES], {})
    with Checker(load_settings()) as idle:
        assert all(item["cached"] for item in check_catalog(tmp_path, idle, cache).values())
        assert idle.machine.pool is None

    write_files(tmp_path, {"Lib/A.lean": modules(size)["Lib/A.lean"] + "theorem more : True := trivial\n"})
    edited = check_catalog(tmp_path, cache=cache)
    assert (edited["a"]["rechecked"], edited["a"]["built"]) == ("changed: file Lib/A.lean", ["Lib.A"])
    assert edited["b"]["cached"]


def test_cached_diagnostics_point_at_todays_lines(tmp_path):
    cache, core = DictCache(), draft("b", "Lib/B.lean", context="#check nothing\n")
    lines = []
    for fields in ({}, {"title": "A title", "question": "And a question."}):
        write_catalog(tmp_path, [{**fields, **core}], modules(1))
        item = check_catalog(tmp_path, cache=cache)["b"]
        (found,) = item["diagnostics"]
        assert "#check nothing" in (tmp_path / found["file"]).read_text().splitlines()[found["line"] - 1]
        lines.append((found["line"], item["cached"]))
    assert lines[1] == (lines[0][0] + 2, True)


# Every version of every file. None deletes it; Moved is where Base is renamed to.
BASES = [
    "def size : Nat := 3\ntheorem small : size < 4 := by decide\n",
    "def size : Nat := 3\ntheorem small : size < 4 := sorry\n",
    "def size : Nat := 9\ntheorem small : size < 4 := by decide\n",
    "def size : Nat := 3\naxiom small : size < 4\n",
    None,
]
VERSIONS = {
    "Lib/Base.lean": BASES,
    "Lib/Moved.lean": BASES,
    "Lib/Middle.lean": ["import Lib.Base\n", "import Lib.Moved\n", "\n\nimport Lib.Base\n"],
    "Lib/A.lean": [
        f"import Lib.Middle\ndef two := {two}\ntheorem a : size < two + two := small\n{rest}"
        for two, rest in [("2", ""), ("1 + 1", ""), ("2", "example : False := by omega\n")]
    ],
    "Lib/B.lean": ["theorem b : n = (n : Nat) := rfl\n", "theorem renamed : 1 = 1 := rfl\n"],
    "lakefile.toml": [LAKEFILE, LAKEFILE + "leanOptions = { autoImplicit = false }\n"],
    "leanref.toml": [None, 'permitted_axioms = ["small"]\n'],
}


def test_cached_and_fresh_runs_agree_through_random_edits(tmp_path):
    chance, cache, seen, hits = random.Random(0), DictCache(), set(), 0
    write_catalog(tmp_path, [draft("a", context="def two := 2\n"), draft("b", "Lib/B.lean")], {})
    write_files(tmp_path, {name: texts[0] for name, texts in VERSIONS.items() if texts[0]})
    edits = [(name, text) for name, texts in VERSIONS.items() for text in texts[1:]]
    chance.shuffle(edits)
    for name, text in edits:
        # Most edits are taken back, or the catalog would soon never pass.
        for content in [text, VERSIONS[name][0]][: 1 + (chance.random() < 0.8)]:
            (tmp_path / name).unlink(missing_ok=True)
            write_files(tmp_path, {name: content} if content else {})
            try:
                cached, fresh = check_catalog(tmp_path, cache=cache), check_catalog(tmp_path)
            except InputError:
                continue
            for id, item in fresh.items():
                same = ("verdict", "reason", "axioms", "diagnostics", "lean_options")
                assert [cached[id].get(key) for key in same] == [item.get(key) for key in same]
                seen.add(outcome(item))
                hits += cached[id]["cached"]
    assert hits > 10
    assert seen >= {"passed", "compile-error", "extraction"}
