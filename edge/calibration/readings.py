"""One lamp's part of a calibration: dark frame, flat field, references and the chart's patches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge.calibration import checks
from edge.calibration.patches import read_patches, under_boxes
from edge.calibration.references import mean_colour
from edge.calibration.response import NO_DRIFT, Response
from edge.calibration.scene import Scene
from edge.calibration.tone import fit_tone
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.imaging.exposures import load_exposure
from edge.imaging.frames import Exposure, PixelFormat
from edge.imaging.grid import Cells, Grid
from edge.imaging.imager import Imager

_UNLIT = 0.2  # Of the white sheet's typical signal
_LEAST_WHITE = 0.03  # Of full scale
_SHEET_REFLECTANCE = 0.9


@dataclass(frozen=True)
class LampReadings:
    response: Response
    channels: Array  # (repeats, 24, 3)
    errors: Array  # (24,) held-out dE00 of this lamp's 3x3


def read_lamp(
    lamp: str,
    charts: Sequence[Exposure],
    whites: Sequence[Exposure],
    darks: Sequence[Exposure],
    form: PixelFormat,
    scene: Scene,
    boxes: Array,
    reflectances: Array,
    imager: Imager,
) -> LampReadings:
    cells = Cells(*charts[0].pixels.shape[:2])
    chart_grids, white_grids, dark_grids = (
        [load_exposure(imager, frame, form).grid for frame in frames]
        for frames in (charts, whites, darks)
    )
    patches = [read_patches(frame, form, boxes, imager) for frame in charts]
    for each in patches:
        checks.check_exposure(each, lamp)

    brightest = float(patches[0].mean.max())
    response = _even_response(lamp, dark_grids, white_grids, chart_grids, brightest, scene, cells)
    references = response.references(scene, cells)
    dark, flat = (under_boxes(grid, boxes, cells) for grid in (response.dark, response.flat))
    even = np.empty((len(charts), *patches[0].mean.shape))
    for index, (grid, each) in enumerate(zip(chart_grids, patches, strict=True)):
        signal = response.signal(grid.mean)
        drift = references.compare(lamp, signal, grid.clipped) if references else NO_DRIFT
        if drift.fault:
            raise InputError(drift.fault)
        even[index] = (each.mean - dark - drift.offset) / drift.gain * flat

    seen = even.mean(axis=0)
    checks.check_layout(seen, reflectances, form, lamp)
    response, errors = fit_tone(
        response, seen, reflectances, offset=not darks, curve=form.encoding == "srgb"
    )
    return LampReadings(response, response.toned(even), errors)


def read_mono_lamp(
    lamp: str,
    shots: Sequence[Sequence[Exposure]],
    form: PixelFormat,
    scene: Scene,
    imager: Imager,
) -> Response:
    """From shots of the dark, the white sheet and the belt. With no chart, the sheet is white."""
    darks, whites, belts = ([imager.reduce(each.pixels, form) for each in kind] for kind in shots)
    cells, white = Cells(*shots[0][0].pixels.shape), _average(whites)
    response = _even_response(lamp, darks, whites, belts, float(white.max()), scene, cells)
    typical = np.median(response.signal(white)[cells.inside(scene.view)].reshape(-1, 3), axis=0)
    return replace(response, level=_SHEET_REFLECTANCE / typical.astype(float))


def _even_response(
    lamp: str,
    darks: list[Grid],
    whites: list[Grid],
    with_references: list[Grid],
    brightest: float,
    scene: Scene,
    cells: Cells,
) -> Response:
    response = Response()
    if darks:
        response = replace(response, dark=_average(darks))
        if np.median(response.dark) > 0.5 * brightest:
            raise InputError(
                f"the dark shot of lamp {lamp} is not dark; take it with the lamps off"
            )
    if whites:
        response = replace(response, flat=_flat_field(lamp, whites, response, scene, cells))
    if scene.white:
        response = replace(response, baseline=response.signal(_average(with_references)))
        _check_references(lamp, response, scene, cells)
    return response


def _average(grids: list[Grid]) -> Array:
    return np.asarray(np.mean([grid.mean for grid in grids], axis=0))


def _flat_field(
    lamp: str, whites: list[Grid], response: Response, scene: Scene, cells: Cells
) -> Array:
    view = cells.inside(scene.view)
    if max(grid.clipped[view].mean() for grid in whites) > 0.001:
        raise InputError(f"the white shot is clipped under lamp {lamp}; shorten the exposure")
    white = response.signal(_average(whites))
    typical = np.median(white[view].reshape(-1, 3), axis=0)
    if typical.max() < _LEAST_WHITE or typical.min() <= 0:
        raise InputError(f"the white shot is dark under lamp {lamp}; check the lamp and the sheet")
    lit = (white > _UNLIT * typical).all(axis=2, keepdims=True)
    steps = np.abs(np.diff(np.log(np.maximum(white[view][..., 1], 1e-4)), axis=1))
    if lit[view].mean() < 0.5 or (steps > 0.2).mean() > 0.05:
        raise InputError(
            f"the white shot of lamp {lamp} is not plain; cover the whole view with a clean sheet"
        )
    return np.asarray(np.divide(typical, white, out=np.zeros_like(white), where=lit))


def _check_references(lamp: str, response: Response, scene: Scene, cells: Cells) -> None:
    for name, region in (("white", scene.white), ("black", scene.black)):
        if region and not response.baseline[cells.inside(region)].size:
            raise InputError(f"the {name} reference's region is too small; make it wider")
    references = response.references(scene, cells)
    assert references is not None
    white = references.white[:, 1]
    if white.min() < max(_LEAST_WHITE, _UNLIT * white.max()):
        raise InputError(
            f"the white reference is dark or covered under lamp {lamp}; check scene.white"
        )
    if references.black[1] > 0.3 * mean_colour(references.white)[1]:
        raise InputError(f"the black reference is not dark under lamp {lamp}; check scene.black")
