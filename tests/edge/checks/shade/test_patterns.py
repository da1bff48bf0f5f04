"""Stripes, checks, prints, melange and denim."""

import cv2
import numpy as np
import pytest

from edge.checks.part import Sensed
from edge.colour.spaces import srgb_bytes
from edge.core.errors import InputError
from edge.files.images import read_image, write_image
from edge.simulator.items import Placed, centred
from edge.simulator.library import shades
from edge.simulator.patterns import PATTERNS, patterned_piece
from tests.edge.checks.surface.cloths import CREAM, NAVY, RED, painted, patterned, plain
from training.fabric.train import train_fabric

BOLD = ("stripes", "checks", "dots", "print")


@pytest.mark.parametrize("pattern", PATTERNS)
def test_one_sample_teaches_it_at_any_phase_and_turn(pattern):
    inspector = train_fabric(patterned(pattern, 0)).inspector()
    for seed, turn_deg in enumerate((0, 4, 30, 90), 1):
        picture = patterned(pattern, seed, turn_deg=turn_deg)
        assert inspector.inspect(picture).outcome == "pass"
        assert inspector.inspect(painted(picture, "hole", 90 * seed, 200)[0]).flaws
    assert inspector.inspect(patterned(pattern, 9, CREAM * 0.85, RED * 0.85)).code == "off_shade"
    assert inspector.inspect(plain(1, (CREAM + RED) / 2, 480)).outcome != "pass"


@pytest.mark.parametrize("pattern", BOLD)
def test_colours_that_drift_opposite_ways_are_caught(pattern):
    fit = train_fabric(patterned(pattern, 0), more=[("second", patterned(pattern, 1))])
    share = 1 - patterned(pattern, 2, np.ones(3), np.zeros(3)).mean() / 255
    step = np.array([0.06, 0.006, 0.005])  # The mean stays, near enough.
    verdict = fit.inspector().inspect(
        patterned(pattern, 2, CREAM - step * share / (1 - share), RED + step)
    )
    assert verdict.code == "off_shade" and "the colour L*" in verdict.reason


def test_a_faint_spot_on_bold_stripes_is_found():
    inspector = train_fabric(patterned("stripes", 0)).inspector()
    assert inspector.inspect(
        painted(patterned("stripes", 1), "oil spot", 130, 200, times=1.5)[0]
    ).flaws


def pixel_pattern(kind, seed, repeat_px=40):
    """In step with the pixels, at any phase."""
    rng = np.random.default_rng(seed)
    y, x = (np.indices((480, 480)) + rng.integers(200, size=(2, 1, 1))) % repeat_px / repeat_px
    inked = {"stripes": x < 0.5, "pins": x < 0.07, "dots": np.hypot(x - 0.5, y - 0.5) < 0.25}[kind]
    light = cv2.GaussianBlur(np.where(inked[..., None], CREAM, NAVY), (0, 0), 0.7)
    return srgb_bytes(light * rng.normal(1, 0.05, (480, 480, 1)))


@pytest.mark.parametrize("kind", ["stripes", "pins", "dots"])
def test_a_pattern_in_step_with_the_pixels_passes_but_not_with_marks_all_over(kind):
    inspector = train_fabric(pixel_pattern(kind, 0)).inspector()
    assert sum(inspector.inspect(pixel_pattern(kind, s)).outcome == "pass" for s in range(20)) > 18
    barred, specked = pixel_pattern(kind, 1), pixel_pattern(kind, 2)
    barred[::24] = barred[::24] * 0.6
    specked[
        cv2.dilate(
            np.uint8(np.random.default_rng(0).random((480, 480)) < 0.002), None, iterations=3
        )
        > 0
    ] //= 2
    for picture in (barred, specked, pixel_pattern(kind, 3, 20)):
        assert inspector.inspect(picture).checks["surface"].outcome == "review"


def test_shading_that_straddles_two_lengths_of_patterned_cloth_is_caught(
    renderer, calibration, rng
):
    def length(de00):
        return patterned_piece("denim", shades()[4], rng, de00, length_mm=50, width_mm=130)

    standard = patterned_piece("denim", shades()[4], rng, 0)
    inspector = train_fabric(renderer.sample([centred(standard)]), calibration).inspector()
    frames = renderer.sample([Placed(length(2), -50), Placed(length(0), 0)])
    finding = inspector.judge(inspector.measure(frames, Sensed(100, 10, continuous=True)))["shade"]
    assert finding.outcome == "reject" and "first half" in finding.reason


def test_three_lamps_on_a_moving_belt_grade_each_colour(renderer, calibration, rng):
    def frames(de00, turn_deg=0):
        piece = patterned_piece("stripes", shades()[4], rng, de00, length_mm=90, width_mm=100)
        return renderer.sample([centred(piece, turn_deg)], step_mm=9)

    inspector = train_fabric(frames(0), calibration).inspector()
    inspector.self_test()
    for de00, turn_deg in ((0.3, 10), (0.5, -40), (2, 0), (3, 25)):
        verdict = inspector.inspect(frames(de00, turn_deg))
        assert verdict.score == pytest.approx(de00, abs=0.3)
        assert verdict.outcome == ("pass" if de00 < 1 else "reject")


@pytest.mark.parametrize("pattern", [None, "stripes", "melange"])
def test_a_stained_standard_is_refused_with_a_picture(cli, tmp_path, pattern):
    picture = patterned(pattern, 0) if pattern else plain(0, size=480)
    picture[200:240, 300:340] = picture[200:240, 300:340] * (0.5, 0.7, 0.4)
    write_image(tmp_path / "standard.png", picture)
    said = cli("train", "fabric", tmp_path / "standard.png", "-o", tmp_path / "model").refusal
    assert "stained" in said and "model-refused.png" in said and not (tmp_path / "model").exists()
    shown = read_image(tmp_path / "model-refused.png").pixels
    rows, columns = np.nonzero((shown == (235, 20, 20)).all(axis=2))
    assert np.array([rows.mean(), columns.mean()]) / len(shown) == pytest.approx(
        [0.46, 0.67], abs=0.06
    )


def test_a_stained_one_among_clean_samples_is_left_out():
    stained = plain(0)
    stained[100:140, 100:140] //= 2
    fit = train_fabric(stained, name="first", more=[(str(seed), plain(seed)) for seed in (1, 2)])
    assert fit.stained == ["first"] and fit.inspector().inspect(plain(3)).outcome == "pass"


def test_cloth_with_no_shade_to_grade_is_refused():
    blotches = cv2.resize(np.random.default_rng(0).integers(30, 220, (12, 12, 3), "u1"), (480, 480))
    with pytest.raises(InputError, match="train surface"):
        train_fabric(blotches)
