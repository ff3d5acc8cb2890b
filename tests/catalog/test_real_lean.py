"""Extracted references, compiled and compared with their sources."""

from pathlib import Path

import pytest

from catalogs import LAKEFILE, draft, load, write_catalog
from checking import check_catalog, outcome, run, said
from leanref.catalog.authoring import add_cores
from leanref.files.tree import MemoryObjects, Tree
from leanref.jobs.kinds.check_lean import CheckLean
from leanref.syntax.scanner import THEOREMS, Source

FORMS = (Path(__file__).parent / "forms.lean").read_text(encoding="utf-8")
MODULE = """\
module
public import Init.Data.List.Basic
import Init.Omega

public section
def sealed (n : Nat) := n + 1
@[expose] def exposed (n : Nat) := n + 2
private theorem step (n : Nat) : sealed n + 1 = exposed n := by simp [sealed, exposed]
theorem in_module (n : Nat) : sealed n < exposed n := by have := step n; omega
"""
FILES = {"Lib/A.lean": FORMS, "Lib/M.lean": MODULE, "Lib/Base.lean": "def twice (n : Nat) := n + n\n"}
NAMES = [
    name
    for text in (FORMS, MODULE)
    for name, command in Source(text).declarations.items()
    if command.keyword in THEOREMS
]
# These need nothing from their file, so they are also checked as bare cores, with no context.
BARE = [
    "attributed",
    "ε₀_über'",
    "«with spaces»",
    "universes",
    "aligned",
    "opened",
    "by_arms",
    "by_where",
    "recursive",
]


def outcomes(folder):
    return {name: outcome(item) for name, item in check_catalog(folder).items()}


def test_every_form_of_theorem_passes(tmp_path):
    write_catalog(tmp_path, [draft(name, id=f"bare{index}") for index, name in enumerate(BARE)], FILES)
    add_cores(tmp_path, [name for name in NAMES if name not in BARE])
    for index, name in enumerate(BARE):
        add_cores(tmp_path, [name], core_id=f"drafted{index}")
    items = check_catalog(tmp_path)
    assert {name: said(item) for name, item in items.items() if item["verdict"] != "passed"} == {}
    assert len(items) == len(BARE) + len(NAMES) == 28

    # Without the text that only the references have, each task still compiles with a bare proof.
    tasks = {
        f"T/{core.id}.lean": f"{core.row['lean_task']}  sorry\n" for core in load(tmp_path).cores.values()
    }
    objects = MemoryObjects()
    files = {name: text.encode() for name, text in {**FILES, **tasks, "lakefile.toml": LAKEFILE}.items()}
    view = run(CheckLean(project=Tree.of(files, objects).save(), paths=list(tasks)), objects)
    assert [outcome(item) for item in view["items"]] == ["sorry"] * 28


def test_a_reference_that_says_something_else_fails(tmp_path):
    source = """\
def bound := 5
theorem copied : 0 < bound := by decide
theorem forgotten : bound + 0 = bound := rfl
variable (n : Nat) (h : n < 1)
theorem unconditional : n < n + 1 := by first | exact Nat.lt_add_left n ‹n < 1› | omega
"""
    variables = "variable (n : Nat) (h : n < 1)\n"
    cores = [
        draft("copied", id="fresh", context="def bound := 5"),
        draft("copied", id="stale", context="def bound := 4"),
        draft("copied", id="opted-out", context="def bound := 4", compare_with_source=False),
        draft("forgotten", id="auto-bound"),
        draft("unconditional", id="included", context=variables),
        draft("unconditional", id="named", context=variables, named_target=True),
    ]
    assert outcomes(write_catalog(tmp_path, cores, {"Lib/A.lean": source})) == {
        **dict.fromkeys(["fresh", "opted-out", "named"], "passed"),
        **dict.fromkeys(["stale", "auto-bound", "included"], "statement-mismatch"),
    }


@pytest.mark.parametrize(
    ("source", "option", "without", "with_it"),
    [
        ("theorem a : n + 0 = n := rfl", "autoImplicit = false", "passed", "compile-error"),
        ("theorem a : ∀ n < 300, n ≠ 300 := by decide", "maxRecDepth = 10000", "compile-error", "passed"),
    ],
)
def test_lean_options_decide_the_references_own_verdict(tmp_path, source, option, without, with_it):
    # The source compiles either way; only the reference depends on the lakefile.
    lenient = "set_option autoImplicit true\nset_option maxRecDepth 10000\n"
    found = []
    for lakefile in (LAKEFILE, f"{LAKEFILE}leanOptions = {{ {option} }}\n"):
        write_catalog(tmp_path, [draft("a")], {"Lib/A.lean": lenient + source, "lakefile.toml": lakefile})
        found.append(outcomes(tmp_path)["a"])
    assert found == [without, with_it]
