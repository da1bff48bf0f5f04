"""Belt position and speed from a wrapping encoder count."""

from firmware_bridge.controller.messages import ahead

COUNT_MASK = 0xFFFF
SPEED_WINDOW_US = 20_000


class Odometer:
    def __init__(self, count: int) -> None:
        self.position = 0  # Ticks since the boot
        self.moved = 0  # In the last step
        self.speed = 0  # Ticks a second
        self.earlier_speed = 0  # Two windows ago, which a stop inside the last one has not touched
        self._last_speed = 0
        self._count = count
        self._window_start = 0
        self._window_us = 0

    def position_at(self, count: int) -> int:
        return self.position + ahead(count, self._count, COUNT_MASK)

    def update(self, count: int, elapsed_us: int) -> None:
        self.moved = ahead(count, self._count, COUNT_MASK)
        self._count = count
        self.position += self.moved
        self._window_us += elapsed_us
        if self._window_us >= SPEED_WINDOW_US:
            self.earlier_speed, self._last_speed = self._last_speed, self.speed
            self.speed = (self.position - self._window_start) * 1_000_000 // self._window_us
            self._window_start, self._window_us = self.position, 0
