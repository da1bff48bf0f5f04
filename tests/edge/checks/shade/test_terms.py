"""A customer's terms, on simulated frames whose truth is their spectra."""

from dataclasses import replace

import numpy as np
import pytest

from edge.calibration.fitting import calibrate
from edge.checks.check import Placement
from edge.checks.shade.limits import components
from edge.checks.specification import USUAL_SHADE_LIMITS, Specification
from edge.colour.difference import ciede2000, difference_of
from edge.colour.spectra import WAVELENGTHS_NM, Viewing, reflectance_to_lab
from edge.core.errors import InputError
from edge.imaging.frames import PixelFormat
from edge.inspector import Inspector
from edge.simulator.dyeing import depth_of, reflectance_of
from edge.simulator.fabric import dye_piece
from edge.simulator.items import Placed, centred, grey
from edge.simulator.library import shades
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibrate_simulator, calibration_shots
from training.fabric.train import train_fabric

SHADE = shades()[4]


def shoot(renderer, piece):
    return renderer.sample([centred(piece)], 0, 12)


def teach(renderer, calibration, shade=SHADE):
    piece = dye_piece(shade, np.random.default_rng(0))
    return train_fabric(shoot(renderer, piece), calibration, surface=False).model


@pytest.fixture(scope="module")
def model(optics, calibration):
    return teach(Renderer(optics, 5), calibration)


@pytest.fixture
def judged(model):
    def judge(frames, **terms):
        return Inspector(model, USUAL_SHADE_LIMITS.changed(Specification(**terms))).inspect(frames)

    return judge


@pytest.mark.parametrize("axis", range(5))
def test_each_component_has_its_own_limit_each_way(judged, renderer, rng, axis):
    name, standard = ("dl", "da", "db", "dc", "dh")[axis], reflectance_to_lab(SHADE)
    pieces = (dye_piece(SHADE, rng, de00=1.5, mottling=0) for _ in range(200))
    piece = next(each for each in pieces if components(standard, each.lab())[axis] > 1)
    off, frames = components(standard, piece.lab())[axis], shoot(renderer, piece)
    assert judged(frames, tolerance=3, limits={name: (-0.1, off + 0.6)}).outcome == "pass"
    verdict = judged(frames, tolerance=3, limits={name: (-5, off - 0.5)})
    assert (verdict.outcome, verdict.code) == ("reject", "off_limit")
    near = {judged(frames, tolerance=3, limits={name: (-5, off + e)}).code for e in (0, 0.1, 0.2)}
    assert "borderline" in near


def test_a_piece_within_tolerance_but_shaded_from_side_to_side(judged, renderer, rng):
    frames = shoot(renderer, dye_piece(SHADE, rng, side_de00=0.7))
    assert judged(frames, limits={"end": (0, 0.4)}).outcome == "pass"
    verdict = judged(frames, limits={"side": (0, 0.4)})
    assert (verdict.outcome, verdict.code) == ("reject", "shaded") and "zone" in verdict.reason


def test_and_from_end_to_end(judged, renderer, rng):
    end = dye_piece(SHADE, rng, de00=0.7, length_mm=30)
    frames = renderer.sample([centred(dye_piece(SHADE, rng)), Placed(end, -50, 0)], 0, 12)
    assert judged(frames, limits={"side": (0, 0.4)}).outcome == "pass"
    assert judged(frames, limits={"end": (0, 0.4)}).code == "shaded"


def test_cmc_takes_any_ratio(judged, renderer, rng):
    piece = dye_piece(reflectance_of(depth_of(SHADE) + 0.08), rng)
    for formula in ("cmc:1:1", "cmc:1.4:1", "cmc"):
        verdict = judged(shoot(renderer, piece), formula=formula)
        truth = difference_of(formula)(reflectance_to_lab(SHADE), piece.lab())
        assert verdict.cmc == pytest.approx(truth, abs=0.08) and verdict.score >= verdict.cmc - 0.02


def test_a_match_that_fails_under_the_customers_shop_light(calibration, renderer, rng):
    shade, shop = shades()[7], Viewing(illuminant="TL84")
    pieces = [dye_piece(shade, rng, de00=1.0, mottling=0) for _ in range(150)]
    piece = max(pieces, key=lambda each: ciede2000(reflectance_to_lab(shade, shop), each.lab(shop)))
    model, frames = teach(renderer, calibration, shade), shoot(renderer, piece)

    def judged(**terms):
        return Inspector(model, Specification(formula="de00", **terms)).inspect(frames)

    enough = judged(tolerance=3).score + 0.15
    assert judged(tolerance=enough, illuminants=("D65",)).outcome == "pass"
    verdict = judged(tolerance=enough, illuminants=("D65", "f11"))
    assert verdict.outcome != "pass" and "under TL84" in verdict.reason
    verdict = judged(tolerance=3, illuminants=("D65", "A"), limits={"metamerism": (0, 0.1)})
    assert (verdict.outcome, verdict.code) == ("reject", "metameric")


