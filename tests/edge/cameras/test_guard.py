import numpy as np
import pytest

from edge.cameras.camera import CameraLost, CameraRefused, Frame
from edge.cameras.guard import RETRY_S, GuardedCamera


class Bench:
    """A camera that can be unplugged, on a clock that only sleeping moves."""

    def __init__(self):
        self.now_s, self.present, self.opened, self.closed = 0.0, True, 0, 0
        self.locked = {"Gain": 0.0}
        self.seeds = iter(range(1000))
        self.guard = GuardedCamera(self.open, monotonic=lambda: self.now_s, sleep=self.sleep)

    def sleep(self, seconds):
        self.now_s += seconds

    def open(self):
        self.opened += 1
        self.read(0)
        return self

    def read(self, timeout_s):
        if not self.present:
            raise CameraLost("unplugged")
        seed = next(self.seeds) if timeout_s else 0
        noise = np.random.default_rng(seed or 0).integers(0, 2, (48, 64), dtype=np.uint8)
        return Frame(noise * (seed is not None), 1, 0)

    def close(self):
        self.closed += 1


def test_an_absent_camera_is_tried_twice_a_second_without_spinning():
    bench = Bench()
    bench.present = False
    for _ in range(80):
        with pytest.raises(CameraLost, match="unplugged"):
            bench.guard.read(0.125)
    assert bench.now_s == pytest.approx(10, abs=0.2)
    assert bench.opened == 10 / RETRY_S
    bench.present = True
    assert bench.guard.read(1).connection == 1


def test_a_ring_of_old_buffers_is_frozen_and_reopens_the_camera():
    bench = Bench()
    bench.seeds = iter([1, 2, 3, 1, 2, 3, 1, 4])
    frames = [bench.guard.read(1) for _ in range(8)]
    assert [frame.repeated for frame in frames] == [False] * 3 + [True] * 4 + [False]
    assert [frame.connection for frame in frames] == [1] * 6 + [2] * 2
    assert bench.closed == 1


def test_black_frames_are_a_dead_lamp_and_not_a_frozen_camera():
    bench = Bench()
    bench.seeds = iter([None] * 5)
    assert not any(bench.guard.read(1).repeated for _ in range(5))


def test_a_camera_that_comes_back_with_other_settings_is_refused_and_closed():
    bench = Bench()
    bench.guard.read(1)
    bench.guard.reconnect("stalled")
    bench.locked = {"Gain": 0.1}
    with pytest.raises(CameraRefused, match=r"Gain was 0 and is now 0\.1"):
        bench.guard.read(1)
    assert bench.closed == 2
