"""The shade that parts must match, as this station's camera sees it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from edge.calibration.belt import contrast
from edge.calibration.model import Calibration
from edge.calibration.references import Drift
from edge.checks.part import Part
from edge.checks.shade.cloth import MAX_MASKED, Cloth, Glints, find_cloth
from edge.checks.shade.dither import dither_counts, undithered
from edge.checks.shade.evenness import LEAST_PATCH_DE00, Evenness, EvennessGauge, Texture
from edge.checks.shade.meter import Meter
from edge.checks.shade.palette import is_fine, is_scattered, learn_pattern, merge_patterns
from edge.checks.shade.pattern import Pattern, region_means, subcells_of
from edge.checks.shade.reference import Hitch, Reference
from edge.checks.specification import REVIEW_BAND, Specification
from edge.colour.difference import difference_of
from edge.colour.spectra import Viewing
from edge.core import store
from edge.core.arrays import Array
from edge.core.errors import InputError, StainedError
from edge.core.settings import Settings
from edge.imaging.grid import NO_LIGHT, Cells

STAINED = "the standard is stained or unevenly lit; use a clean piece, under even light"

_MOST_ALLOWANCE = 2.0  # Times the tolerance
_PICTURE_ZOOM = 8
_MOST_GRAIN_DE00 = 5.0
_MOST_CLOUDINESS_DE00 = 1.0
_MOIRE_BRIGHTNESS = 0.03
_CLOTH_FROM_BELT = 0.3  # Of the way from the belt's colour to the standard's


class Standard(Settings):
    """The standard as one calibration saw it."""

    channels: tuple[float, ...]
    texture: Texture
    full_scale: int
    exif_exposure: tuple[str, ...]  # By lamp; empty where the frame had none
    glints: Glints | None = None  # None in format 1
    rim_de00: tuple[float, ...] = (0.0,)  # The worst along the good samples' edges, at each blur
    pattern: Pattern | None = None  # None: plain cloth
    dither_counts: float | None = None  # None in format 1, which has no map or band of its own
    hitch: Hitch | None = None
    carried_de00: float = 0.0  # How far it may be out, if another calibration measured it
    # Of the mean of several pieces: the first one's channels over these. That one verifies.
    first_piece: tuple[float, ...] | None = Field(default=None, exclude_if=lambda own: own is None)

    @property
    def swatch_channels(self) -> Array:
        return np.asarray(np.multiply(self.channels, self.first_piece or 1))

    def references(self, calibration: Calibration, viewing: Viewing) -> list[Reference]:
        """Of the mean, and then of each colour of a pattern."""
        colours = [each.channels for each in self.pattern.colours] if self.pattern else []
        local = self.dither_counts is not None
        return [
            Reference(calibration, np.array(channels), viewing.observer, local, self.hitch)
            for channels in (self.channels, *colours)
        ]

    @property
    def main_channels(self) -> Array:
        """Of the colour that reports follow: a pattern's main one, or else the mean."""
        colours = self.pattern.colours if self.pattern else ()
        return np.array(colours[0].channels if colours else self.channels)


class Remeasured(store.Manifest):
    kind: Literal["standard"] = "standard"
    calibration_id: str
    standard: Standard
    replaces: tuple[float, ...] = ()  # The channels that were taught. Format 1 has neither.
    time_s: float = 0.0


def belt_threshold(calibration: Calibration, channels: Array) -> float:
    """Far enough from the belt that its dust is not cloth, near enough that a stain is."""
    if calibration.belt is None:
        return 0.0
    colour = list(channels.astype(np.float32).reshape(-1, 1, 1, 3))
    return _CLOTH_FROM_BELT * float(contrast(colour, calibration.belt).item())


