"""Cloth of several colours: stripes, checks, prints, melange and denim."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from edge.core.arrays import Array
from edge.simulator.belt import Load
from edge.simulator.dyeing import depth_of, dyeing_error, reflectance_of
from edge.simulator.items import PLAIN_WEAVE, TABLE_PX, Weave, grey

PATTERNS = ("stripes", "checks", "dots", "print", "melange", "denim")
GROUND = grey(0.55)  # Undyed yarn

_MM_PER_TEXEL = 0.2


@dataclass(frozen=True, eq=False)
class Patterned:
    """A piece whose two yarns, or ground and ink, lie in a pattern."""

    pattern: str
    reflectances: Array  # (2, 31): the ground, then the colour
    seed: int  # Where in the pattern it was cut
    length_mm: float = 100.0
    width_mm: float = 120.0
    weave: Weave | None = PLAIN_WEAVE

    @cached_property
    def coloured(self) -> Array:
        """The colour's share of each place."""
        rng = np.random.default_rng(self.seed)
        shape = round(self.length_mm / _MM_PER_TEXEL), round(self.width_mm / _MM_PER_TEXEL)
        y, x = _MM_PER_TEXEL * np.indices(shape, np.float32) + rng.uniform(
            0, 100, (2, 1, 1)
        ).astype("f4")
        # Cloth never lies quite straight.
        x, y = x + 0.3 * np.sin(y / 17), y + 0.3 * np.sin(x / 14)

        def yarns(across: float, along: float) -> Array:
            noise = cv2.GaussianBlur(
                rng.standard_normal(shape, np.float32), (0, 0), across, None, along
            )
            return np.asarray(noise / noise.std())

        def flowers() -> Array:
            offset = (x % 24 - 12) + 1j * (y % 28 - 14)
            petals = np.abs(offset) < 6 + 2.5 * np.cos(5 * np.angle(offset))
            return np.asarray(petals | (np.hypot(x % 24 - 2, y % 28 - 3) < 1.5))

        drawings: dict[str, Callable[[], Array]] = {
            "stripes": lambda: x % 16 < 8,
            "checks": lambda: 0.5 * (x % 18 < 9) + 0.5 * (y % 18 < 9),
            "dots": lambda: np.hypot(x % 14 - 7, y % 14 - 7) < 3.5,
            "print": flowers,
            "melange": lambda: 0.5 + 0.28 * yarns(10, 1.5),
            "denim": lambda: 0.82 + 0.1 * np.sin(4 * (x + y)) + 0.06 * yarns(1.5, 25),
        }
        return np.asarray(np.clip(drawings[self.pattern](), 0, 1), np.float32)

    def seen_by(self, response: Array) -> Array:
        ground, colour = self.reflectances @ response
        mixing = np.column_stack([colour - ground, np.zeros((3, 2)), ground])
        return cv2.transform(cv2.cvtColor(self.coloured, cv2.COLOR_GRAY2RGB), mixing)


def patterned_piece(
    pattern: str, colour: Array, rng: np.random.Generator, de00: float = 0.0, **size_mm: float
) -> Patterned:
    """Its colour is dyed `de00` off."""
    dyed = reflectance_of(depth_of(colour) + dyeing_error(colour, de00, rng))
    weave = replace(PLAIN_WEAVE, offset=int(rng.integers(TABLE_PX**2)))
    return Patterned(
        pattern, np.array([GROUND, dyed]), int(rng.integers(1 << 62)), weave=weave, **size_mm
    )


def patterned_loads(pattern: str, colour: Array, rng: np.random.Generator) -> Iterator[Load]:
    """An endless lot, turned this way and that. In one piece of eight the colour is far off."""
    while True:
        good = bool(rng.random() > 1 / 8)
        piece = patterned_piece(pattern, colour, rng, rng.uniform(*((0, 0.4) if good else (5, 8))))
        yield Load(piece, good, angle_deg=rng.uniform(-12, 12), gap_mm=rng.uniform(50, 70))
