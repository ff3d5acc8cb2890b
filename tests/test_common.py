from leanref.common import reachable, some_of
from leanref.settings import input_limits


def test_some_of():
    assert some_of(list("abcde")) == "a, b, c, d, e"
    assert some_of(list("abcde"), 2) == "a, b and 3 more"
    assert some_of(list("ab"), total=9) == "a, b and 7 more"


def test_reachable_goes_nearest_first_and_ends_on_a_cycle():
    edges = {"a": "bc", "b": "d", "c": "d", "d": "a", "e": "a"}
    assert list(reachable("a", edges.get).items()) == [("a", None), ("b", "a"), ("c", "a"), ("d", "b")]


def test_input_limits_follow_the_environment(monkeypatch):
    for limit in (7, 8):
        monkeypatch.setenv("LEANREF_MAX_ITEMS", str(limit))
        assert input_limits().max_items == limit
