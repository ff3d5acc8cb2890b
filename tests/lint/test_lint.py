"""Each planted fault beside its honest neighbour, on real Lean."""

import json

import pytest

from catalogs import draft, write_catalog
from checking import DictCache, grade_text, run
from leanref.catalog.snapshot import snapshot_catalog
from leanref.files.tree import MemoryObjects
from leanref.jobs.kinds.lint_lean import LintLean
from queues import serving
from support import SAMPLE, leanref

BASE = """def twice (l : List Nat) : List Nat := l ++ l
theorem known (l : List Nat) : (twice l).length = 2 * l.length := by simp [twice]; omega
"""
TRIPLE = "def triple : Nat → Nat\n  | 0 => 0\n  | n + 1 => triple n + 3\n"
EQUATION = "theorem triple_eq (n : Nat) : triple n = 3 * n := by induction n <;> grind [triple]\n"
SOURCE = f"""import Lib.Base
{TRIPLE}{EQUATION}
theorem again (k : Nat) : triple k = 3 * k := by induction k <;> simp [triple] <;> omega
theorem uses (n : Nat) : triple (triple n) = 9 * n := by rw [triple_eq, triple_eq]; omega
theorem imported (xs : List Nat) : (twice xs).length = 2 * xs.length := known xs
theorem unfinished (n : Nat) : triple n % 3 = 0 := sorry
"""
OPAQUE = "opaque f : Nat → Nat\n"
PROBLEMS = {
    "vacuous": "theorem t (n : Nat) : n < 3 → 5 < n → n = 42",
    "absurd": "theorem t (n : Nat) (h : n < 3) : 5 < n → False",
    "negation": "theorem t (n : Nat) (h : n < 3) : ¬5 < n + 1",
    "typo": "def two := 2\ntheorem t (n : Nat) (h : n = tow) : n = tow",
    "typo in a definition": "def size (l : List Natt) := l.length\ntheorem t : size [1] = 1",
    "deliberate": "theorem given : List.length items ≥ 0 := by simp\ntheorem t (a : α) : (a :: xs).tail = xs",
    "open answer": "abbrev t_solution : Nat := sorry\ntheorem t (n : Nat) (h : n < 0) : n = 7",
    "marked simp": f"{OPAQUE}@[simp] theorem t (n : Nat) : f (n + 1) = f n + 5",
    "given sorry": f"{OPAQUE}@[simp] theorem no (n) : f n ≠ 4 := sorry\ntheorem t (n) (h : f n = 4) : n = 9",
    "broken": "theorem t : 1 = true.size",
}


def rules(result, name="findings"):
    return {(one["id"], one["rule"]): one for one in result[name]}


def problems(statements):
    return [{"id": name, "source": f"{text} := by\n  sorry\n"} for name, text in statements.items()]


@pytest.fixture(scope="module")
def lint_catalog(tmp_path_factory):
    cores = [draft("known", "Lib/Base.lean", context=BASE.partition("\n")[0])]
    cores += [draft(name, context=TRIPLE) for name in ("triple_eq", "again", "unfinished")]
    cores += [draft("uses", context=TRIPLE + EQUATION), draft("imported"), draft("lost")]
    root = write_catalog(
        tmp_path_factory.mktemp("lint"), cores, {"Lib/Base.lean": BASE, "Lib/A.lean": SOURCE}
    )
    cache = DictCache()

    def lint(waivers="", **fields):
        (root / "waivers.toml").write_text(waivers)
        objects = MemoryObjects()
        return run(LintLean(catalog=snapshot_catalog(root, objects).save(), **fields), objects, cache=cache)

    return lint


def test_a_catalogs_faults_are_found_and_no_others(lint_catalog):
    result = lint_catalog()
    found = rules(result)
    importers = ("triple_eq", "again", "unfinished", "uses", "imported")
    assert set(found) == {
        ("again", "duplicate"),
        ("uses", "proof-in-text"),
        ("imported", "closed-by-lemma"),
        ("imported", "duplicate"),
        ("unfinished", "unproved-reference"),
        ("lost", "broken-task"),
        *((name, "proof-in-imports") for name in importers),
    }
    assert found["again", "duplicate"]["about"] == found["uses", "proof-in-text"]["about"] == ["triple_eq"]
    assert "exact known xs" in found["imported", "closed-by-lemma"]["evidence"]
    assert "#print known" in found["uses", "proof-in-imports"]["evidence"]
    assert [found["again", "duplicate"][key] for key in ("file", "line")] == ["Lib/A.lean", 7]
    assert {item["id"] for item in result["items"] if item["verdict"] == "passed"} == {"known"}


