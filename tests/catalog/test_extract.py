"""The exact bytes of references. test_real_lean.py compiles them."""

import pytest

from catalogs import draft, load, write_catalog


@pytest.fixture
def extract(tmp_path):
    return lambda source, **fields: load(
        write_catalog(tmp_path, [draft("t", **fields)], {"Lib/A.lean": source})
    ).cores["t"]


@pytest.mark.parametrize(
    ("following", "kept"),
    [
        ("\n\n-- note\n/-- doc -/\ntheorem u : p := x", "\n\n-- note"),
        (
            "\n\n/-! # Part two -/\nsection S\nvariable (n : Nat)\ndef d := 1",
            "\n\n/-! # Part two -/\nsection S\nvariable (n : Nat)",
        ),
        (" -- done\nend N\n-- later", " -- done"),
        ("\n\n@[simp]\ntheorem u : p := x", ""),
        ("\n\nopen Nat in\ntheorem u : p := x", ""),
        ("\n\n/-- doc -/\n@[simp]\ntheorem u : p := x", ""),
        ("\nattribute [simp] t", ""),
        ("\nexample : False := sorry", ""),
        ("\ntheorem ε : False := x", ""),
    ],
)
def test_the_benchmarks_trailing_text_is_kept_where_it_can_compile(extract, following, kept):
    assert extract(f"theorem t : True  :=  trivial{following}").reference.text == (
        f"\n\nexample : True :=  trivial{kept}\n"
    )


def test_a_comment_before_the_proof_does_not_swallow_it(extract):
    core = extract("theorem t : True -- why\n  := trivial")
    assert core.row["lean_task"].startswith("\n\nexample : True := by\n")
    assert core.reference.text == "\n\nexample : True := trivial\n"


def test_a_prefix_is_carried_only_where_the_context_lacks_it(extract):
    source = "open Nat in\nset_option linter.all false in\ntheorem t : True := trivial"
    assert extract(source).reference.text == "\n\nopen Nat in\nexample : True := trivial\n"
    assert extract(source, context="open Nat").reference.text == "\nopen Nat\nexample : True := trivial\n"


@pytest.mark.parametrize(("proof", "attributes"), [("h", ""), ("by simp", "@[simp]\n")])
def test_a_helper_keeps_attributes_that_the_proof_must_rely_on(extract, proof, attributes):
    core = extract(f"@[simp]\ntheorem h : p := x\ntheorem t : p := {proof}", reference_helpers=["h"])
    assert core.reference.text == f"\n\n{attributes}private theorem h : p := x\n\nexample : p := {proof}\n"


def test_every_line_leads_back_to_its_place(extract):
    source = "-- licence\nimport Std\n\ntheorem h : True :=\n  trivial\n\n"
    source += "@[simp] theorem t (n : Nat) : n = n := by\n  rfl"
    reference = extract(source, context="open Nat\n", reference_helpers=["h"]).reference
    lines = reference.text.splitlines()
    places = dict(zip(lines, reference.origins, strict=True))
    assert places["import Std"].line == 2
    assert places["open Nat"].file == "cores.json"
    assert (places["  trivial"].line, places["  rfl"].line) == (5, 8)
    target = lines[reference.target_line - 1]
    assert target.index("(n") + places[target].shift == source.split("\n")[6].index("(n")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"context": "import Lib.A"}, "may not import"),
        ({"reference_helpers": ["later"]}, "earlier theorems"),
        ({"reference_helpers": ["earler"]}, "did you mean earlier?"),
        ({"reference_text": [{"text": "def d := 1"}]}, "declares d, which the statement uses"),
        ({"reference_text": [{"text": "variable (h : False)"}]}, "has `variable`"),
        ({"reference_text": [{"text": "namespace X"}]}, "has `namespace`"),
    ],
)
def test_a_wrong_field_fails_with_its_cause(extract, fields, cause):
    source = "def d := 1\ntheorem earlier : p := x\ntheorem t : d = 1 := rfl\ntheorem later : p := x"
    failure = extract(source, **fields).failure
    assert cause in failure.message
    assert failure.file == "cores.json"


def test_mutual_recursion_fails_with_its_cause(extract):
    failure = extract("mutual\ntheorem t : p := u\ntheorem u : p := t\nend").failure
    assert (failure.line, "mutual recursion with u" in failure.message) == (2, True)
