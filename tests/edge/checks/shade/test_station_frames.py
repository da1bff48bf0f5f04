"""Simulated raw frames under three lamps, with a belt and references in view."""

from dataclasses import replace

import numpy as np
import pytest

from edge.calibration.fitting import calibrate
from edge.checks.check import Placement
from edge.checks.part import Sensed
from edge.checks.shade.model import FabricModel
from edge.checks.specification import USUAL_SHADE_LIMITS, Specification
from edge.colour.difference import ciede2000
from edge.colour.spectra import Viewing, weights
from edge.commissioning.standard import ShadeProduct, remeasure
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.imaging.frames import Exposure, PixelFormat
from edge.inspector import Inspector
from edge.products.standards import standard_folder
from edge.simulator.dyeing import depth_of, reflectance_of
from edge.simulator.fabric import Stain, dye_piece, truth_of
from edge.simulator.items import Placed, centred, grey
from edge.simulator.library import led_lamps, shades
from edge.simulator.optics import AS_CALIBRATED, Conditions, Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibration_shots
from training.fabric.train import train_fabric

SHADE = shades()[4]


def frames_of(renderer, piece, conditions=AS_CALIBRATED, step_mm=12):
    return renderer.sample([centred(piece)], 0, step_mm, conditions)


@pytest.fixture(scope="module")
def model(optics, calibration):
    piece = dye_piece(SHADE, np.random.default_rng(0), mottling=0.005)
    return train_fabric(frames_of(Renderer(optics, 5), piece), calibration).model


@pytest.fixture(scope="module")
def inspector(model):
    return Inspector(model, USUAL_SHADE_LIMITS)


def test_scores_follow_the_spectral_truth_on_a_moving_belt(inspector, renderer, rng):
    errors = []
    for _ in range(30):
        piece = dye_piece(SHADE, rng, de00=rng.uniform(0, 3))
        verdict, truth = inspector.inspect(frames_of(renderer, piece)), truth_of(piece, SHADE)
        errors.append(verdict.score - truth.worst)
        assert ciede2000(verdict.lab, truth.lab) < 2
        assert verdict.illuminants["A"] == pytest.approx(truth.whole["A"], abs=0.4)
        if abs(truth.worst - 1) > 0.4:
            assert verdict.outcome == ("pass" if truth.worst < 1 else "reject")
    assert np.abs(errors).mean() < 0.1


def test_a_shaded_side_rejects_though_the_mean_is_right(inspector, renderer, rng):
    verdict = inspector.inspect(frames_of(renderer, dye_piece(SHADE, rng, side_de00=1.6)))
    assert verdict.de00 < 0.4
    assert verdict.outcome == "reject"
    assert "left zone" in verdict.reason or "right zone" in verdict.reason


def test_a_stain_that_hardly_moves_the_mean_is_held(inspector, renderer, rng):
    piece = dye_piece(SHADE, rng, stains=[Stain(de00=8, radius_mm=4)])
    verdict = inspector.inspect(frames_of(renderer, piece))
    assert verdict.score < 0.5
    assert (verdict.outcome, "patch" in verdict.reason) == ("review", True)


def test_a_hole_that_shows_the_belt_is_held(inspector, renderer, optics, rng):
    hole = dye_piece(optics.belt, rng, length_mm=6, width_mm=6)
    frames = renderer.sample([centred(dye_piece(SHADE, rng)), centred(hole)], 0, 12)
    assert "patch" in inspector.inspect(frames).reason


def test_side_shading_that_straddles_two_lengths_of_cloth_is_not_halved(inspector, renderer, rng):
    shaded, even = (dye_piece(SHADE, rng, side_de00=side, width_mm=130) for side in (1.5, 0))
    frames = renderer.sample([Placed(shaded, -100), Placed(even, 0)])
    measurement = inspector.measure(frames, Sensed(100, 10, continuous=True))
    finding = inspector.judge(measurement)["shade"]
    assert finding.outcome == "reject" and "first half" in finding.reason


