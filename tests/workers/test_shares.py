"""Which running items make way for a waiting one."""

from types import SimpleNamespace

import pytest

from leanref_workers.shares import to_stop


def job(name):
    """`a1` is job 1 of token a. A `+` raises its priority."""
    return SimpleNamespace(owner=name[0], seq=int(name[1]), priority=name.count("+"))


@pytest.mark.parametrize(
    ("running", "waiter", "slots", "stopped"),
    [
        ("a1 a1 a1", None, 2, []),
        ("a1 a2 a3", "a4", 2, []),
        ("a1 a1 a1", "b2", 2, [1, 2]),
        ("a1 a2 a3", "b4", 2, [1, 2]),
        ("a1 a1 a1", "a2", 2, [1, 2]),
        ("a1 a1 b2", None, 2, [1]),
        ("a1 b2", "c3", 2, []),
        ("a1 b2", "c3+", 2, [1]),
        ("a1+ a1+", "b2", 2, []),
        ("a1", "b2", 1, []),
        ("a1 a1", "b2", 1, [1]),
        ("a1 a1", "a2+", 1, [0, 1]),
    ],
)
def test_to_stop(running, waiter, slots, stopped):
    assert to_stop(list(map(job, running.split())), waiter and job(waiter), slots) == stopped
