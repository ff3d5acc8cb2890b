"""A reference has to compile, be sound, and say what its source says."""

import pytest

from catalogs import LAKEFILE, draft, write_catalog
from checking import check_catalog, outcome, said

pytestmark = pytest.mark.usefixtures("engine")

DOUBLE = "def double (n : Nat) : Nat := n + n\n"
SOURCE = f"""namespace Lib
{DOUBLE}
theorem doubled (n : Nat) : double n = 2 * n := by
  unfold double; omega

theorem same : double = double := rfl

inductive Parity | even | odd
def parity : Nat → Parity
  | 0 => .even
  | 1 => .odd
  | n + 2 => parity n

theorem two : parity 2 = .even := rfl

theorem bounded (xs : Array Nat) (h : 1 < xs.size) : xs[0] = xs[0] := rfl

section
variable (n : Nat) (h : 0 < n)
theorem careless : n < n + 1 := by omega
end
end Lib
"""
PARITY = SOURCE[SOURCE.index("inductive") : SOURCE.index("theorem two")]


@pytest.fixture(scope="module")
def items(tmp_path_factory, engine):
    cores = {
        "faithful": draft("Lib.doubled", context=DOUBLE),
        "copied type": draft("Lib.two", context=PARITY),
        "proof in the statement": draft("Lib.bounded"),
        "stale copy": draft("Lib.doubled", context="def double (n : Nat) : Nat := 2 * n + 0 * n\n"),
        "stale type": draft("Lib.two", context=PARITY.replace("| odd\n", "| odd | other\n")),
        "forgotten definition": draft("Lib.same"),
        "included hypothesis": draft("Lib.careless", context="variable (n : Nat) (h : 0 < n)\ninclude h\n"),
        "opted out": draft("Lib.same", compare_with_source=False),
        "misspelt": draft("Lib.dubled"),
        "wrong proof": draft("wrong", "Lib/Broken.lean"),
        "beside a wrong proof": draft("right", "Lib/Broken.lean"),
        "imports a broken module": draft("user", "Lib/User.lean"),
        "imports a sorry": draft("lazy_user", "Lib/LazyUser.lean"),
        "in a cycle": draft("round", "Lib/Cycle.lean"),
        "module": draft("hidden", "Lib/Module.lean", context="def three := 3\n"),
    }
    files = {
        "Lib/A.lean": SOURCE,
        "Lib/Broken.lean": "theorem right : 1 = 1 := rfl\n\n-- Next.\ntheorem wrong : 1 = 2 := by\n  omega\n",
        "Lib/User.lean": "import Lib.Broken\ntheorem user : 1 = 1 := right\n",
        "Lib/Lazy.lean": "theorem lazy : False := sorry\n",
        "Lib/LazyUser.lean": "import Lib.Lazy\n\ntheorem lazy_user : 1 = 2 := lazy.elim\n",
        "Lib/Cycle.lean": "import Lib.Other\ntheorem round : 1 = 1 := rfl\n",
        "Lib/Other.lean": "import Lib.Cycle\n",
        "Lib/Base.lean": "module\npublic theorem base (n : Nat) : n < n + 3 := by omega\n",
        "Lib/Module.lean": "module\nimport Lib.Base\ndef three := 3\ntheorem hidden : 1 < 1 + three := base 1\n",
    }
    named = [{**core, "id": name.replace(" ", "-")} for name, core in cores.items()]
    found = check_catalog(write_catalog(tmp_path_factory.mktemp("references"), named, files))
    return {name.replace("-", " "): item for name, item in found.items()}


def test_each_reference_gets_its_own_verdict(items):
    passing = ["faithful", "copied type", "proof in the statement", "opted out", "module"]
    assert {name: outcome(item) for name, item in items.items()} == {
        **dict.fromkeys(passing, "passed"),
        **dict.fromkeys(
            ["stale copy", "stale type", "forgotten definition", "included hypothesis"], "statement-mismatch"
        ),
        **dict.fromkeys(["wrong proof", "beside a wrong proof", "imports a broken module"], "compile-error"),
        **dict.fromkeys(["misspelt", "in a cycle"], "extraction"),
        "imports a sorry": "sorry",
    }, {name: said(item) for name, item in items.items()}


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("wrong proof", ("Lib/Broken.lean", 5)),
        ("beside a wrong proof", ("Lib/Broken.lean", 5)),
        ("imports a broken module", ("Lib/Broken.lean", 5)),
        ("imports a sorry", ("Lib/LazyUser.lean", 3)),
        ("stale copy", ("Lib/A.lean", 4)),
    ],
)
def test_diagnostics_point_into_the_real_source(items, name, place):
    errors = [found for found in items[name]["diagnostics"] if found["severity"] == "error"]
    assert [(found["file"], found["line"]) for found in errors] == [place]


def test_a_mismatch_shows_both(items):
    assert "source: Nat → Nat := fun n => n + n\nreference: Nat → Nat := fun n => 2 * n + 0 * n" in said(
        items["stale copy"]
    )
    assert "reference: ∀ (n : Nat), 0 < n → n < n + 1" in said(items["included hypothesis"])


def test_the_result_says_which_core_opted_out(items):
    assert [name for name, item in items.items() if not item["compare_with_source"]] == ["opted out"]


def lakefile(form, name, value):
    if form == "lakefile.toml":
        return f"{LAKEFILE}leanOptions = {{ {name} = {value} }}\n"
    return f"import Lake\nopen Lake DSL\npackage lib\nlean_lib Lib where\n  leanOptions := #[⟨`{name}, .ofNat {value}⟩]\n"


@pytest.mark.parametrize(
    ("form", "theorem", "option", "usually", "with_it"),
    [
        (
            "lakefile.toml",
            "theorem t : n + 0 = (n : Nat) := rfl",
            ("autoImplicit", "false"),
            "passed",
            "compile-error",
        ),
        (
            "lakefile.lean",
            "theorem t : ∀ n : Fin 300, n.val < 300 := by decide",
            ("maxRecDepth", "20000"),
            "compile-error",
            "passed",
        ),
    ],
)
def test_lean_options_decide_a_verdict(tmp_path, form, theorem, option, usually, with_it):
    write_catalog(tmp_path, [draft("t")], {"Lib/A.lean": theorem + "\n"})
    assert outcome(check_catalog(tmp_path)["t"]) == usually
    (tmp_path / "lakefile.toml").unlink()
    (tmp_path / form).write_text(lakefile(form, *option))
    item = check_catalog(tmp_path)["t"]
    assert (outcome(item), item["lean_options"]) == (with_it, dict([option])), said(item)


def test_another_toolchain_is_an_error_and_no_failed_proof(tmp_path):
    files = {"Lib/A.lean": "theorem t : 1 = 1 := rfl\n", "lean-toolchain": "leanprover/lean4:v4.0.0\n"}
    item = check_catalog(write_catalog(tmp_path, [draft("t")], files))["t"]
    assert outcome(item) == "error toolchain"
    assert "leanref setup --toolchain leanprover/lean4:v4.0.0" in said(item)
