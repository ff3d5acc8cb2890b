"""`catalog add` with Lean: what it asks, checks and widens."""

import json

import pytest

from catalogs import LAKEFILE, draft, load, write_catalog
from checking import check_catalog, outcome
from support import leanref, write_files

SOURCE = """\
namespace Lib
structure Box where
  size : Nat
structure Bag where
  items : List Nat
def Bag.size (b : Bag) := b.items.length
def double (n : Nat) := n + n
@[simp] theorem double_eq (n : Nat) : double n = n + n := rfl
theorem unfinished : 1 = 2 := by sorry
theorem same_last_part (b : Box) : b.size + 0 = b.size := by
  have : (Bag.mk []).size = 0 := rfl
  rfl
theorem leaves_no_trace (n : Nat) : double n = n + n := by dsimp
def inc (l : List Nat) := l.map (· + 1)
private theorem length_inc (l : List Nat) : (inc l).length = l.length := by simp [inc]
def first (l : List Nat) (h : 0 < l.length) := (inc l)[0]'(length_inc l ▸ h)
theorem needs_a_lemma : first [1] (by decide) = 2 := rfl
end Lib

open Lean in
macro "derive_refl " name:ident : command =>
  `(theorem $name {$(mkIdent `α) : Type _} [Inhabited $(mkIdent `α)] (n : Nat) :
      (Lib.double n, (default : $(mkIdent `α))) = (n + n, default) := rfl)

namespace Other
derive_refl made
@[ext] structure Point where
  x : Nat
end Other
"""


def test_drafts_take_what_lean_says_and_grow_until_they_pass(tmp_path):
    write_files(tmp_path, {"lakefile.toml": LAKEFILE, "Lib/A.lean": SOURCE})
    leanref("catalog", "init", "--lean-only", cwd=tmp_path, code=0)
    done = leanref("catalog", "add", "Other.made", "Lib/A.lean", "--file", "Lib/A.lean", cwd=tmp_path, code=0)
    assert [line.split(": ")[1:4] for line in done.stderr.splitlines() if line.startswith("warning")] == [
        ["Lib.unfinished", "no draft passes", "sorry"]
    ]
    rows = {id.rpartition(".")[2]: core.row for id, core in load(tmp_path / "catalog").cores.items()}
    assert list(rows) == [
        "made",
        "double_eq",
        "unfinished",
        "same_last_part",
        "leaves_no_trace",
        "needs_a_lemma",
    ]
    for name, shown, hidden in (
        ("same_last_part", "structure Box", "def Bag.size"),
        ("leaves_no_trace", "def double", "theorem double_eq"),
        ("needs_a_lemma", "theorem length_inc", ":= rfl"),
        ("made", "example : ∀ {α : Type u_1} [inst : Inhabited", "derive_refl made"),
    ):
        assert shown in rows[name]["lean_task"] and hidden not in rows[name]["lean_task"]
        assert hidden in rows[name]["lean_reference"]
    assert SOURCE.splitlines()[rows["made"]["source_line"] - 1] == "derive_refl made"

    refused = leanref("catalog", "add", "Other.Point.ext", "--file", "Lib/A.lean", cwd=tmp_path, code=2)
    assert "its task would hold the answer" in refused.stderr


def test_refreshing_all_mends_what_fails_and_keeps_the_other_bindings(tmp_path):
    source = "def two := 2\ntheorem a : two = 2 := rfl\ntheorem b : 0 < two := by decide\n"
    cores = [
        draft("a", context="-- By hand.\ndef two := 2"),
        draft("b", context="def two := 3", title="Positive"),
        draft("gone"),
    ]
    write_catalog(tmp_path, cores, {"Lib/A.lean": source})
    done = leanref("catalog", "add", "--refresh", "--all", cwd=tmp_path, code=0)
    assert done.stdout == "b\n" and "--refresh --id gone" in done.stderr
    cores[1]["context"] = "def two := 2\n"
    assert json.loads((tmp_path / "cores.json").read_text())["cores"] == cores


def test_a_file_that_does_not_build_still_gets_a_draft(tmp_path):
    write_catalog(tmp_path, [], {"Lib/A.lean": "theorem a : 1 = 1 := rfl\ntheorem b : 1 = 2 := rfl\n"})
    done = leanref("catalog", "add", "a", cwd=tmp_path, code=0)
    assert done.stdout == "a\n" and "unchecked, since Lean stopped: Lib/A.lean:2" in done.stderr


@pytest.mark.parametrize(("compares", "expected"), [(True, "compile-error"), (False, "extraction")])
def test_a_task_that_lacks_what_its_statement_uses_fails(tmp_path, compares, expected):
    hidden = "def Nat.twice (n : Nat) := n + n\n"
    core = draft("a", reference_text=[{"text": hidden}], compare_with_source=compares)
    write_catalog(tmp_path, [core], {"Lib/A.lean": f"{hidden}theorem a (n : Nat) : n.twice = n + n := rfl"})
    assert outcome(check_catalog(tmp_path)["a"]) == expected
