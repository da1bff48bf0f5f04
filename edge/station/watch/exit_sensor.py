"""What the sensor past the reject gate has seen. Places are named as in `things`."""

import math
from collections import deque

from edge.station.watch.things import Span

_KEPT_SPANS = 32


class ExitSensor:
    """The latest stretches of belt over which it was blocked."""

    def __init__(self, distance_mm: float) -> None:
        self.distance_mm = distance_mm  # From the part sensor
        self._spans: deque[Span] = deque(maxlen=_KEPT_SPANS)

    def changed(self, blocked: bool, position_mm: float) -> None:
        place_mm = position_mm - self.distance_mm
        if blocked:
            self._spans.append((place_mm, math.inf))
        elif self._spans:
            self._spans[-1] = self._spans[-1][0], place_mm

    def forget(self) -> None:
        """Places may come round again, as after a reversal."""
        self._spans.clear()

    @property
    def blocked_from_mm(self) -> float | None:
        """The leading edge of what blocks it now."""
        return self._spans[-1][0] if self._spans and self._spans[-1][1] == math.inf else None

    def saw(self, part: Span) -> Span | None:
        """All that it saw of the middle half of this part's place."""
        inset_mm = (part[1] - part[0]) / 4
        lead_mm, trail_mm = part[0] + inset_mm, part[1] - inset_mm
        spans = [span for span in self._spans if span[0] < trail_mm and span[1] > lead_mm]
        return (spans[0][0], spans[-1][1]) if spans else None
