"""A statement's hash follows its meaning, and nothing else."""

import pytest

from catalogs import draft, write_catalog
from checking import check_catalog, outcome

BASE = """def small (n : Nat) : Prop := n < 3
inductive Coin | heads | tails
"""
SOURCE = """import Lib.Base
/-- Counts. -/
def count : Nat → Nat
  | 0 => 0
  | n + 1 => count n + 1

def first (xs : Array Nat) (h : 0 < xs.size) : Nat := xs[0]'h
theorem claim.{u} (α : Type u) (c : Coin) (n : Nat) (h : small n) :
    (match c with | .heads => count n | .tails => first #[n] (by simp)) ≥ 0 := by omega
"""
SAME = {
    "comment": ("Counts.", "Counts up."),
    "proof": ("by omega", "Nat.zero_le _"),
    "inner-proof": ("xs[0]'h", "xs[0]'(by omega)"),
    "names": (
        "claim.{u} (α : Type u) (c : Coin) (n : Nat) (h :",
        "other.{v} (β : Type v) (c : Coin) (n : Nat) (g :",
    ),
    "sorry": ("by omega", "sorry"),
}
CHANGED = {
    "hypothesis": ("(h : small n)", "(h : small n) (_ : 1 < 0)"),
    "branch": ("| .heads => count n", "| .heads => n"),
    "definition": ("count n + 1", "count n + 2"),
    "universe": ("Type u", "Sort u"),
}


def checked(folder, edits, base=BASE):
    files, cores = {"Lib/Base.lean": base}, []
    for index, (name, edit) in enumerate(edits.items()):
        text = files[f"Lib/M{index}.lean"] = SOURCE.replace(*edit)
        context = text[text.index("/--") : text.index("theorem")]
        core = draft("other" if name == "names" else "claim", f"Lib/M{index}.lean", context=context)
        cores.append(core | {"id": name})
    return check_catalog(write_catalog(folder, cores, files))


@pytest.fixture(scope="module")
def items(tmp_path_factory):
    return checked(tmp_path_factory.mktemp("statements"), {"plain": ("", ""), **SAME, **CHANGED})


@pytest.mark.parametrize("edit", [*SAME, *CHANGED])
def test_only_a_change_of_meaning_changes_the_hash(items, edit):
    assert outcome(items[edit]) == ("sorry" if edit == "sorry" else "passed")
    assert (items[edit]["statement_sha256"] == items["plain"]["statement_sha256"]) == (edit in SAME)


def test_definitions_are_shown_as_they_were_written(items):
    shown = {one["name"]: one["text"] for one in items["plain"]["statement"]["definitions"]}
    assert shown["count"] == "def count : Nat → Nat\n  | 0 => 0\n  | n + 1 => count n + 1"
    assert shown["small"] == "def small (n : Nat) : Prop := n < 3"
    assert set(shown) == {"count", "first", "small", "Coin"}
    assert "small n →" in items["plain"]["statement"]["text"]


def test_a_tasks_meaning_is_the_same_in_any_file_and_follows_its_statement(items):
    for edit in [*SAME, *CHANGED]:
        assert (items[edit]["meaning_sha256"] == items["plain"]["meaning_sha256"]) == (edit in SAME)


def test_an_imported_definition_changes_the_whole_hash_alone(items, tmp_path):
    before, after = items["plain"], checked(tmp_path, {"a": ("", "")}, BASE.replace("3", "4"))["a"]
    assert after["meaning_sha256"] != before["meaning_sha256"]
    assert after["statement_sha256"] != before["statement_sha256"]
    assert after["statement"]["sha256"] == before["statement"]["sha256"]


def test_the_order_of_constructors_is_part_of_the_meaning(tmp_path):
    files, cores = {}, []
    for name, order in (("A", "low | high"), ("B", "high | low")):
        context = f"inductive Level | {order} deriving Ord\n"
        files[f"Lib/{name}.lean"] = f"{context}theorem claim : compare Level.low .high = .lt := sorry\n"
        cores.append(draft("claim", f"Lib/{name}.lean", context=context, open_problem=True) | {"id": name})
    found = check_catalog(write_catalog(tmp_path, cores, files))
    assert found["A"]["meaning_sha256"] != found["B"]["meaning_sha256"]
