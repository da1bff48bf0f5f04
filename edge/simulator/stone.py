"""Procedural stone tiles: a ground colour with clouds, grains, bands, veins and stains."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.core.arrays import Array
from edge.simulator.items import Picture

Rgb = tuple[int, int, int]


@dataclass(frozen=True)
class Kind:
    """A kind of stone. Each amount says how strongly that pattern shows, in `figure`'s colour."""

    ground: Rgb
    figure: Rgb
    clouds: float = 0.15
    grains: float = 0.0
    bands: float = 0.0
    veins: float = 0.0
    stains: int = 0


KINDS = {
    "white marble": Kind((218, 216, 212), (120, 122, 130), veins=0.8),
    "stained marble": Kind((218, 216, 212), (120, 122, 130), veins=0.8, stains=5),
    "grey granite": Kind((165, 163, 160), (60, 60, 64), grains=0.9),
    "travertine": Kind((208, 188, 156), (150, 120, 86), grains=0.15, bands=0.7),
    "red granite": Kind((172, 108, 92), (66, 50, 50), grains=0.9),
    "green marble": Kind((84, 122, 100), (200, 214, 200), clouds=0.3, veins=0.7),
}
_LONG_SIDE_MM = 110.0
_RUST = np.array([170, 112, 56], np.float32)


def tile_of(picture: Array) -> Picture:
    return Picture(picture, _LONG_SIDE_MM, _LONG_SIDE_MM * picture.shape[1] / picture.shape[0])


def make_tile(kind: str, rng: np.random.Generator, size_px: tuple[int, int] = (224, 160)) -> Array:
    """(height, width, 3) uint8 sRGB. No two are alike."""
    stone, (height, width) = KINDS[kind], size_px

    def noise(down: int, across: int) -> Array:
        values = rng.standard_normal((down, across), np.float32)
        return cv2.resize(values, (width, height), interpolation=cv2.INTER_CUBIC)

    y, x = np.indices(size_px, np.float32) / height
    lean = rng.uniform(0, np.pi)
    course = 9 * (x * np.cos(lean) + y * np.sin(lean)) + 0.7 * noise(4, 3) + 0.12 * noise(20, 14)
    figure = (
        stone.clouds * (0.5 + 0.3 * noise(6, 4) + 0.15 * noise(24, 16))
        + stone.grains * np.clip(noise(70, 50) - 0.1, 0, 1)
        + stone.bands * np.clip(0.4 + 0.4 * noise(40, 3), 0, 1)
        + stone.veins * np.exp(-np.square(np.sin(course + rng.uniform(0, np.pi)) / 0.12))
    )
    ground = np.array(stone.ground) * rng.normal(1, 0.02) + rng.normal(0, 1.5, 3)
    pixels = ground + np.clip(figure, 0, 1)[..., None] * (np.array(stone.figure) - ground)
    for down, across in rng.uniform(0.15, 0.85, (stone.stains, 2)):
        away = np.hypot(y - down, x - across * width / height) + 0.01 * noise(20, 14)
        pixels += (
            0.8 * np.exp(-np.square(away / rng.uniform(0.04, 0.08)))[..., None] * (_RUST - pixels)
        )
    return np.asarray(np.clip(pixels, 0, 255), np.uint8)