def odd_standards(standards: Sequence[Standard]) -> list[int]:
    """Those whose rim, glints or pattern would teach a flaw as usual: far worse than most."""
    plain = 2 * sum(each.pattern is None for each in standards) > len(standards)
    rims = np.array([each.rim_de00[-1] for each in standards])
    glints = [each.glints or Glints() for each in standards]
    usual_rim = max(np.quantile(rims, 0.5, method="lower"), LEAST_PATCH_DE00 / 2)
    usual_glints = sorted(glints, key=lambda each: each.share)[(len(glints) - 1) // 2]
    return [
        index
        for index, (rim, own) in enumerate(zip(rims, glints, strict=True))
        if rim > 2 * usual_rim or own.exceed(usual_glints) or (plain and standards[index].pattern)
    ]


def merge_standards(standards: Sequence[Standard]) -> Standard:
    """Of several good samples: their mean colour, and the most that any shows of the rest."""
    glints = [each.glints or Glints() for each in standards]
    roughest = max(standards, key=lambda each: each.texture.grain)
    patterns = [each.pattern for each in standards if each.pattern]
    mean = np.mean([each.channels for each in standards], axis=0)
    first = np.maximum(standards[0].channels, NO_LIGHT) / np.maximum(mean, NO_LIGHT)
    return roughest.model_copy(
        update={
            "pattern": merge_patterns(patterns) if patterns else None,
            "channels": tuple(mean.tolist()),
            "first_piece": tuple(first.tolist()) if len(standards) > 1 else None,
            "dither_counts": min(each.dither_counts or 0.0 for each in standards),
            "rim_de00": tuple(np.max([each.rim_de00 for each in standards], axis=0).tolist()),
            "glints": Glints(
                share=max(each.share for each in glints),
                largest_px=max(each.largest_px for each in glints),
            ),
        }
    )


def teach(part: Part, meter: Meter, specification: Specification) -> Standard:
    grids, calibration = part.grids, part.calibration
    assert calibration is not None
    formula, tolerance = specification.shade_limits()
    clipped = InputError("the standard is clipped or in glare; shorten the exposure")
    drifts: dict[str, Drift] = {}
    all_of_it = find_cloth(calibration, grids, drifts)
    if all_of_it.means is None:
        raise clipped
    mean = all_of_it.means[0]
    cloth = find_cloth(calibration, grids, {}, belt_threshold(calibration, mean))
    if cloth.masked > MAX_MASKED:
        raise clipped
    gauge = EvennessGauge(meter.cell_to_xyz, mean[:3], bool(calibration.pixel_format.bayer))
    evenness = gauge(cloth, Cells(*grids["frame_shape"].tolist()).size_px, tolerance)
    full_scale = int(grids["full_scale"])
    # With so little signal, noise looks like a pattern; nothing will pass, and that is the reason.
    dither = dither_counts(part)
    resolved = meter.one_count_de00(mean, full_scale) * undithered(dither) <= tolerance

    def difference(first: Array, second: Array) -> Array:
        return difference_of(formula)(meter.labs(first[None]), meter.labs(second))

    learnt = learn_pattern(all_of_it, subcells_of(part, all_of_it, drifts), difference)
    colours, allowances, pattern = learnt.colours, learnt.allowances, None
    if colours or (resolved and _is_textured(evenness, cloth, max(allowances) > tolerance)):
        pattern, cloth, rim = learnt, all_of_it, None
        means = region_means(cloth, pattern.tapered)
    else:
        cloth, rim = cloth.without(evenness.halo), part.traced[1] if part.traced else None
        if cloth.means is None or cloth.masked > MAX_MASKED:
            raise clipped
        if resolved and evenness.patch:
            picture = _marked(meter.picture(cloth.view.channels[0]), evenness.patch.cells)
            raise StainedError(STAINED, picture)
        means = np.vstack([cloth.means, cloth.means_along])
    if pattern and not colours and allowances[0] > _MOST_ALLOWANCE * tolerance:
        raise InputError(
            f"its colours cannot be told apart, and its mean strays by {allowances[0]:.1f}, so no "
            "shade could be graded; use a clean piece, show more of its repeat, or use "
            "shadeline train surface"
        )
    spread = difference(means[0], means[1:]).max() - (allowances[1] if pattern else 0)
    if resolved and not colours and spread > tolerance - REVIEW_BAND:
        raise StainedError(
            f"the standard would fail against itself: a zone is {spread:.2f} off the whole; use "
            "an even piece, or calibrate with a white shot if the light is uneven",
            _marked(meter.picture(cloth.view.channels[0]), np.zeros_like(cloth.counted)),
        )
    return Standard(
        channels=means[0].tolist(),
        texture=evenness.texture,
        full_scale=full_scale,
        exif_exposure=grids["exif_exposure"].tolist(),
        glints=cloth.glints,
        rim_de00=gauge.rim_de00(rim)[:, 0].tolist(),
        pattern=pattern,
        dither_counts=dither,
    )


def _is_textured(evenness: Evenness, cloth: Cloth, strays: bool) -> bool:
    """A melange, a denim, a fine print or a weave's moiré, as against plain or stained cloth."""
    texture, patch = evenness.texture, evenness.patch
    grainy = texture.grain > _MOST_GRAIN_DE00 or (strays and texture.grain > LEAST_PATCH_DE00)
    # Plain cloth's rules look harder at its edges, so faint moiré is plain unless it makes patches.
    moire = not patch and (texture.brightness or 1) < _MOIRE_BRIGHTNESS
    cloudy = texture.cloudiness > _MOST_CLOUDINESS_DE00 * (2 if moire else 1)
    if (grainy or cloudy) and is_fine(cloth):
        return True
    if patch is None:
        return False
    left, top, width, height = cv2.boundingRect(cloth.counted.view(np.uint8))
    return is_scattered(patch.cells[top : top + height, left : left + width])


def _marked(picture: Array, cells: Array) -> Array:
    zoom = _PICTURE_ZOOM
    picture = cv2.resize(picture, None, fx=zoom, fy=zoom)
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(cells.view(np.uint8))[2][
        1:
    ]:
        cv2.rectangle(
            picture, (zoom * np.array([left, top, width, height])).tolist(), (235, 20, 20), 2
        )
    return picture


def read_remeasured(folder: Path, calibration: Calibration) -> Standard:
    manifest = store.read_manifest(folder, Remeasured)
    if manifest.calibration_id != calibration.id:
        raise InputError(f"{folder} was measured with another calibration; run shadeline remeasure")
    return manifest.standard
