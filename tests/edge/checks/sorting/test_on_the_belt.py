"""A calibrated, simulated station with raw frames."""

from dataclasses import replace

import numpy as np
import pytest

from edge.calibration.fitting import calibrate
from edge.checks.check import Placement
from edge.checks.part import PartReader
from edge.checks.verdict import decide
from edge.colour.spaces import REFLECTANCE_TO_SRGB, SRGB_TO_XYZ, SRGB_WHITE
from edge.colour.spectra import weights
from edge.core.errors import InputError
from edge.files.images import write_image
from edge.imaging.imager import open_imager
from edge.inspector import Inspector
from edge.simulator.items import Picture, Placed, Sheet, centred, grey
from edge.simulator.optics import Conditions, Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibration_shots
from edge.simulator.stone import make_tile
from tests.edge.checks.sorting.toy import (
    LIMITS,
    SIZE_PX,
    describe,
    toy_inspector,
    write_tiles,
)

LENGTH_MM, WIDTH_MM = 90, 60


@pytest.fixture(scope="module")
def renderer():
    return Renderer(Optics(), seed=1)


@pytest.fixture(scope="module")
def calibration(renderer):
    optics = renderer.optics
    return calibrate(
        calibration_shots(renderer), optics.pixel_format, scene=optics.scene
    ).calibration


@pytest.fixture(scope="module")
def shoot(renderer):
    return lambda *placed, **faults: renderer.expose(placed, "D65", 0.0, Conditions(**faults))


@pytest.fixture(scope="module")
def inspector(tmp_path_factory, calibration, shoot):
    rng = np.random.default_rng(0)

    def photograph(pixels):
        angle_deg = rng.choice([0, rng.uniform(-20, 20)])
        return shoot(centred(Picture(pixels, LENGTH_MM, WIDTH_MM), angle_deg)).pixels

    folder = write_tiles(tmp_path_factory.mktemp("frames"), count=25, photograph=photograph)
    return toy_inspector(folder, calibration, on_station=True)


def read(calibration, frame):
    return PartReader(calibration, open_imager("cpu"), all_lamps=False, strict=False).read(frame)


def tile(kind="travertine", length_mm=LENGTH_MM, width_mm=WIDTH_MM):
    return Picture(make_tile(kind, np.random.default_rng(99), (144, 96)), length_mm, width_mm)


@pytest.mark.parametrize("angle_deg", [0, 2, -30, 90, 180])
def test_each_class_goes_its_own_way_at_any_angle(inspector, shoot, angle_deg):
    kinds = ("travertine", "grey granite", "white marble", "green marble")
    verdicts = [inspector.inspect(shoot(centred(tile(kind), angle_deg))) for kind in kinds]
    assert [(each.outcome, each.label, each.gate) for each in verdicts] == [
        ("pass", "travertine", None),
        ("pass", "grey granite", 2),
        ("reject", "white marble", None),
        ("review", None, None),
    ]


def test_the_picture_is_the_tile_in_its_own_colours_with_no_belt(calibration, shoot):
    rng = np.random.default_rng(0)
    for angle_deg in [*np.linspace(-4, 4, 41), *rng.uniform(-180, 180, 40)]:
        placed = Placed(
            Sheet(grey(0.5), LENGTH_MM, WIDTH_MM), -45 + rng.uniform(-9, 9), 5, angle_deg
        )
        part = read(calibration, shoot(placed, drift=-0.08))
        location = part.location
        assert location.flaw is None
        assert np.abs(location.size_mm - [LENGTH_MM - 5, WIDTH_MM - 5]).max() < 4
        picture = part.straightened(SIZE_PX)
        assert np.abs(picture.mean(axis=(0, 1)) - 188).max() < 4  # Half of white, in sRGB
        assert picture.min() > 165


def test_an_empty_belt_is_no_class_and_no_fault(inspector, shoot):
    measurement = inspector.measure(shoot())
    verdict = decide(inspector.judge(measurement))
    assert (verdict.outcome, verdict.label, verdict.fault) == ("uninspected", None, None)
    assert inspector.picture(measurement).shape == (*SIZE_PX, 3)


