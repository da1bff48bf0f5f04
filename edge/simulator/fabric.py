"""Pieces and lengths of dyed cloth, and their true colour."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from edge.colour.difference import Formula, difference_of
from edge.colour.spectra import DAYLIGHT, Viewing, reflectance_to_lab
from edge.core.arrays import Array
from edge.imaging.frames import LAMPS
from edge.simulator.dyeing import depth_of, dyeing_error, reflectance_of
from edge.simulator.items import PLAIN_WEAVE, TABLE_PX, Weave

CELLS = 48  # Along each side; a multiple of three and four, so that zones hold whole cells
MOTTLE_WAVES = 12
MOTTLE_SIZES_MM = (15.0, 90.0)


@dataclass(frozen=True)
class Stain:
    de00: float = 15.0  # Against the cloth round it
    radius_mm: float = 8.0
    across: float = 0.5  # From the left edge, as a share of the width
    along: float = 0.5  # From the leading edge, as a share of the length


@dataclass(frozen=True, eq=False)
class Piece:
    """A piece of dyed cloth. Depths are (31,) arrays, as in `dyeing`."""

    depth: Array
    side_depth: Array  # Added in the middle of the right zone, and taken away in the left
    stains: tuple[tuple[Stain, Array], ...]
    mottling: float  # Spread of the dye's strength from place to place, as a share
    mottle_seed: int
    start_mm: float  # Of the leading edge, along the cloth that it was cut from
    length_mm: float
    width_mm: float
    weave: Weave | None

    def seen_by(self, response: Array) -> Array:
        signal = _reflectances(self) @ response.astype(np.float32)
        return np.asarray(signal.reshape(CELLS, CELLS, 3))

    def zone_reflectances(self) -> Array:
        """(7, 31): the thirds across it, then the quarters along it, stains and all."""
        cells = _reflectances(self)
        across = cells.reshape(CELLS, -1).mean(axis=0, dtype=np.float64).reshape(3, CELLS // 3, -1)
        along = cells.reshape(4, -1, cells.shape[1]).mean(axis=1, dtype=np.float64)
        return np.vstack([across.mean(axis=1), along[::-1]])

    def reflectance(self) -> Array:
        return np.asarray(self.zone_reflectances()[:3].mean(axis=0))

    def lab(self, viewing: Viewing = DAYLIGHT) -> Array:
        return reflectance_to_lab(self.reflectance(), viewing)


@dataclass(frozen=True)
class Truth:
    """What a spectrophotometer would say of a piece against its standard."""

    lab: tuple[float, ...]
    whole: dict[str, float]  # The difference, by illuminant
    zones: dict[str, tuple[float, ...]]  # Left, centre and right, then each quarter, by illuminant
    stained: bool

    @property
    def worst(self) -> float:
        """The worst zone under D65: what the tolerance is held against."""
        return max(self.zones["D65"])

    @property
    def worst_elsewhere(self) -> float:
        return max(max(zones) for name, zones in self.zones.items() if name != "D65")


def dye_piece(
    standard: Array,
    rng: np.random.Generator,
    *,
    de00: float = 0.0,
    side_de00: float = 0.0,
    mottling: float = 0.01,
    stains: Sequence[Stain] = (),
    length_mm: float = 100.0,
    width_mm: float = 120.0,
    weave: Weave | None = PLAIN_WEAVE,
) -> Piece:
    """A piece `de00` off the (31,) `standard`, its right zone `side_de00` off its centre."""
    depth = depth_of(standard) + dyeing_error(standard, de00, rng)
    shade = reflectance_of(depth)
    if weave is not None:
        weave = replace(weave, offset=int(rng.integers(TABLE_PX**2)))
    return Piece(
        depth=depth,
        side_depth=dyeing_error(shade, side_de00, rng),
        stains=tuple((stain, dyeing_error(shade, stain.de00, rng)) for stain in stains),
        mottling=mottling,
        mottle_seed=int(rng.integers(1 << 62)),
        start_mm=0.0,
        length_mm=length_mm,
        width_mm=width_mm,
        weave=weave,
    )


def continuing(previous: Piece, following: Piece) -> Piece:
    """`following` as the next length of the same cloth: its mottling runs on from `previous`."""
    start_mm = previous.start_mm + previous.length_mm
    return replace(following, mottle_seed=previous.mottle_seed, start_mm=start_mm)


def random_stain(rng: np.random.Generator) -> Stain:
    across, along = rng.uniform(0.15, 0.85, 2)
    return Stain(rng.uniform(8, 30), rng.uniform(6, 14), across, along)


def truth_of(piece: Piece, standard: Array, formula: Formula = "de00") -> Truth:
    zones = piece.zone_reflectances()
    spectra = np.vstack([standard, zones[:3].mean(axis=0), zones])
    labs = np.stack([reflectance_to_lab(spectra, Viewing(illuminant=name)) for name in LAMPS])
    differences = dict(
        zip(LAMPS, difference_of(formula)(labs[:, :1], labs[:, 1:]).tolist(), strict=True)
    )
    return Truth(
        lab=tuple(labs[0, 1].tolist()),
        whole={name: values[0] for name, values in differences.items()},
        zones={name: tuple(values[1:]) for name, values in differences.items()},
        stained=bool(piece.stains),
    )


@lru_cache(maxsize=16)
def _reflectances(piece: Piece) -> Array:
    """(CELLS * CELLS, 31), row by row, the leading edge last."""
    shares = (np.arange(CELLS) + 0.5) / CELLS
    along_mm, across_mm = shares[::-1] * piece.length_mm, shares * piece.width_mm
    even = np.ones((CELLS, CELLS))
    mottle = _mottle(piece.mottle_seed, piece.start_mm + along_mm, across_mm)
    amounts = [even, even * 3 * (shares - 0.5), piece.mottling * mottle]
    depths = [piece.depth, piece.side_depth, np.ones_like(piece.depth)]
    for stain, depth in piece.stains:
        distance_mm = np.hypot(
            along_mm[:, None] - stain.along * piece.length_mm,
            across_mm - stain.across * piece.width_mm,
        )
        amounts.append(np.clip(2.5 * (1.2 - distance_mm / stain.radius_mm), 0, 1))
        depths.append(depth)
    by_cell = np.array(amounts, np.float32).reshape(len(amounts), -1).T
    return reflectance_of(by_cell @ np.array(depths, np.float32))


def _mottle(seed: int, along_mm: Array, across_mm: Array) -> Array:
    """Random plane waves with a spread of one, as a function of the place on the cloth."""
    rng = np.random.default_rng(seed)
    per_mm = 2 * np.pi / rng.uniform(*MOTTLE_SIZES_MM, MOTTLE_WAVES)
    bearing, phase = rng.uniform(0, 2 * np.pi, (2, MOTTLE_WAVES))
    along = np.exp(1j * (np.outer(along_mm, per_mm * np.cos(bearing)) + phase))
    across = np.exp(1j * np.outer(per_mm * np.sin(bearing), across_mm))
    return np.asarray((along @ across).real * np.sqrt(2 / MOTTLE_WAVES))
