"""The order in which the queue gives out chunks, on SQLite and on PostgreSQL."""

from leanref.store.order import Waiting
from queues import add, claim, passed


def served(store, count):
    """The jobs of the next chunks, each of which is ended at once."""
    ids = []
    for _ in range(count):
        store.queue.close(lease := claim(store), passed(lease), {})
        ids.append(lease.job.id)
    return ids


def test_tokens_take_turns_however_much_each_has_queued(store):
    many = [add(store, 100, owner="greedy").id for _ in range(10)]
    assert served(store, 2) == [many[0]] * 2
    modest, late = add(store, 100, owner="modest"), add(store, owner="late")
    urgent = add(store, owner="greedy", priority=1)
    assert served(store, 6) == [urgent.id, modest.id, late.id, many[1], modest.id, many[2]]


def test_one_token_s_jobs_take_turns_and_a_new_one_does_not_have_to_catch_up(store):
    first = add(store, 1000)
    served(store, 5)
    second = add(store, 1000)
    assert served(store, 6) == [first.id, first.id, second.id, first.id, second.id, first.id]


def test_a_stream_of_small_jobs_does_not_starve_a_large_one(store):
    large, ids = add(store, 1000), []
    for _ in range(12):
        add(store), add(store)
        ids += served(store, 1)
    assert ids.count(large.id) >= 3


def test_a_busy_worker_claims_only_what_would_get_a_turn(store):
    held, own = add(store, 100), add(store)
    add(store, owner="other", priority=-1)
    assert claim(store, waiting=Waiting(0, [held.seq], ["me"])) is None
    assert claim(store, waiting=Waiting(0, [held.seq])).job.id == own.id
    urgent = add(store, priority=1)
    assert claim(store, waiting=Waiting(0, [held.seq], ["me"])).job.id == urgent.id
