"""An answer follows its task's new text, and is otherwise left alone."""

import pytest

from leanref.syntax.responses import readings
from leanref.syntax.restating import restated

OLD = "import A\nnamespace N\ndef d := 1\ntheorem t (n : Nat) : d ≤ n + 1 := by\n  sorry\n"
WHOLE = OLD.replace("theorem t", "theorem aid : True := trivial\ntheorem t").replace("sorry", "simp [d]")


def carried(response, task, means_the_same):
    text = restated(response, readings(OLD, response)[0], task, means_the_same=means_the_same)
    return text and readings(task, text)[0]


@pytest.mark.parametrize(
    "edit", [("n + 1", "n + 2"), ("d := 1", "d := 0"), ("import A", "import B"), ("theorem t", "theorem u")]
)
@pytest.mark.parametrize("response", [WHOLE, f"Here:\n```lean\n{WHOLE[WHOLE.index('theorem') :]}```"])
def test_its_proof_and_helpers_are_put_under_the_changed_task(edit, response):
    assert carried(response, OLD.replace(*edit), False).split() == WHOLE.replace(*edit).split()


def test_tactics_alone_need_nothing():
    assert carried("simp [d]", OLD.replace("n + 1", "n + 2"), False) is None


def test_where_the_meaning_is_the_same_it_keeps_its_own_variables():
    renamed = OLD.replace("(n : Nat) : d ≤ n", "(m : Nat) : d ≤ m")
    assert carried(WHOLE, renamed, True) is None
    assert carried("cases n", renamed, True).split() == OLD.replace("sorry", "cases n").split()
    assert (
        carried(WHOLE, renamed.replace("import A", "import B"), True).split()
        == WHOLE.replace("import A", "import B").split()
    )
