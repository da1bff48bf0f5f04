from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.cameras.counting import ArrivalClock, FrameCounter

SECOND = 10**9


@given(st.integers(1, 0xFFFF), st.lists(st.integers(1, 20_000), max_size=30))
def test_gige_ids_unwrap_with_their_gaps(first, steps):
    counter, counts = FrameCounter(), list(accumulate([first, *steps]))
    assert [counter.count((count - 1) % 0xFFFF + 1) for count in counts] == counts


@pytest.mark.parametrize("ids", [(500, 1), (7, 7), (70_000, 5_000)])
def test_an_id_that_does_not_advance_is_no_wrap(ids):
    counter = FrameCounter()
    assert [counter.count(frame_id) for frame_id in ids] == [ids[0], None]


def test_usb_ids_start_at_zero():
    counter = FrameCounter()
    assert [counter.count(frame_id) for frame_id in (0, 1, 3)] == [0, 1, 3]


@pytest.mark.parametrize("step_ns", [3600 * SECOND, -3600 * SECOND, SECOND // 20, -SECOND // 20])
def test_setting_the_wall_clock_never_gives_a_frame_a_wrong_time(step_ns):
    now = {"monotonic": 100 * SECOND, "offset": 1_800_000_000 * SECOND}
    clock = ArrivalClock(lambda: now["monotonic"] + now["offset"], lambda: now["monotonic"])
    before = 101 * SECOND + now["offset"]
    now["monotonic"] = 102 * SECOND
    assert clock.monotonic_ns(before) == 101 * SECOND
    now["offset"] += step_ns
    assert clock.monotonic_ns(before) is None
    now["monotonic"] = 104 * SECOND
    assert clock.monotonic_ns(103 * SECOND + now["offset"]) == 103 * SECOND
