from dataclasses import replace

import numpy as np
import pytest

from edge.calibration.fitting import Shots, calibrate
from edge.calibration.fusion import fit_map, measure_repeatability
from edge.calibration.model import Calibration
from edge.calibration.patches import patch_boxes
from edge.colour.spectra import chart_reflectances
from edge.core.errors import InputError
from edge.imaging.frames import Exposure, PixelFormat
from edge.imaging.imager import open_imager
from edge.simulator.items import Sheet, centred, grey
from edge.simulator.optics import Conditions, Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibration_shots, chart_corners

OPTICS = Optics(480, 384)
FORM, CORNERS = OPTICS.pixel_format, chart_corners(OPTICS)


@pytest.fixture(scope="module")
def shots():
    return calibration_shots(Renderer(OPTICS))


@pytest.fixture(scope="module")
def fit(shots):
    return calibrate(shots, FORM, scene=OPTICS.scene)


def test_repeatable_lamps_are_fused_and_beat_one(fit):
    assert fit.calibration.manifest.fused
    assert fit.calibration.manifest.repeatability.source == "swatch"
    assert fit.held_out_de00 < 0.8 * fit.plain_de00 < 2


def test_a_plain_sheet_reads_its_reflectance_everywhere(fit):
    frame = Renderer(OPTICS, 7).expose([centred(Sheet(grey(0.3), 400, 400))], "A")
    grid = open_imager("cpu").reduce(frame.pixels, FORM)
    channels, drift = fit.calibration.normalise("A", grid.mean, grid.clipped)
    assert drift.fault is None
    np.testing.assert_allclose(channels[:, 10:70].reshape(4, -1, 3).mean(axis=1), 0.3, rtol=0.01)


@pytest.mark.parametrize("copies", [1, 3])
def test_nothing_is_fused_without_real_repeats(shots, copies):
    once = Shots(
        {lamp: frames[:1] * copies for lamp, frames in shots.chart.items()}, shots.white, shots.dark
    )
    fit = calibrate(once, FORM, corners=CORNERS)
    assert not fit.calibration.manifest.fused
    assert not fit.calibration.maps[0, 3:].any()


def test_the_black_level_is_found_without_a_dark_shot():
    optics = replace(OPTICS, black_level=0.06, vignetting=0)
    chart = calibration_shots(Renderer(optics), 1).chart["D65"]
    fit = calibrate(Shots({"D65": chart}), PixelFormat(bayer="RGGB", encoding="linear"))
    np.testing.assert_allclose(fit.calibration.responses["D65"].offset, 0.06, atol=0.003)
    assert fit.calibration.pixel_format.bits == 12


def test_a_saved_calibration_opens_the_same(fit, tmp_path):
    fit.calibration.save(tmp_path / "cal")
    assert Calibration.open(tmp_path / "cal").files() == fit.calibration.files()


def spoilt(shots, patch, change):
    pixels = shots.chart["D65"][0].pixels.copy()
    left, top, right, bottom = patch_boxes(CORNERS, pixels.shape)[patch]
    pixels[top - 4 : bottom + 4, left - 4 : right + 4] = change(
        pixels[top - 4 : bottom + 4, left - 4 : right + 4]
    )
    return Shots({"D65": [Exposure(pixels)]}, shots.white, shots.dark)


def test_refusals_name_the_likely_cause(shots):
    one = Shots({"D65": shots.chart["D65"][:1]}, shots.white, shots.dark)
    cases = [
        (r"patch 16 \(yellow\) is clipped", spoilt(shots, 15, lambda part: 4095), FORM, CORNERS),
        (
            r"patch 9 \(moderate red\) is \d+ dE00",
            spoilt(shots, 8, lambda part: part // 3),
            FORM,
            CORNERS,
        ),
        ("Bayer order", one, FORM.model_copy(update={"bayer": "BGGR"}), None),
        ("Bayer order", one, FORM.model_copy(update={"bayer": "GRBG"}), CORNERS),
        ("--encoding linear", one, FORM.model_copy(update={"encoding": "srgb"}), None),
        ("misplaced", one, FORM, CORNERS + [24, 24]),
        ("misplaced", one, FORM, np.roll(CORNERS, 2, axis=0)),
        ("outside the picture", one, FORM, CORNERS + [200, 0]),
        ("do not go round", one, FORM, CORNERS[[0, 1, 3, 2]]),
        ("no whole 24-patch chart", Shots(shots.white), FORM, None),
        ("not dark", replace(one, dark=shots.white), FORM, CORNERS),
        ("white shot", replace(one, white=shots.chart), FORM, CORNERS),
        ("white shot is dark", replace(one, white=shots.dark), FORM, CORNERS),
        ("past 10 bits", one, FORM.model_copy(update={"bits": 10}), None),
    ]
    for cause, given, form, corners in cases:
        with pytest.raises(InputError, match=cause):
            calibrate(given, form, corners=corners)


def test_great_noise_leaves_the_single_lamp_and_none_inverts_the_camera():
    spectra = chart_reflectances()
    channels = spectra @ np.hstack([OPTICS.response(lamp) for lamp in OPTICS.lamps])
    exact = channels @ np.linalg.lstsq(channels, spectra, rcond=None)[0]
    np.testing.assert_allclose(
        channels @ fit_map(channels, exact, 0, np.zeros((9, 9))), exact, atol=1e-4
    )
    noisy_others = np.diag([0.0] * 3 + [100.0] * 6)
    np.testing.assert_allclose(
        fit_map(channels, spectra, 0, noisy_others), fit_map(channels, spectra, 0, None), atol=1e-3
    )


def test_repeatability_tells_flicker_from_channel_noise():
    rng = np.random.default_rng(0)
    repeats = (
        1
        + rng.normal(0, 1e-3, (400, 1, 9))
        + np.repeat(rng.normal(0, 4e-3, (400, 1, 3)), 3, axis=2)
    )
    measured = measure_repeatability(repeats * rng.normal(1, 0.02, (400, 1, 1)), "swatch")
    assert (measured.channel, measured.lamp) == pytest.approx((1e-3, 4e-3), rel=0.1)


def test_a_noisy_reference_is_not_taken_for_a_dirty_one():
    optics = Optics(full_well_e=1500)
    renderer, imager = Renderer(optics), open_imager("cpu")
    calibration = calibrate(calibration_shots(renderer), FORM, scene=optics.scene).calibration

    def fault(dirt):
        grid = imager.reduce(renderer.expose([], "D65", 0, Conditions(dirt=dirt)).pixels, FORM)
        return calibration.normalise("D65", grid.mean, grid.clipped)[1].fault

    assert not any(fault(0) for _ in range(200))
    assert "dirty" in fault(0.03) and "dirty" in fault(0.5)
