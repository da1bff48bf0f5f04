"""Belt position and speed from a wrapping encoder count."""

from firmware_bridge.controller.messages import ahead

# Past 2^30, each sum of positions would make garbage, so now and then all are counted afresh.
RECOUNT_AT = 1 << 27
_LONG_AGO = -(1 << 29)
COUNT_MASK = 0xFFFF
SPEED_WINDOW_US = 20_000
QUIVER_SPEED = 60  # One tick in a window, as an encoder with a cut wire gives
RESOLVED_SPEED = 400  # Eight ticks in a window


def recounted(position: int, shift: int) -> int:
    return max(position - shift, _LONG_AGO)


class Odometer:
    def __init__(self, count: int) -> None:
        self.origin = 0  # Ticks from the boot to where positions are counted from
        self.position = 0
        self.moved = 0  # In the last step
        self.speed = 0  # Ticks a second
        self._earlier = (0, 0, 0)  # The speeds of the windows before, the oldest first
        self._count = count
        self._window_start = 0
        self._window_us = 0

    def recount(self, shift: int) -> None:
        self.origin += shift
        self.position -= shift
        self._window_start -= shift

    def position_at(self, count: int) -> int:
        return self.position + ahead(count, self._count, COUNT_MASK)

    def stopped_dead(self, least_speed: int) -> bool:
        """A belt slows down before it stops. A failing encoder does not."""
        oldest, steady, _ = self._earlier
        if abs(self.speed) > QUIVER_SPEED or steady < max(least_speed, RESOLVED_SPEED):
            return False
        return 4 * steady > 3 * oldest

    def update(self, count: int, elapsed_us: int) -> None:
        self.moved = ahead(count, self._count, COUNT_MASK)
        self._count = count
        self.position += self.moved
        self._window_us += elapsed_us
        if self._window_us >= SPEED_WINDOW_US:
            self._earlier = (self._earlier[1], self._earlier[2], self.speed)
            self.speed = (self.position - self._window_start) * 1_000_000 // self._window_us
            self._window_start, self._window_us = self.position, 0