def test_a_turned_part_beside_the_next_one_passes(inspector, renderer, rng):
    piece, other = dye_piece(SHADE, rng), dye_piece(shades()[9], rng)
    frames = renderer.sample([Placed(piece, -50, 8, 12), Placed(other, 70)], 0, 3)
    assert inspector.inspect(frames).outcome == "pass"


def test_a_match_in_daylight_that_fails_under_a_is_held(inspector, renderer, rng):
    red_end = np.clip(np.linspace(-2, 1, 31), 0, 1)
    red_end -= weights() @ np.linalg.lstsq(weights(), red_end, rcond=None)[0]
    piece = dye_piece(SHADE + 0.5 * red_end, rng)
    truth, verdict = truth_of(piece, SHADE), inspector.inspect(frames_of(renderer, piece))
    assert truth.worst < 0.3 and truth.whole["A"] > 2
    assert (verdict.outcome, "illuminant A" in verdict.reason) == ("review", True), verdict


def test_small_drift_is_cancelled_and_reported(inspector, renderer, rng):
    verdict = inspector.inspect(frames_of(renderer, dye_piece(SHADE, rng), Conditions(drift=-0.05)))
    assert verdict.outcome == "pass" and verdict.de00 < 0.25
    assert verdict.drift["D65"] == pytest.approx(-0.055, abs=0.015)


@pytest.mark.parametrize(
    ("conditions", "cause"),
    [
        (Conditions(dead=frozenset({"A"})), "lamp A is dark"),
        (Conditions(drift=-0.25), "drifted"),
        (Conditions(miswired={"D65": "D50"}), "wrong colour"),
        (Conditions(dirt=0.05), "dirty"),
    ],
)
@pytest.mark.parametrize("empty", [False, True])
def test_bad_light_is_a_station_fault(inspector, renderer, rng, conditions, cause, empty):
    items = [] if empty else [centred(dye_piece(SHADE, rng))]
    verdict = inspector.inspect(renderer.sample(items, 0, 12, conditions))
    assert (verdict.outcome, verdict.lab) == ("uninspected", None)
    assert cause in verdict.fault


def test_what_was_not_measured_is_uninspected(inspector, renderer, rng):
    piece = dye_piece(SHADE, rng)
    frames = frames_of(renderer, piece)
    cases = {
        "no frame for lamp A": {lamp: frames[lamp] for lamp in ("D65", "D50")},
        "no frame for lamp D50, A": frames["D65"].pixels,
        "no part": renderer.sample([]),
        "too far": frames_of(renderer, piece, step_mm=70),
        "NaN": {**frames, "A": Exposure(frames["A"].pixels, np.nan)},
    }
    for cause, given in cases.items():
        verdict = inspector.inspect(given)
        assert (verdict.outcome, verdict.score, verdict.fault) == ("uninspected", None, None)
        assert cause in verdict.reason


def test_a_repeated_frame_is_uninspected_without_references_too(optics, rng):
    bare = replace(optics, references=False)
    renderer = Renderer(bare)
    calibration = calibrate(calibration_shots(renderer, 2), bare.pixel_format).calibration
    frames = frames_of(renderer, dye_piece(SHADE, rng), step_mm=0)
    inspector = train_fabric(frames, calibration).inspector()
    assert "repeated" in inspector.inspect({**frames, "D50": frames["D65"]}).reason


