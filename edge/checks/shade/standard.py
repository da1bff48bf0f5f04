"""The shade that parts must match, as this station's camera sees it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from edge.calibration.belt import contrast
from edge.calibration.model import Calibration
from edge.checks.part import Part
from edge.checks.shade.cloth import MAX_MASKED, Glints, find_cloth
from edge.checks.shade.evenness import LEAST_PATCH_DE00, EvennessGauge, Texture
from edge.checks.shade.meter import Meter
from edge.checks.specification import REVIEW_BAND, Specification
from edge.colour.difference import FORMULAS
from edge.core import store
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.core.settings import Settings
from edge.imaging.grid import Cells

_MOST_GRAIN_DE00 = 5.0
_MOST_CLOUDINESS_DE00 = 2.0
_CLOTH_FROM_BELT = 0.3  # Of the way from the belt's colour to the standard's


class Standard(Settings):
    """The standard as one calibration saw it."""

    channels: tuple[float, ...]
    texture: Texture
    full_scale: int
    exif_exposure: tuple[str, ...]  # By lamp; empty where the frame had none
    glints: Glints | None = None  # None in format 1
    rim_de00: tuple[float, ...] = (0.0,)  # The worst along the good samples' edges, at each blur


class Remeasured(store.Manifest):
    kind: Literal["standard"] = "standard"
    calibration_id: str
    standard: Standard


def belt_threshold(calibration: Calibration, channels: Array) -> float:
    """Far enough from the belt that its dust is not cloth, near enough that a stain is."""
    if calibration.belt is None:
        return 0.0
    colour = list(channels.astype(np.float32).reshape(-1, 1, 1, 3))
    return _CLOTH_FROM_BELT * float(contrast(colour, calibration.belt).item())


def odd_standards(standards: Sequence[Standard]) -> list[int]:
    """Those whose rim or glints would teach a flaw as usual: far worse than most of them."""
    rims = np.array([each.rim_de00[-1] for each in standards])
    glints = [each.glints or Glints() for each in standards]
    usual_rim = max(np.quantile(rims, 0.5, method="lower"), LEAST_PATCH_DE00 / 2)
    usual_glints = sorted(glints, key=lambda each: each.share)[(len(glints) - 1) // 2]
    return [
        index
        for index, (rim, own) in enumerate(zip(rims, glints, strict=True))
        if rim > 2 * usual_rim or own.exceed(usual_glints)
    ]


def merge_standards(standards: Sequence[Standard]) -> Standard:
    """Of several good samples: their mean colour, and the most that any shows of the rest."""
    glints = [each.glints or Glints() for each in standards]
    roughest = max(standards, key=lambda each: each.texture.grain)
    return roughest.model_copy(
        update={
            "channels": tuple(np.mean([each.channels for each in standards], axis=0).tolist()),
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
    first = find_cloth(calibration, grids, {}).means
    if first is None:
        raise clipped
    cloth = find_cloth(calibration, grids, {}, belt_threshold(calibration, first[0]))
    if cloth.masked > MAX_MASKED:
        raise clipped
    gauge = EvennessGauge(meter.cell_to_xyz, first[0, :3])
    evenness = gauge(cloth, Cells(*grids["frame_shape"].tolist()).size_px, tolerance)
    cloth, texture = cloth.without(evenness.halo), evenness.texture
    if cloth.means is None or cloth.masked > MAX_MASKED:
        raise clipped
    full_scale = int(grids["full_scale"])
    # With so little signal, noise looks like a pattern; nothing will pass, and that is the reason.
    resolved = meter.one_count_de00(cloth.means[0], full_scale) <= tolerance
    rough = texture.grain > _MOST_GRAIN_DE00 or texture.cloudiness > _MOST_CLOUDINESS_DE00
    if resolved and (evenness.patch or rough):
        raise InputError(
            "the standard is patterned, stained or unevenly lit, and shade grading is for plain "
            "goods; fill the view with a clean, plain piece, calibrate with a white shot, or "
            "defocus a little if the weave makes moiré"
        )
    labs = meter.labs(np.vstack([cloth.means, cloth.means_along]))[0]
    spread = FORMULAS[formula](labs[0], labs[1:]).max()
    if resolved and spread > tolerance - REVIEW_BAND:
        raise InputError(
            f"the standard would fail against itself: a zone is {spread:.2f} off the whole; use a "
            "plain, even piece, or calibrate with a white shot if the light is uneven"
        )
    return Standard(
        channels=cloth.means[0].tolist(),
        texture=texture,
        full_scale=full_scale,
        exif_exposure=grids["exif_exposure"].tolist(),
        glints=cloth.glints,
        rim_de00=gauge.rim_de00(part.traced[1] if part.traced else None)[:, 0].tolist(),
    )


def read_remeasured(folder: Path, calibration: Calibration) -> Standard:
    manifest = store.read_manifest(folder, Remeasured)
    if manifest.calibration_id != calibration.id:
        raise InputError(f"{folder} was measured with another calibration; run shadeline remeasure")
    return manifest.standard
