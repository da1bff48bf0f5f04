"""The fine texture of cloth, as a camera's pixels see it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from edge.core.arrays import Array

TABLE_PX = 512  # A power of two: the renderer wraps by masking.


@dataclass(frozen=True)
class Weave:
    pitch_mm: float = 0.8  # Of one over-and-under repeat
    contrast: float = 0.25  # Between a thread's crown and the mean
    unevenness: float = 0.04  # Thread to thread, and fibre to fibre
    offset: int = 0  # Where in the texture this piece was cut


PLAIN_WEAVE = Weave()


@lru_cache(maxsize=8)
def weave_table(pitch_mm: float, contrast: float, unevenness: float, mm_per_px: float) -> Array:
    """A tile of gains with a mean of one. Pixels wider than a thread average it away."""
    rng = np.random.default_rng(0)
    pitch_px = pitch_mm / mm_per_px
    repeats = max(1, round(TABLE_PX / pitch_px))
    wave = np.sinc(1 / pitch_px) * np.cos(2 * np.pi * repeats * np.arange(TABLE_PX) / TABLE_PX)
    thread = (np.arange(TABLE_PX) / max(1.0, pitch_px / 2)).astype(int)
    per_pixel = unevenness * min(1.0, pitch_px / 2) ** 0.5
    warp, weft = 0.5 * per_pixel * rng.standard_normal((2, TABLE_PX))[:, thread]
    fibres = per_pixel * rng.standard_normal((TABLE_PX, TABLE_PX))
    table = np.maximum(1 + contrast * np.outer(wave, wave) + warp + weft[:, None] + fibres, 0)
    return np.asarray(table / table.mean(), np.float32)
