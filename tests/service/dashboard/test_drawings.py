from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from leanref_service.dashboard import chart, diagram, formats

NODES = [f"Lib.Part.N{number}" for number in range(8)]


@given(st.sets(st.sampled_from(list(combinations(NODES, 2)))))
def test_boxes_never_overlap_and_edges_run_left_to_right(edges):
    drawn = diagram.lay_out(NODES, sorted(edges), {})
    boxes = {box.name: box for box in drawn.boxes}
    assert len(drawn.paths) == len(edges)
    assert all(boxes[user].x + boxes[user].width < boxes[used].x for user, used in edges)
    assert all(a.x != b.x or abs(a.y - b.y) > a.height for a, b in combinations(drawn.boxes, 2))
    assert all(box.x + box.width < drawn.width and box.y + box.height < drawn.height for box in drawn.boxes)


def test_labels_leave_out_what_all_names_share():
    drawn = diagram.lay_out(NODES, [], {})
    assert (drawn.prefix, drawn.boxes[0].label) == ("Lib.Part.", "N0")


def test_a_cyclic_or_huge_graph_is_not_drawn():
    assert diagram.lay_out(["a", "b"], [("a", "b"), ("b", "a")], {}) is None
    assert diagram.lay_out([str(number) for number in range(diagram.MAX_NODES + 1)], [], {}) is None


def test_one_failure_among_thousands_shows_in_the_chart():
    drawn = chart.stacked([(0, {"passed": 0, "failed": 0}), (60, {"passed": 9999, "failed": 1})])
    [bar] = drawn.bars
    assert [label for label, _ in drawn.grid] == ["0", "5k", "10k"]
    assert bar.x == 50 and bar.parts[1][0] == "failed" and bar.parts[1][2] >= 1
    assert drawn.totals == {"passed": 9999, "failed": 1}


def test_only_all_is_a_hundred_percent():
    rates = (0, 0.00001, 0.5, 0.99999, 1)
    assert [formats.percent(rate) for rate in rates] == ["0.0%", "0.1%", "50.0%", "99.9%", "100.0%"]