@pytest.mark.parametrize(("travel", "turns"), [("right", 1), ("up", 2), ("left", 3)])
def test_any_direction_of_travel_gives_the_same_zones(optics, rng, travel, turns):
    square = replace(optics, width_px=320, height_px=320, references=False, flicker=0)
    square = replace(square, pixel_format=PixelFormat(encoding="linear", bits=12))
    renderer = Renderer(square)
    shots = calibration_shots(renderer, 2)
    pieces = [dye_piece(SHADE, rng, side_de00=side) for side in (0, 1.5)]
    standard, sample = (frames_of(renderer, piece) for piece in pieces)

    def zones(scene, turns):
        def turn(frame):
            return replace(frame, pixels=np.rot90(frame.pixels, turns))

        kinds = {k: {n: [*map(turn, f)] for n, f in v.items()} for k, v in vars(shots).items()}
        calibration = calibrate(type(shots)(**kinds), square.pixel_format, scene=scene).calibration
        taught, seen = ({n: turn(f) for n, f in each.items()} for each in (standard, sample))
        verdict = train_fabric(taught, calibration).inspector().inspect(seen)
        return [zone.lab for zone in verdict.zones]

    turned = zones(square.scene.model_copy(update={"travel": travel}), turns)
    assert ciede2000(zones(square.scene, 0), turned).max() < 0.2


def test_dark_grey_in_eight_bits_is_graded_where_noise_dithers_it(rng):
    coarse = Optics(pixel_format=PixelFormat(bayer="RGGB", encoding="linear", bits=8))
    renderer = Renderer(replace(coarse, belt=grey(0.3), read_noise=2e-3))
    calibration = calibrate(calibration_shots(renderer), coarse.pixel_format, scene=coarse.scene)
    standard = frames_of(renderer, dye_piece(grey(0.06), rng))
    inspector = train_fabric(standard, calibration.calibration).inspector()
    for de00, outcome in ((0.3, "pass"), (1.6, "reject")):
        piece = dye_piece(grey(0.06), rng, de00=de00)
        verdict = inspector.inspect(frames_of(renderer, piece))
        assert verdict.outcome == outcome and verdict.de00 == pytest.approx(de00, abs=0.2)


def test_a_new_lamp_asks_for_the_swatch_where_the_tolerance_is_tight(model, optics, rng, tmp_path):
    def station(optics):
        shots = calibration_shots(Renderer(optics, 9))
        return calibrate(shots, optics.pixel_format, scene=optics.scene).calibration

    model.save(tmp_path / "model", {})
    model = FabricModel.open(tmp_path / "model")
    again = Inspector(model, USUAL_SHADE_LIMITS, Placement(station(optics)))
    assert again.inspect(frames_of(Renderer(optics), dye_piece(SHADE, rng))).outcome == "pass"

    changed = replace(optics, lamps={**led_lamps(), "D65": np.ones(31)})
    calibration, renderer = station(changed), Renderer(changed)
    carried = Inspector(model, Specification(formula="de00", tolerance=0.5), Placement(calibration))
    verdict = carried.inspect(frames_of(renderer, dye_piece(SHADE, rng)))
    assert verdict.outcome == "uninspected" and "measure it again" in verdict.reason
    folder = StationFolder(tmp_path)
    calibration.save(folder.calibration)
    product = ShadeProduct("shade", "b1", model, USUAL_SHADE_LIMITS)
    remeasure(folder, product, frames_of(renderer, dye_piece(SHADE, rng)))
    standard = standard_folder(folder, "b1", calibration.id)
    inspector = Inspector(model, USUAL_SHADE_LIMITS, Placement(calibration, standard=standard))
    inspector.self_test()
    darker = reflectance_of(depth_of(SHADE) + 0.3)
    outcomes = [
        inspector.inspect(frames_of(renderer, dye_piece(s, rng))).outcome for s in (SHADE, darker)
    ]
    assert outcomes == ["pass", "reject"]


def test_the_self_test_notices_a_changed_model(model):
    Inspector(model, USUAL_SHADE_LIMITS).self_test()
    changed = model.manifest.model_copy(update={"viewing": Viewing(illuminant="A")})
    with pytest.raises(InputError, match="stored sample"):
        Inspector(replace(model, manifest=changed), USUAL_SHADE_LIMITS).self_test()


def test_a_frame_of_another_size_is_refused(inspector):
    with pytest.raises(InputError, match="calibration is for 480x384"):
        inspector.inspect({lamp: np.ones((100, 100), np.uint16) for lamp in inspector.lamps})