def test_the_band_is_measured_for_the_shade_and_the_station(judged, optics, renderer, rng):
    noisy = Renderer(replace(optics, full_well_e=300))
    worse = Inspector(teach(noisy, calibrate_simulator(noisy).calibration), USUAL_SHADE_LIMITS)
    piece = dye_piece(SHADE, rng)
    verdicts = judged(shoot(renderer, piece)), worse.inspect(shoot(noisy, piece))
    quiet, loud = (each.checks["shade"].figures["band"] for each in verdicts)
    assert 0.04 < quiet < 0.15 and loud > 1.2 * quiet


def test_a_flat_picture_whose_counts_are_coarser_than_the_tolerance_is_held():
    flat, terms = np.full((256, 256, 3), 120, np.uint8), Specification(tolerance=0.3)
    assert train_fabric(flat, None, terms, surface=False).verdict.code == "low_signal"
    dithered = np.random.default_rng(0).normal(flat, 2).round().astype(np.uint8)
    assert train_fabric(dithered, None, terms, surface=False).verdict.outcome == "pass"


def test_a_sensor_whose_red_begins_late_is_judged_by_its_differences(optics, rng):
    late = optics.sensitivities.copy()
    late[:, 0] = 1 / (1 + np.exp((605 - WAVELENGTHS_NM) / 4)) * (WAVELENGTHS_NM < 690)
    renderer = Renderer(replace(optics, sensitivities=late))
    inspector = Inspector(
        teach(renderer, calibrate_simulator(renderer).calibration), USUAL_SHADE_LIMITS
    )
    pieces = [dye_piece(SHADE, rng, de00=1.0) for _ in range(8)]
    errors = [inspector.inspect(shoot(renderer, each)).de00 - 1 for each in pieces]
    assert np.abs(errors).mean() < 0.1


def test_a_black_belt_in_eight_bits_frays_no_edge(rng):
    coarse = PixelFormat(bayer="RGGB", encoding="linear", bits=8)
    renderer = Renderer(Optics(816, 680, coarse, belt=grey(0.004), white_level=0.7))
    inspector = Inspector(
        teach(renderer, calibrate_simulator(renderer).calibration), USUAL_SHADE_LIMITS
    )
    assert inspector.model.outline.edge_mm < 1.2
    assert {inspector.inspect(shoot(renderer, dye_piece(SHADE, rng))).code for _ in range(8)} == {
        "ok"
    }


def test_the_bayer_order_is_blamed_by_naming_the_one_that_fits(optics, renderer):
    wrong = PixelFormat(bayer="BGGR", encoding="linear", bits=12)
    with pytest.raises(InputError, match="RGGB"):
        calibrate(calibration_shots(renderer), wrong, scene=optics.scene)


@pytest.mark.parametrize("seed", range(3))
def test_continuous_cloth_keeps_its_standard_through_a_recalibration(seed):
    renderer, rng = Renderer(Optics(), seed), np.random.default_rng(seed)
    size = {"length_mm": 400, "width_mm": 130}
    first, second = (calibrate_simulator(renderer).calibration for _ in range(2))
    standard = shoot(renderer, dye_piece(shades()[3 * seed], rng, **size))
    inspector = train_fabric(standard, first, surface=False).inspector(Placement(second))
    for de00, outcome in ((0.0, "pass"), (1.5, "reject")):
        verdict = inspector.inspect(
            shoot(renderer, dye_piece(shades()[3 * seed], rng, de00=de00, **size))
        )
        assert verdict.outcome == outcome and verdict.de00 == pytest.approx(de00, abs=0.2)


def test_a_standard_is_carried_to_a_brighter_station(model, optics, rng):
    other = Renderer(replace(optics, white_level=0.89), 3)
    placement = Placement(calibrate_simulator(other).calibration)
    verdict = Inspector(model, USUAL_SHADE_LIMITS, placement).inspect(
        shoot(other, dye_piece(SHADE, rng))
    )
    assert verdict.outcome == "pass" and verdict.de00 < 0.15
