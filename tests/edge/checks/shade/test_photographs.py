"""Uncalibrated sRGB pictures, which are all sample."""

import cv2
import numpy as np
import pytest

from edge.checks.specification import Specification
from edge.colour.difference import ciede2000
from edge.colour.spaces import SRGB_TO_XYZ, SRGB_WHITE, lab_to_srgb, srgb_decode, xyz_to_lab
from edge.colour.spectra import colour_science
from edge.core.errors import InputError
from edge.files.images import image_files, read_image
from edge.imaging.frames import Exposure
from training.fabric.train import train_fabric

BLUE = np.array([45.0, -4, -25])


def cloth(lab=BLUE, size=(300, 400), seed=0):
    weave = np.random.default_rng(seed).normal(0, 2, (*size, 1))
    return np.clip(np.rint(255 * lab_to_srgb(lab) + weave), 0, 255).astype(np.uint8)


def taught(standard, **limits):
    return train_fabric(standard, typed=Specification(**limits)).inspector()


@pytest.fixture(scope="module")
def inspector():
    return taught(cloth())


def test_lab_is_that_of_the_mean_light(inspector):
    picture = cloth(BLUE + [-2, 1.5, 0], seed=1)
    colour = colour_science()
    expected = colour.XYZ_to_Lab(colour.sRGB_to_XYZ(picture / 255).mean(axis=(0, 1)))
    verdict = inspector.inspect(picture)
    np.testing.assert_allclose(verdict.lab, expected, atol=0.02)
    assert verdict.de00 == pytest.approx(colour.delta_E(verdict.standard_lab, expected), abs=0.02)
    assert (verdict.outcome, verdict.grade, verdict.direction) == ("reject", 3, "darker, redder")
    assert verdict.dl == pytest.approx(-2, abs=0.05)


@pytest.mark.parametrize(
    ("lighter", "outcome"),
    [(0, "pass"), (0.8, "pass"), (0.95, "review"), (1.12, "review"), (1.3, "reject")],
)
def test_the_tolerance_and_its_band(inspector, lighter, outcome):
    assert inspector.inspect(cloth(BLUE + [lighter, 0, 0], seed=1)).outcome == outcome


def test_the_specification_chooses_formula_and_tolerance():
    sample = cloth(BLUE + [1.5, 0, 0], seed=1)
    verdict = taught(cloth(), formula="cmc").inspect(sample)
    assert (verdict.outcome, verdict.decided_by) == ("pass", "cmc")
    assert verdict.score == pytest.approx(verdict.cmc, abs=0.03) and verdict.de00 > 1.3
    assert taught(cloth(), tolerance=2).inspect(sample).outcome == "pass"


def with_glare(picture, radius_px):
    rows, columns = np.indices(picture.shape[:2])
    glow = np.exp(-((np.hypot(rows - 150, columns - 200) / radius_px) ** 4)) * 900
    return np.clip(picture + glow[..., None], 0, 255).astype(np.uint8)


def test_only_specks_that_the_standard_also_shows_are_glare(inspector):
    def glinting(seed, radius_px=2):
        picture, rng = cloth(seed=seed), np.random.default_rng(seed)
        for x, y in rng.integers(20, 280, (8, 2)).tolist():
            cv2.circle(picture, (x, y), radius_px, (255, 255, 255), -1)
        return picture

    lustrous = taught(glinting(0))
    assert all(lustrous.inspect(glinting(seed)).outcome == "pass" for seed in range(1, 6))
    assert lustrous.inspect(glinting(1, 8)).code == inspector.inspect(glinting(1)).code == "glare"


def test_glare_and_its_halo_are_left_out_of_the_colour_but_hold_the_part(inspector):
    little, much = (inspector.inspect(with_glare(cloth(seed=1), radius)) for radius in (25, 90))
    assert little.code == "glare" and little.de00 < 0.1 and little.masked > 0.01
    assert much.outcome == "review" and "masked" in much.reason
    white = inspector.inspect(np.full((300, 400, 3), 255, np.uint8))
    assert (white.outcome, white.lab) == ("review", None)


def test_a_dark_stain_beside_glare_is_still_found(inspector):
    picture = with_glare(cloth(seed=1), 12)
    picture[140:160, 212:236] //= 2
    assert "patch" in inspector.inspect(picture).reason


