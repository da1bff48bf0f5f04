"""A model that was taught from pictures of tiles, with no calibration."""

from dataclasses import replace

import numpy as np
import pytest

from edge.calibration.fitting import assume_srgb
from edge.checks.check import Placement
from edge.checks.sorting.model import StoneModel
from edge.core import store
from edge.core.errors import InputError
from edge.inspector import Inspector
from edge.simulator.stone import make_tile
from tests.edge.checks.sorting.toy import LIMITS, ToyRunner, toy_inspector, write_tiles

TILE = make_tile("travertine", np.random.default_rng(99), (144, 96))


@pytest.fixture(scope="module")
def inspector(tmp_path_factory):
    return toy_inspector(write_tiles(tmp_path_factory.mktemp("tiles"), count=20))


def altered(inspector, limits=LIMITS, **parts):
    return Inspector(replace(inspector.model, **parts), limits, Placement(runner="cpu"))


def test_every_form_of_one_picture_gives_one_verdict(inspector):
    cut_out = np.pad(np.dstack([TILE, np.full((144, 96), 255, np.uint8)]), ((20,), (30,), (0,)))
    forms = [TILE, {"D65": TILE}, TILE * np.uint16(257), TILE / 255, np.rot90(TILE), cut_out]
    verdicts = [inspector.inspect(form) for form in forms]
    assert {(each.outcome, each.label) for each in verdicts} == {("pass", "travertine")}


def test_a_transparent_hole_is_not_graded_as_stone(inspector):
    holed = np.dstack([TILE, np.full((144, 96), 255, np.uint8)])
    holed[50:90, 30:60, 3] = 0
    assert "transparent" in inspector.inspect(holed).reason
    assert inspector.inspect(holed * np.uint8([1, 1, 1, 0])).outcome == "uninspected"


@pytest.mark.parametrize("level", [0, 30, 255])
def test_a_blank_picture_is_unknown(inspector, level):
    verdict = inspector.inspect(np.full_like(TILE, level))
    assert (verdict.outcome, verdict.label) == ("review", None)


def test_a_close_call_keeps_its_best_guess(inspector):
    verdict = altered(inspector, LIMITS.model_copy(update={"close_call": 2})).inspect(TILE)
    assert (verdict.outcome, verdict.label, verdict.gate) == ("review", "travertine", None)
    assert "close call between travertine and" in verdict.reason


def test_clipping_is_judged_against_what_was_taught(inspector, tmp_path):
    def glare(pixels):
        return np.where(np.arange(len(pixels))[:, None, None] < 30, np.uint8(255), pixels)

    assert "glare" in inspector.inspect(glare(TILE)).reason
    used_to_it = toy_inspector(write_tiles(tmp_path, count=20, photograph=glare))
    assert used_to_it.inspect(glare(TILE)).outcome == "pass"


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_network_that_fails_passes_nothing(inspector, value):
    class Failing(ToyRunner):
        def run(self, batch):
            features = super().run(batch)
            features[0, 3] = value
            return features

    failing = altered(inspector, backbone=Failing())
    verdict = failing.inspect(TILE)
    assert (verdict.outcome, verdict.label, verdict.confidence) == ("uninspected", None, None)
    assert "NaN" in verdict.reason
    with pytest.raises(InputError, match="another result"):
        failing.self_test()


def test_a_stored_measurement_replays_on_a_stored_model(inspector, tmp_path):
    measurement = inspector.measure(TILE)
    (tmp_path / "kept.npz").write_bytes(store.pack_arrays(measurement))
    inspector.model.save(tmp_path / "model", {})
    again = Inspector(replace(StoneModel.open(tmp_path / "model"), backbone=ToyRunner()), LIMITS)
    again.self_test()
    kept = store.read_arrays(tmp_path, "kept.npz")
    del kept["tile"]
    assert again.judge(kept) == inspector.judge(measurement)


def test_a_model_with_an_edited_class_list_is_refused(inspector, tmp_path):
    manifest = inspector.model.manifest.model_copy(update={"classes": ("a", "b")})
    replace(inspector.model, manifest=manifest).save(tmp_path, {})
    with pytest.raises(InputError, match="other classes"):
        StoneModel.open(tmp_path)


def test_two_tiles_a_class_still_pass_nothing_that_is_not_stone(tmp_path):
    inspector = toy_inspector(write_tiles(tmp_path, count=2))
    outcomes = [inspector.inspect(np.full((96, 64, 3), v, np.uint8)).outcome for v in (0, 12, 60)]
    assert outcomes == ["review"] * 3


def test_on_a_station_a_black_frame_is_uninspected(tmp_path):
    inspector = toy_inspector(write_tiles(tmp_path, count=2), assume_srgb(), on_station=True)
    assert inspector.inspect(np.zeros((96, 64, 3), np.uint8)).outcome == "uninspected"
