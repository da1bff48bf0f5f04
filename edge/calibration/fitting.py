"""From shots of a chart, a white sheet, the dark and the belt to a calibration."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from edge.calibration import belt, checks, fusion
from edge.calibration.chart import find_chart
from edge.calibration.dyed import usual_difference_error
from edge.calibration.model import Calibration, CalibrationManifest, Repeatability
from edge.calibration.patches import draw_boxes, linear_picture, patch_boxes
from edge.calibration.readings import LampReadings, read_lamp, read_mono_lamp
from edge.calibration.references import mean_colour
from edge.calibration.response import Response
from edge.calibration.scene import Scene
from edge.calibration.view import View, look
from edge.colour.spaces import SRGB_TO_XYZ, SRGB_WHITE
from edge.colour.spectra import DAYLIGHT, Viewing, chart_reflectances, weights, white_of
from edge.core.arrays import Array, Arrays
from edge.core.errors import InputError
from edge.imaging.exposures import evident_bits, load_exposure, top_value, with_bits
from edge.imaging.frames import LAMPS, Exposure, PixelFormat
from edge.imaging.grid import stack_grids
from edge.imaging.imager import Imager, check_frame, open_imager

ByLamp = Mapping[str, Sequence[Exposure]]
_DOUBTFUL_DE00, _BETTER = 5.0, 0.7


@dataclass(frozen=True)
class Shots:
    """A calibration's frames, by lamp. Only the chart is needed. A swatch's n-th are one pass."""

    chart: ByLamp
    white: ByLamp = field(default_factory=dict)
    dark: ByLamp = field(default_factory=dict)
    belt: ByLamp = field(default_factory=dict)
    swatch: ByLamp = field(default_factory=dict)

    def frames(self) -> list[Exposure]:
        return [frame for kind in vars(self).values() for each in kind.values() for frame in each]


@dataclass(frozen=True)
class CalibrationFit:
    calibration: Calibration
    picture: Array | None = None  # This and the rest are None for a mono camera.
    held_out_de00: float | None = None  # The mean over the patches, each left out in turn
    plain_de00: float | None = None  # The same for the first lamp's 3x3
    difference_error: float | None = None  # What a difference of 1 dE00 is usually out by


def calibrate(
    shots: Shots,
    pixel_format: PixelFormat,
    *,
    scene: Scene | None = None,
    corners: Array | None = None,
    camera_settings: Mapping[str, str | float] | None = None,
    reflectances: Array | None = None,
) -> CalibrationFit:
    scene = scene or Scene()
    reflectances = chart_reflectances() if reflectances is None else reflectances
    lamps = tuple(lamp for lamp in LAMPS if shots.chart.get(lamp))
    form, shape = _common_format(shots.frames(), pixel_format)
    imager = open_imager("cpu")

    readings, pictures = {}, []
    for lamp in lamps:
        picture = linear_picture(shots.chart[lamp][0].pixels, form)
        # Found under each lamp, since a chart on a belt may have moved between them.
        boxes = patch_boxes(find_chart(picture) if corners is None else corners, shape)
        pictures.append(draw_boxes(picture, boxes))
        taken = shots.chart[lamp], shots.white.get(lamp, ()), shots.dark.get(lamp, ())
        read = partial(
            read_lamp,
            lamp,
            *taken,
            scene=scene,
            boxes=boxes,
            reflectances=reflectances,
            imager=imager,
        )
        readings[lamp] = _in_right_order(read, form)
        checks.check_patches(readings[lamp].errors, lamp)

    placed = any(shots.white.values()) or any(shots.dark.values()) or scene != Scene()
    manifest = CalibrationManifest(
        lamps=lamps,
        pixel_format=form,
        frame_shape=shape if placed else None,
        scene=scene,
        camera_settings=dict(camera_settings or {}),
    )
    chart = np.hstack([each.channels.mean(axis=0) for each in readings.values()])
    responses = {lamp: each.response for lamp, each in readings.items()}
    single_map = fusion.fit_map(chart[:, :3], reflectances, 0, None)
    unfused = Calibration(manifest, responses, np.empty(0), single_map, chart, None, reflectances)
    unfused = _with_belt(unfused, shots.belt, imager)

    repeatability = _swatch_repeatability(unfused, shots.swatch, imager) or _chart_repeatability(
        list(readings.values())
    )
    noise = fusion.choose_noise(chart, reflectances, repeatability)
    plain = float(readings[lamps[0]].errors.mean())
    fused = noise is not None
    error = float(fusion.held_out_errors(chart, reflectances, noise).mean()) if fused else plain
    calibration = replace(
        unfused,
        maps=np.stack([fusion.fit_map(chart, reflectances, i, noise) for i in range(len(lamps))]),
        manifest=unfused.manifest.model_copy(
            update={"held_out_de00": error, "repeatability": repeatability, "fused": fused}
        ),
    )
    difference_error = usual_difference_error(calibration)
    checks.check_fit(difference_error, error)
    return CalibrationFit(calibration.sealed(), np.vstack(pictures), error, plain, difference_error)


def calibrate_mono(
    shots: Shots, form: PixelFormat, scene: Scene, camera_settings: Mapping[str, str | float]
) -> Calibration:
    """The light and the belt under the first lamp, for products that have no colour to grade."""
    lamp, imager = next(lamp for lamp in LAMPS if shots.white.get(lamp)), open_imager("cpu")
    form, shape = _common_format(shots.frames(), form)
    taken = shots.dark[lamp], shots.white[lamp], shots.belt[lamp]
    manifest = CalibrationManifest(
        lamps=(lamp,),
        pixel_format=form,
        frame_shape=shape,
        scene=scene,
        camera_settings=dict(camera_settings),
    )
    responses = {lamp: read_mono_lamp(lamp, taken, form, scene, imager)}
    plain = replace(assume_srgb([lamp]), manifest=manifest, responses=responses)
    return _with_belt(plain, shots.belt, imager).sealed()


def _in_right_order(read: Callable[[PixelFormat], LampReadings], form: PixelFormat) -> LampReadings:
    """The Bayer order is blamed only where another fits better."""
    try:
        readings = read(form)
    except checks.MixedUpError:
        _check_other_orders(read, form, np.inf)
        raise
    if (error := float(readings.errors.mean())) > _DOUBTFUL_DE00:
        _check_other_orders(read, form, _BETTER * error)
    return readings


def _check_other_orders(
    read: Callable[[PixelFormat], LampReadings], form: PixelFormat, to_beat_de00: float
) -> None:
    errors = {}
    for order in {"RGGB", "BGGR", "GRBG", "GBRG"} - {form.bayer} if form.bayer else ():
        with suppress(InputError):
            errors[order] = read(form.model_copy(update={"bayer": order})).errors.mean()
    if errors and min(errors.values()) < to_beat_de00:
        best = min(errors, key=errors.__getitem__)
        raise InputError(f"the Bayer order is given as {form.bayer}, and {best} fits; give that")


def assume_srgb(lamps: Sequence[str] = LAMPS[:1], viewing: Viewing = DAYLIGHT) -> Calibration:
    """For images from an unknown camera: under D65 they get exactly the Lab that sRGB defines."""
    daylight = viewing.model_copy(update={"illuminant": DAYLIGHT.illuminant})
    to_xyz = SRGB_TO_XYZ.T / SRGB_WHITE * white_of(daylight)
    single_map = fusion.smoothest_spectra(to_xyz, daylight)
    maps = np.stack([np.kron(own[:, None], single_map) for own in np.eye(len(lamps))])
    chart = np.tile(chart_reflectances() @ weights(daylight) @ np.linalg.inv(to_xyz), len(lamps))
    responses = {lamp: Response() for lamp in lamps}
    manifest = CalibrationManifest(lamps=tuple(lamps))
    return Calibration(manifest, responses, maps, single_map, chart).sealed()


def _common_format(
    frames: list[Exposure], form: PixelFormat
) -> tuple[PixelFormat, tuple[int, int]]:
    if not frames:
        raise InputError("there is no shot of the chart; give one")
    for frame in frames:
        check_frame(frame.pixels, form)
    if len({(frame.pixels.shape[:2], frame.pixels.dtype, frame.bits) for frame in frames}) > 1:
        raise InputError("the shots differ in size or depth; take them all with the same camera")
    first, top = frames[0].pixels, max(top_value(frame.pixels) for frame in frames)
    form = with_bits(form, _bits_of_shots(frames[0], top, form))
    if top > form.full_scale(first):
        raise InputError(f"the shots hold values up to {top}, past {form.bits} bits; check --bits")
    return form, (first.shape[0], first.shape[1])


def _bits_of_shots(first: Exposure, top: int, form: PixelFormat) -> int | None:
    if first.bits and form.bits not in (None, first.bits):
        raise InputError(f"the shots state {first.bits} bits, not {form.bits}; leave out --bits")
    if form.bits or first.bits:
        return form.bits or (None if first.bits == 16 else first.bits)
    if first.pixels.dtype == np.uint8:
        return 8 if form.encoding == "linear" else None
    if form.encoding == "srgb":
        return evident_bits(top)
    # The fit takes up any scale of linear light, so the depth only says where clipping begins.
    # The least that holds the shots hides none, and a later frame that passes it is refused.
    bits = max(top.bit_length(), 8)
    if top < (1 << bits) - (1 << bits) // 256 - 1:  # Nothing saturates there.
        bits = max(bits + bits % 2, 10)
    return None if bits == 16 else bits


def _passes(calibration: Calibration, shots: ByLamp, imager: Imager) -> list[Arrays]:
    form = calibration.pixel_format
    return [
        stack_grids(exposures, [load_exposure(imager, e, form).grid for e in exposures], form)
        for exposures in zip(*(shots.get(lamp, ()) for lamp in calibration.lamps), strict=False)
    ]


def _views(calibration: Calibration, shots: ByLamp, imager: Imager) -> list[View]:
    return [look(calibration, grids, {}) for grids in _passes(calibration, shots, imager)]


def _with_belt(calibration: Calibration, shots: ByLamp, imager: Imager) -> Calibration:
    views = _views(calibration, shots, imager)
    if not views:
        return calibration
    colour = np.median(np.vstack([np.dstack(view.channels)[view.seen] for view in views]), axis=0)
    contrasts = [belt.contrast(view.channels, colour)[view.seen] for view in views]
    scatter = float(np.quantile(np.concatenate(contrasts), 0.999))
    # A belt's warp and its wear run along it, so each lane keeps a level of its own.
    light = np.vstack([view.channels[0] for view in views]).mean(axis=2) / colour[:3].mean()
    lit = np.vstack([view.seen for view in views])
    lanes = [
        float(np.mean(part[seen])) - 1 if seen.any() else 0.0
        for part, seen in zip(
            *(np.array_split(each, belt.LANES, 1) for each in (light, lit)), strict=True
        )
    ]
    update = {"belt_scatter": scatter, "belt_lanes": tuple(lanes)}
    manifest = calibration.manifest.model_copy(update=update)
    return replace(calibration, manifest=manifest, belt=colour.astype(float))


def _swatch_repeatability(
    calibration: Calibration, shots: ByLamp, imager: Imager
) -> Repeatability | None:
    colours = []
    for view in _views(calibration, shots, imager):
        cells = belt.find_part(view.channels, view.seen, calibration)[1] & ~view.glare
        if not cells.any():
            raise InputError("the swatch is clipped; use a darker one")
        colours.append([mean_colour(np.dstack(view.channels)[cells])])
    return fusion.measure_repeatability(np.array(colours), "swatch")


def _chart_repeatability(readings: list[LampReadings]) -> Repeatability | None:
    count = min(len(each.channels) for each in readings)
    repeats = np.dstack([each.channels[:count] for each in readings])
    # A row of patches has about the area of one zone of a sample.
    rows = repeats.reshape(count, 4, 6, -1).mean(axis=2)
    return fusion.measure_repeatability(rows, "chart")