def stripes(picture, amount, width_px=15):
    sign = (np.arange(len(picture)) // width_px % 2 * 2 - 1)[:, None, None]
    return np.clip(picture + sign * amount, 0, 255).astype(np.uint8)


def test_a_pattern_with_the_right_mean_is_held(inspector):
    verdict = inspector.inspect(stripes(cloth(), 7))
    assert max(zone.score for zone in verdict.zones) < 0.5 and verdict.code in ("patch", "texture")
    with pytest.raises(InputError, match=r"stained|against itself"):  # Two shades, and no repeat
        train_fabric(stripes(cloth(), 25, 150))


@pytest.mark.parametrize(
    ("standard", "cause"),
    [
        (np.full((90, 90, 3), 255, np.uint8), "clipped"),
        (np.zeros((90, 90, 3), np.uint8), "black"),
        (np.hstack([cloth(), cloth(BLUE + [2.4, 0, 0])]), "against itself"),
    ],
)
def test_a_standard_that_cannot_serve_is_refused(standard, cause):
    with pytest.raises(InputError, match=cause):
        train_fabric(standard)


def test_other_forms_of_one_picture_agree(inspector):
    picture = cloth(BLUE + [0.5, 0, 0], seed=1)
    framed = np.dstack([picture, np.full(picture.shape[:2], 255, np.uint8)])
    framed = np.pad(framed, ((33, 60), (120, 7), (0, 0)))
    expected = inspector.inspect(picture).de00
    for form in (picture.astype(np.uint16) * 257, picture / 255, {"D65": picture}, framed):
        verdict = inspector.inspect(form)
        assert (verdict.outcome, verdict.de00) == ("pass", pytest.approx(expected, abs=0.01))


@pytest.mark.parametrize(
    "frames",
    [
        None,
        {},
        np.full((9, 9, 3), np.nan),
        np.zeros((9, 9, 3), np.uint8),
        np.zeros((9, 9, 4), np.uint8),
    ],
)
def test_nothing_to_measure_is_uninspected(inspector, frames):
    assert inspector.inspect(frames).outcome == "uninspected"


def test_photographs_of_another_exposure_are_not_compared():
    inspector = taught(Exposure(cloth(), exif_exposure="1/60 s"))
    assert inspector.inspect(Exposure(cloth(), exif_exposure="1/60 s")).outcome == "pass"
    verdict = inspector.inspect(Exposure(cloth(), exif_exposure="1/30 s"))
    assert verdict.outcome == "uninspected" and "cannot be compared" in verdict.reason


def test_real_cotton_passes_itself_and_fails_its_shifts_and_stains(data):
    photos = [read_image(path).pixels for path in image_files(data / "cotton-photos")]
    assert len(photos) > 20
    specks = 0
    for index, photo in enumerate(photos):
        inspector = taught(photo)
        for same in (
            photo[:350],
            photo[200:500, 200:500],
            cv2.resize(photo, (320, 320), interpolation=cv2.INTER_AREA),
        ):
            verdict = inspector.inspect(same)
            assert verdict.checks["shade"].outcome == "pass", (index, verdict.reason)
            specks += verdict.outcome != "pass"
        lab = xyz_to_lab(srgb_decode(photo[:300] / 255) @ SRGB_TO_XYZ.T, SRGB_WHITE)
        darker = np.rint(255 * lab_to_srgb(lab - [3, 0, 0])).astype(np.uint8)
        assert inspector.inspect(darker).outcome == "reject"
        stained = photo.copy()
        stained[300:330, 100:130] = (110, 90, 60)
        assert inspector.inspect(stained).outcome != "pass"
        other = inspector.inspect(photos[index - 1])
        assert other.outcome == "reject"
        assert other.de00 == pytest.approx(ciede2000(other.standard_lab, other.lab))
    assert specks <= 0.03 * 3 * len(photos)  # The surface check's share of good images


@pytest.mark.parametrize("shade", [(20, 2, -18), (82, -1, -6), (75, 8, 70), (37, 36, 34)])
def test_a_vivid_patch_that_clips_is_a_stain_and_a_white_one_is_unseen_cloth(shade):
    inspector = taught(cloth(np.array(shade)))
    for colour in [(255, 30, 30), (255, 120, 170), (60, 255, 90), (40, 90, 255), (255, 255, 255)]:
        picture = cloth(np.array(shade), seed=1)
        picture[101:160, 151:230] = colour
        verdict = inspector.inspect(picture)
        assert verdict.outcome != "pass" and (verdict.code == "glare") == (min(colour) == 255)
