"""A tile's colour: its tone group, and a stone that has a class's grain alone."""

import numpy as np
import pytest

from edge.checks.specification import Specification
from edge.colour.spaces import SRGB_TO_XYZ, SRGB_WHITE, srgb_decode, xyz_to_lab
from edge.simulator.stone import make_tile
from tests.edge.checks.sorting.toy import LIMITS, ToyRunner, toy_inspector, write_tiles


@pytest.fixture(scope="module")
def inspector(tmp_path_factory):
    return toy_inspector(write_tiles(tmp_path_factory.mktemp("tiles"), count=20))


@pytest.fixture
def tile():
    return make_tile("travertine", np.random.default_rng(77), (144, 96))


def test_its_colour_is_recorded_and_chooses_its_gate(inspector, tile):
    truth = xyz_to_lab(SRGB_TO_XYZ @ srgb_decode(tile / 255).mean(axis=(0, 1)), SRGB_WHITE)
    assert inspector.inspect(tile).lab == pytest.approx(truth, abs=0.3)
    measured = inspector.measure(tile)

    def sorted_by(*spans):
        groups = [
            {"low": truth[0] + low, "high": truth[0] + high, "gate": gate}
            for low, high, gate in spans
        ]
        verdict = inspector.judge(
            measured, LIMITS.changed(Specification(tones={"travertine": groups}))
        )
        return verdict["class"].figures.get("gate") or verdict["class"].code

    assert sorted_by((-9, -0.5, 1), (-0.5, 0.5, 2), (0.5, 9, 3)) == 2
    assert sorted_by((-9, 0.5, 1), (0.5, 9, 3)) == 1
    assert sorted_by((-9, -0.5, 1), (0.5, 9, 3)) == "off_tone"


def test_a_known_grain_in_another_colour_is_unknown(inspector, tile, monkeypatch):
    blind = inspector.measure(tile)["features"][None]
    monkeypatch.setattr(ToyRunner, "run", lambda self, batch: blind)  # As a network nearly is
    assert inspector.inspect(tile).label == "travertine"
    verdict = inspector.inspect(np.ascontiguousarray(tile[..., ::-1]))
    assert verdict.code == "unknown_class" and "not its colour" in verdict.reason


def test_only_a_tile_that_is_not_clear_is_looked_at_twice(inspector, tile, monkeypatch):
    runs, run = [], ToyRunner.run
    monkeypatch.setattr(
        ToyRunner, "run", lambda self, batch: runs.append(batch) or run(self, batch)
    )
    assert inspector.inspect(tile).outcome == "pass" and len(runs) == 1
    strange = np.random.default_rng(0).integers(40, 200, tile.shape, np.uint8)
    assert inspector.inspect(strange).code == "unknown_class"
    assert len(runs) == 3 and np.array_equal(runs[1][0, :, ::-1], runs[2][0])
