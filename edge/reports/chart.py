"""The geometry of a small chart. The `plot` macro in templates/parts.html draws it as SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

LEFT, RIGHT, TOP, BOTTOM = 48, 16, 10, 24
Limit = tuple[float, str]  # With the style of the series that it holds


@dataclass(frozen=True)
class Series:
    name: str
    style: str  # A class in style.css
    points: Sequence[tuple[float, float]]  # A NaN breaks the line.
    joined: bool = True


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    start_px: float
    end_px: float

    def px(self, value: float) -> float:
        share = (value - self.low) / (self.high - self.low or 1)
        return round(self.start_px + share * (self.end_px - self.start_px), 1)

    def ticks(self, count: int, whole: bool = False) -> list[float]:
        """Round values: about `count` of them, 1, 2 or 5 times a power of ten apart."""
        least = max((self.high - self.low or 1) / count, whole)
        power = 10 ** math.floor(math.log10(least))
        step = next(power * times for times in (1, 2, 5, 10) if power * times >= least)
        steps = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [round(number * step, 9) for number in steps]


@dataclass(frozen=True)
class Chart:
    title: str  # With the units of both axes
    series: Sequence[Series]
    x_range: tuple[float, float]
    y_covers: tuple[float, float]  # The axis grows past this to hold the points.
    x_label: Callable[[float], str] = "{:,.10g}".format
    limits: Sequence[Limit] = ()
    size_px: tuple[int, int] = (560, 200)

    @property
    def x(self) -> Axis:
        return Axis(*self.x_range, LEFT, self.size_px[0] - RIGHT)

    @property
    def y(self) -> Axis:
        values = [y for line in self.series for _, y in line.points if math.isfinite(y)]
        values += [value for value, _ in self.limits]
        low, high = min(*self.y_covers, *values), max(*self.y_covers, *values)
        return Axis(low * 1.08, high * 1.08, self.size_px[1] - BOTTOM, TOP)

    def path(self, series: Series) -> str:
        """A point alone is a line of no length, which a round cap shows as a dot."""
        x_axis, y_axis, steps, drawing = self.x, self.y, [], False
        for x, y in series.points:
            if math.isfinite(y):
                at = f"{x_axis.px(x)} {y_axis.px(y)}"
                steps.append(f"L{at}" if drawing else f"M{at}h0")
            drawing = series.joined and math.isfinite(y)
        return "".join(steps)
