import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.reports.four_point import RollFlaw, joined, points_of


def flaw(from_m, length_mm, kind="line along", left_mm=50.0, record=0):
    return RollFlaw(
        from_m, from_m + length_mm / 1e3, left_mm, left_mm + 1, kind, length_mm, 2.0, record
    )


@pytest.mark.parametrize(
    ("kind", "length_mm", "points"),
    [
        *(("spot", 75, 1), ("area", 76, 2), ("line across", 150, 2), ("line along", 230, 3)),
        *(("line along", 231, 4), ("hole", 25, 2), ("hole", 26, 4), ("line along", 2500, 12)),
    ],
)
def test_the_standards_table(kind, length_mm, points):
    assert points_of([flaw(0.1, length_mm, kind)]) == points


@given(st.lists(st.tuples(st.floats(0, 4), st.floats(1, 1000)), max_size=30))
def test_no_metre_has_more_than_four_and_no_flaw_lowers_the_total(places):
    flaws = [flaw(*each) for each in places]
    assert points_of(flaws[1:]) <= points_of(flaws) <= min(4 * 5, 4 * len(flaws))


def test_only_pieces_that_touch_across_a_join_are_one_flaw():
    pieces = [flaw(0.1 * at, 100, record=at) for at in range(3)]
    others = [flaw(0.2, 10, left_mm=90, record=2), flaw(0.35, 10, record=3)]
    assert [round(each.length_mm) for each in joined(pieces + others)] == [300, 10, 10]
