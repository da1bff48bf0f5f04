"""Colour differences. Each takes Lab on the last axis, the standard first, and broadcasts."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from edge.core.arrays import Array

Formula = str  # de00, de76, cmc (which is 2:1), or cmc:l:c
Difference = Callable[[ArrayLike, ArrayLike], Array]
GRADE_LIMITS = (0.5, 1.5, 3.0, 6.0)
_NOTICEABLE = 0.2
_DEGREE = np.pi / 180


def cie76(standard: ArrayLike, sample: ArrayLike) -> Array:
    distance: Array = np.linalg.norm(np.subtract(sample, standard, dtype=float), axis=-1)
    return distance


def lch_differences(standard: ArrayLike, sample: ArrayLike) -> Array:
    """Signed dL*, dC* and dH*; dH* is positive anticlockwise, from red towards yellow."""
    (l1, ab1), (l2, ab2) = _split(standard), _split(sample)
    turn = ab2 * ab1.conjugate()
    parts = np.empty((*turn.shape, 3))
    parts[..., 0], parts[..., 1] = l2 - l1, abs(ab2) - abs(ab1)
    parts[..., 2] = 2 * abs(turn) ** 0.5 * np.sin(_angle(turn) / 2)
    return parts


def cmc(standard: ArrayLike, sample: ArrayLike, lightness: float = 2, chroma: float = 1) -> Array:
    """CMC(l:c), as in ISO 105-J03."""
    scaled = lch_differences(standard, sample) / cmc_axes(standard, lightness, chroma)
    distance: Array = np.linalg.norm(scaled, axis=-1)
    return distance


def cmc_axes(standard: ArrayLike, lightness: float = 2, chroma: float = 1) -> Array:
    """The dL*, dC* and dH* that are each one CMC unit from this standard."""
    l1, ab1 = _split(standard)
    c1, h1 = abs(ab1), _angle(ab1) / _DEGREE % 360
    s_l = np.where(l1 < 16, 0.511, 0.040975 * l1 / (1 + 0.01765 * abs(l1)))
    s_c = 0.0638 * c1 / (1 + 0.0131 * c1) + 0.638
    f = np.sqrt(c1**4 / (c1**4 + 1900))
    t = np.where(
        (h1 >= 164) & (h1 <= 345),
        0.56 + abs(0.2 * np.cos((h1 + 168) * _DEGREE)),
        0.36 + abs(0.4 * np.cos((h1 + 35) * _DEGREE)),
    )
    return np.stack([lightness * s_l, chroma * s_c, s_c * (f * t + 1 - f)], axis=-1)


def ciede2000(standard: ArrayLike, sample: ArrayLike) -> Array:
    """CIEDE2000 with unit weights, after Sharma, Wu and Dalal (2005)."""
    (l1, ab1), (l2, ab2) = _split(standard), _split(sample)
    g = 0.5 * (1 - _chroma_weight((np.abs(ab1) + np.abs(ab2)) / 2))
    ab1, ab2 = ab1 + g * ab1.real, ab2 + g * ab2.real
    c1, c2 = np.abs(ab1), np.abs(ab2)
    h1, h2 = _angle(ab1) / _DEGREE % 360, _angle(ab2) / _DEGREE % 360
    # The margin keeps exactly opposite hues on the near side whichever way they round.
    across_zero = np.abs(h2 - h1) > 180 + 1e-9
    turn = h2 - h1 - 360 * np.sign(h2 - h1) * across_zero
    hue, chroma = (h1 + turn / 2) % 360, (c1 + c2) / 2
    t = (
        1
        - 0.17 * np.cos((hue - 30) * _DEGREE)
        + 0.24 * np.cos(2 * hue * _DEGREE)
        + 0.32 * np.cos((3 * hue + 6) * _DEGREE)
        - 0.20 * np.cos((4 * hue - 63) * _DEGREE)
    )
    from_mid_grey = ((l1 + l2) / 2 - 50) ** 2
    d_l = (l2 - l1) / (1 + 0.015 * from_mid_grey / np.sqrt(20 + from_mid_grey))
    d_c = (c2 - c1) / (1 + 0.045 * chroma)
    d_h = 2 * np.sqrt(c1 * c2) * np.sin(turn * _DEGREE / 2) / (1 + 0.015 * chroma * t)
    blue = np.sin(60 * _DEGREE * np.exp(-(((hue - 275) / 25) ** 2)))
    rotation = -2 * _chroma_weight(chroma) * blue
    distance: Array = np.sqrt(d_l**2 + d_c**2 + d_h**2 + rotation * d_c * d_h)
    return distance


def parse_formula(text: str) -> Formula:
    """As it is stored, from as it is typed: "CMC(1.4:1)" is cmc:1.4:1."""
    name = re.sub(r"[\s()]", "", text).lower()
    if name in ("de00", "de76", "cmc"):
        return name
    found = re.fullmatch(r"cmc:?(\d[.,]?\d*):(\d[.,]?\d*)", name)
    ratio = [float(each.replace(",", ".")) for each in found.groups()] if found else [0.0]
    if not 0.5 <= min(ratio) <= max(ratio) <= 4:
        raise ValueError(
            "give de00, de76, cmc, or cmc:l:c as in cmc:1.4:1, with each from 0.5 to 4"
        )
    return "cmc" if ratio == [2, 1] else "cmc:{:g}:{:g}".format(*ratio)


def cmc_ratio(formula: Formula) -> tuple[float, float]:
    """2:1 unless it names another."""
    lightness, chroma = map(float, formula.split(":")[1:] or (2, 1))
    return lightness, chroma


def difference_of(formula: Formula) -> Difference:
    if formula.startswith("cmc"):
        lightness, chroma = cmc_ratio(formula)
        return partial(cmc, lightness=lightness, chroma=chroma)
    return ciede2000 if formula == "de00" else cie76


def unit_of(formula: Formula) -> str:
    units = {"de00": "dE00", "cmc": "CMC", "de76": "dE76"}
    return units.get(formula) or "CMC({:g}:{:g})".format(*cmc_ratio(formula))


def grade_of(score: ArrayLike) -> Array:
    """1 (very weak) to 5 (intense). A score on a limit takes the lower grade."""
    return np.asarray(1 + np.searchsorted(GRADE_LIMITS, np.asarray(score)))


def in_words(standard: ArrayLike, sample: ArrayLike) -> str:
    """How one sample differs, as a dyer says it: "darker, redder". Empty if it does not."""
    change = np.subtract(sample, standard, dtype=float).tolist()
    least = max(_NOTICEABLE, max(map(abs, change)) / 3)
    words = (("darker", "lighter"), ("greener", "redder"), ("bluer", "yellower"))
    return ", ".join(
        pair[int(amount > 0)]
        for pair, amount in zip(words, change, strict=True)
        if abs(amount) >= least
    )


def _split(lab: ArrayLike) -> tuple[Array, Array]:
    """L*, and a* + i b*, whose modulus is chroma and whose angle is hue."""
    values = np.asarray(lab, dtype=float)
    return values[..., 0], values[..., 1] + 1j * values[..., 2]


def _angle(ab: Array) -> Array:
    radians: Array = np.arctan2(ab.imag, ab.real)
    return radians


def _chroma_weight(chroma: Array) -> Array:
    weight: Array = np.sqrt(chroma**7 / (chroma**7 + 25.0**7))
    return weight