def waiver(name, rule, about=None):
    narrowed = f"about = {json.dumps(about)}\n" if about else ""
    return f'[[waiver]]\nid = "{name}"\nrule = "{rule}"\nreason = "because"\n{narrowed}'


def test_waivers_cover_only_what_they_name_and_need_no_lean(lint_catalog):
    lint_catalog()
    waivers = [waiver("*", "proof-in-imports"), waiver("again", "duplicate", ["triple_eq"])]
    waivers += [waiver("uses", "proof-in-text", ["known"]), waiver("gone", "vacuous")]
    # The one cannot be told to be stale, and the other is for `audit`.
    waivers += [waiver("lost", "vacuous"), waiver("unfinished", "sorry")]
    result = lint_catalog("".join(waivers))
    verdicts = {item["id"]: item["verdict"] for item in result["items"] if item["cached"]}
    assert (len(verdicts), verdicts["again"], verdicts["uses"]) == (6, "passed", "failed")
    assert rules(result, "waived")["again", "duplicate"]["waiver"] == "because"
    stale = [(one["id"], one["line"]) for one in result["findings"] if one["rule"] == "stale-waiver"]
    assert stale == [("uses", 10), ("gone", 15)]
    assert lint_catalog("".join(waivers), only=["again"])["findings"] == []


def test_a_datasets_faults_are_found_and_no_others():
    result = run(LintLean(problems=problems(PROBLEMS)))
    found = rules(result)
    assert set(found) == {
        ("vacuous", "vacuous"),
        ("open answer", "vacuous"),
        ("typo", "auto-bound"),
        ("typo in a definition", "auto-bound"),
        ("broken", "broken-task"),
    }
    assert found["typo", "auto-bound"]["about"] == ["tow"]
    notes = rules(result, "notes")
    assert notes["deliberate", "auto-bound"]["about"] == ["xs"]
    assert {("absurd", "closed-by-tactic"), ("negation", "closed-by-tactic")} <= set(notes)
    assert not {name for name, _ in notes} & {"marked simp", "given sorry"}
    target, proof = f"{PROBLEMS['vacuous']} := sorry", found["vacuous", "vacuous"]["evidence"]
    assert grade_text(target, proof)["verdict"] == "passed"


def test_a_rule_that_met_a_limit_is_not_clean_nor_cached():
    slow = "macro_rules | `(tactic| aesop) => `(tactic| sleep 600000)\ntheorem t (n : Nat) : n + 0 = n"
    cache = DictCache()
    request = LintLean(problems=problems({"slow": f'syntax "aesop" : tactic\n{slow}'}), timeout=2)
    result = run(request, cache=cache)
    assert [(item["verdict"], item["reason"]) for item in result["items"]] == [("limit", "timeout")]
    assert result["unchecked"] and not result["findings"]
    assert not any("verdict" in entry for entry in cache.values())


def test_the_command_lints_a_dataset(tmp_path):
    rows = [{"name": "a", "split": "test", "formal_statement": f"{PROBLEMS['vacuous']} := by"}]
    rows += [{"name": "b", "split": "valid", "formal_statement": "theorem b : oops := by"}]
    (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "w.toml").write_text(
        waiver("a", "vacuous") + waiver("a", "auto-bound") + waiver("b", "vacuous")
    )
    shown = leanref(
        "catalog", "lint", "p.jsonl", "--split", "test", "--waivers", "w.toml", cwd=tmp_path, code=1
    )
    assert "w.toml:5: a: stale-waiver" in shown.stdout
    assert "waived: a: vacuous: because" in shown.stdout
    assert "1 task: 1 finding, 1 waived" in shown.stdout


def test_a_submit_token_lints_its_own_problems_and_no_catalog(home):
    with serving(home) as api:
        objects = MemoryObjects()
        catalog = snapshot_catalog(SAMPLE, objects).save()
        for data in objects.held.values():
            api.post("/v1/objects", content=data)
        api.post("/v1/catalogs", content=objects.get(catalog))
        uploader, submitter = (
            {"Authorization": f"Bearer {api.store.tokens.create(scope, [scope])[1]}"}
            for scope in ("upload", "submit")
        )
        own = {"kind": "lint-lean", "problems": problems({"a": "theorem a : True"})}
        lint = {"kind": "lint-lean", "catalog": catalog}
        audit = {"kind": "audit-lean", "project": catalog, "paths": ["FiniteMath/Sums/Basic.lean"]}

        def statuses(headers, *bodies):
            return [api.post("/v1/jobs", json=body, headers=headers).status_code for body in bodies]

        assert statuses(uploader, lint, audit) == [202, 202]
        assert statuses(submitter, own, lint, audit) == [202, 403, 403]
        assert statuses(submitter, {**own, "catalog": catalog}, {**own, "project": catalog}) == [422, 422]