@pytest.mark.parametrize(
    ("placed", "cause"),
    [
        ([Placed(tile(), -45, across_mm=55)], "cut off"),
        ([Placed(tile(), -2)], "cut off"),
        ([Placed(tile(), -45, -30), Placed(tile(), -25, 30)], "touching"),
        ([Placed(tile(), -45, -30), Placed(tile(), -45, 30)], "touching"),
        ([Placed(tile(), -45, -38), Placed(tile(), -45, 38)], "side by side"),
        ([centred(tile(length_mm=60))], "broken"),
    ],
)
def test_all_but_one_whole_tile_is_for_review(inspector, shoot, placed, cause):
    verdict = inspector.inspect(shoot(*placed))
    assert (verdict.outcome, verdict.gate) == ("review", None)
    assert cause in verdict.reason


def test_a_model_from_photographs_notices_touching_tiles_by_their_shape(
    tmp_path, calibration, shoot
):
    model = toy_inspector(write_tiles(tmp_path)).model
    placed = Inspector(model, LIMITS, Placement(calibration, "cpu"))
    pair = shoot(*(Placed(tile(length_mm=72, width_mm=48), lead) for lead in (-72, 0)))
    assert "touching" in placed.inspect(pair).reason
    assert "touching" not in placed.inspect(shoot(centred(tile()))).reason


def test_the_next_tile_in_view_is_left_alone(inspector, shoot):
    verdict = inspector.inspect(shoot(centred(tile()), Placed(tile("grey granite"), 65)))
    assert (verdict.outcome, verdict.label) == ("pass", "travertine")


def test_a_belt_that_runs_sideways(calibration, shoot):
    scene = calibration.scene.model_copy(update={"travel": "left"})
    sideways = replace(
        calibration, manifest=calibration.manifest.model_copy(update={"scene": scene})
    )
    location = read(sideways, shoot(centred(tile()), Placed(tile(), -45, 75))).location
    assert location.flaw is None
    assert location.size_mm[1] < WIDTH_MM


def test_lamp_drift_is_reported_and_a_dead_lamp_is_a_fault(inspector, shoot):
    drifted = inspector.inspect(shoot(centred(tile()), drift=-0.08))
    assert drifted.outcome == "pass"
    assert -0.13 < drifted.drift["D65"] < -0.06
    dark = inspector.inspect(shoot(centred(tile()), dead=frozenset({"D65"})))
    assert (dark.outcome, dark.label) == ("uninspected", None)
    assert "dark" in dark.fault


def test_a_station_refuses_frames_of_another_size(inspector):
    inspector.self_test()
    with pytest.raises(InputError, match="calibration is for 320x256"):
        inspector.inspect(np.zeros((96, 64, 3), np.uint8))


def test_a_review_picture_trains_as_its_frame_would(tmp_path, inspector, calibration, shoot):
    measurement = inspector.measure(shoot(centred(tile(), 12)))
    write_image(write_tiles(tmp_path, count=2) / "travertine/z.png", inspector.picture(measurement))
    write_image(tmp_path / "travertine/empty.png", shoot().pixels)
    described = describe(tmp_path, calibration)
    row = [each.path.name for each in described.tiles].index("z.png")
    assert np.array_equal(described.features[row], measurement["features"])
    assert [each.path.name for each in described.skipped] == ["empty.png"]


def test_a_class_of_empty_belts_is_refused(tmp_path, calibration, shoot):
    for number in range(3):
        write_image(write_tiles(tmp_path, count=2) / f"nothing/{number}.png", shoot().pixels)
    with pytest.raises(InputError, match=r"class nothing .*0\.png: no part was found"):
        describe(tmp_path, calibration)


def test_the_daylight_table_is_colour_sciences():
    to_xyz = weights() / weights().sum(axis=0) * SRGB_WHITE
    assert np.allclose(REFLECTANCE_TO_SRGB, to_xyz @ np.linalg.inv(SRGB_TO_XYZ).T, atol=6e-5)
