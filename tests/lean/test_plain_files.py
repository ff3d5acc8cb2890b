import pytest

from checking import check_text, outcome, plain_lean, said
from leanref.files.hashing import sha256

pytestmark = pytest.mark.usefixtures("engine")

ILL_TYPED = """import Lean
open Lean in
set_option debug.skipKernelTC true in
run_meta addDecl (.thmDecl ⟨⟨`bad, [], .const ``False []⟩, .const ``True.intro [], [`bad]⟩)
"""

# Plain `lean` exits 0 on each of these.
COMPILES_BUT_PROVES_NOTHING = {
    "sorry": ("theorem a : False := sorry", "sorry"),
    "sorry without its warning": ("set_option warn.sorry false in\ntheorem a : False := sorry", "sorry"),
    "hidden error": ("#guard_msgs (drop all) in\ntheorem a : 1 = 2 := by rfl", "sorry"),
    "hidden error in an example": ("#guard_msgs (drop all) in\nexample : 1 = 2 := by rfl", "sorry"),
    "exit": ("theorem a : True := trivial\n#exit\ntheorem b : False := x", "incomplete"),
    "empty": ("", "incomplete"),
    "only comments": ("-- theorem a : True := trivial\n", "incomplete"),
    "native_decide": ("example : 10 * 10 = 100 := by native_decide", "axiom"),
    "bv_decide": (
        "import Std.Tactic.BVDecide\nexample (x y : BitVec 4) : x &&& y ≤ x ||| y := by bv_decide",
        "axiom",
    ),
    "unchecked theorem": (ILL_TYPED, "kernel"),
    "own axiom": ("axiom cheat : False\nexample : 1 = 2 := cheat.elim", "axiom"),
    "sorry in an opaque body": ("set_option warn.sorry false\nopaque a : Nat := sorry", "sorry"),
    "sorry in the namespace of our macro": (
        "set_option warn.sorry false\ntheorem LeanrefExamples.a : False := sorry",
        "sorry",
    ),
    "unsafe example": ("unsafe example : False := unsafeCast ()", "kernel"),
    "sorry under module": ("module\nset_option warn.sorry false\nexample : False := sorry", "sorry"),
    "prelude with its own propext": ("prelude\naxiom propext : ∀ p : Prop, p", "kernel"),
    "no info trees for a while": (
        "import Lean\nrun_cmd Lean.Elab.enableInfoTree false\nset_option warn.sorry false\nexample : False := sorry\n"
        "run_cmd Lean.Elab.enableInfoTree true",
        "sorry",
    ),
    "no info trees": (
        "import Lean\nrun_cmd Lean.Elab.enableInfoTree false\nset_option warn.sorry false\nexample : False := sorry",
        "sorry",
    ),
}


@pytest.mark.parametrize(
    ("text", "reason"), COMPILES_BUT_PROVES_NOTHING.values(), ids=COMPILES_BUT_PROVES_NOTHING
)
def test_compiling_is_not_enough(text, reason, tmp_path):
    item = check_text(text)
    assert (item["verdict"], item["reason"]) == ("failed", reason), said(item)
    (tmp_path / "a.lean").write_text(text)
    assert plain_lean(tmp_path / "a.lean").returncode == 0


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "namespace A.B\n{}\nend A.B",
        "open Nat in\n{}",
        "set_option maxRecDepth 99 in\n{}",
        "private {}",
        "noncomputable {}",
        "/-- Said. -/\n{}",
        "mutual\n{}\nend",
        'macro "go" : command => `({})\ngo',
        "example : True := trivial\n{}\nexample : True := trivial",
        "section\nvariable (n : Nat)\n{}\nend",
    ],
)
def test_an_example_is_audited_in_every_form(form):
    item = check_text("set_option warn.sorry false\n" + form.format("example : False := sorry"))
    assert (outcome(item), item["axioms"]) == ("sorry", ["sorryAx"]), said(item)


def test_examples_that_share_auxiliary_names_are_kept_apart():
    first = "example (n : Nat) : Nat := match n with | 0 => 1 | k + 1 => k\n"
    second = "example (b : Bool) : Nat := match b with | true => go | false => 0 where go := 1\n"
    assert outcome(check_text(first + second + first)) == "passed"


@pytest.mark.parametrize(
    ("text", "axioms"),
    [
        ("theorem a : 1 = 1 := rfl -- not sorry", []),
        ("example (p q : Prop) (h : p ↔ q) : p = q := propext h", ["propext"]),
        ("example (p : Prop) : p ∨ ¬p := Classical.em p", ["Classical.choice", "Quot.sound", "propext"]),
        (
            "module\ntheorem a (p : Prop) : p ∨ ¬p := Classical.em p",
            ["Classical.choice", "Quot.sound", "propext"],
        ),
        ("import Init.Core\n-- Only imports, as at a library's root.", []),
        ("unsafe def fast : Nat := unsafeCast ()\n@[implemented_by fast] def slow := 0", []),
        ("#guard_msgs in\nexample : True := trivial\n#guard_msgs in\nexample : Inhabited Nat := ⟨0⟩", []),
        ("partial def loop (n : Nat) : Nat := loop (n + 1)", []),
        ("mutual\ninductive A | a (b : List B)\ninductive B | b (a : A)\nend", ["propext"]),
        ("theorem a : 1 = 1 := by\r\n  rfl\r\n", []),
    ],
)
def test_sound_files_pass_with_their_exact_axioms(text, axioms):
    item = check_text(text)
    assert (outcome(item), item["axioms"]) == ("passed", axioms), said(item)


@pytest.mark.parametrize(
    "text",
    [
        "/- 𝓝 -/\nimport Init\n\nexample : 𝓝 = 1 ∧ False := by\n  exact nothing",
        "-- A note.\nimport No.Such\nexample : True := trivial",
        "public import Init\nexample : True := trivial",
        "module\nprivate def a := 1\npublic theorem b : a = 1 := rfl",
    ],
)
def test_errors_are_where_lean_puts_them(text, tmp_path):
    item = check_text(text)
    (tmp_path / "a.lean").write_text(text)
    lean_says = plain_lean(tmp_path / "a.lean").stdout
    errors = [found for found in item["diagnostics"] if found["severity"] == "error"]
    assert outcome(item) == "compile-error"
    assert errors
    assert all(f"a.lean:{found['line']}:{found['column']}: error" in lean_says for found in errors), lean_says


def test_a_byte_order_mark_is_dropped_with_a_warning():
    item = check_text("\ufeffexample : True := trivial")
    assert outcome(item) == "passed"
    assert "Lean itself refuses" in said(item)


def test_a_file_has_one_hash_however_it_is_saved():
    clean = "example : True :=\n  trivial\n"
    forms = [clean, clean.rstrip(), f"{clean}\n \n", "\ufeff" + clean.replace("\n", "\r\n")]
    assert {check_text(form)["input_sha256"] for form in forms} == {sha256(clean)}
