"""Turning a camera's own frame ids and time stamps into the station's."""

import time
from collections.abc import Callable

GIGE_LAST_ID = 0xFFFF  # GigE Vision's ids run from 1 to this, and start again at 1.
CLOCK_STEP_NS = 1_000_000


class FrameCounter:
    """A count of frames from ids that wrap. It keeps their gaps."""

    def __init__(self) -> None:
        self._last_id: int | None = None
        self._count = 0

    def count(self, frame_id: int) -> int | None:
        """None if the id did not advance: the camera has started counting again."""
        step = frame_id - (self._last_id or 0)
        if self._last_id is not None and step <= 0:
            step += GIGE_LAST_ID
            if not 0 < step < GIGE_LAST_ID // 2 or self._last_id > GIGE_LAST_ID:
                return None
        self._last_id = frame_id
        self._count += step
        return self._count


class ArrivalClock:
    """Arrival times on the monotonic clock. Aravis uses the wall clock, which can be set."""

    def __init__(
        self,
        wall_ns: Callable[[], int] = time.time_ns,
        monotonic_ns: Callable[[], int] = time.monotonic_ns,
    ) -> None:
        self._wall_ns, self._monotonic_ns = wall_ns, monotonic_ns
        self._offset_ns = self._measure_offset_ns()
        self._steady_since_ns = monotonic_ns()

    def check(self) -> None:
        """Call before each wait for a frame, so that a step costs only the frames around it."""
        offset_ns = self._measure_offset_ns()
        if abs(offset_ns - self._offset_ns) > CLOCK_STEP_NS:
            self._offset_ns, self._steady_since_ns = offset_ns, self._monotonic_ns()

    def monotonic_ns(self, stamp_ns: int) -> int | None:
        """None if the wall clock may have been set since the stamp."""
        self.check()
        host_ns, now_ns = stamp_ns - self._offset_ns, self._monotonic_ns()
        believable = self._steady_since_ns <= host_ns <= now_ns + CLOCK_STEP_NS
        return min(host_ns, now_ns) if believable else None

    def _measure_offset_ns(self) -> int:
        # A pause between the two readings can only lower it.
        return max(self._wall_ns() - self._monotonic_ns() for _ in range(3))
