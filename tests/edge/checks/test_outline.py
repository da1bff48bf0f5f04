"""The outline check, on rendered frames of a belt."""

from dataclasses import replace

import numpy as np
import pytest

from edge.checks.outline.taught import UNTAUGHT_EDGE_MM
from edge.checks.part import Sensed
from edge.checks.specification import Specification
from edge.checks.verdict import decide
from edge.core.errors import InputError
from edge.inspector import Inspector
from edge.simulator import spoiling
from edge.simulator.belt import Load, Passage
from edge.simulator.fabric import dye_piece
from edge.simulator.items import Mark, Sheet
from edge.simulator.library import shades
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibrate_simulator
from training.fabric.train import train_fabric

OPTICS = Optics(960, 768)
OPTICS = replace(OPTICS, lamps={"D65": OPTICS.lamps["D65"]})


@pytest.fixture(scope="module")
def renderer():
    return Renderer(OPTICS, 3)


@pytest.fixture(scope="module")
def calibration(renderer):
    return calibrate_simulator(renderer).calibration


@pytest.fixture(scope="module")
def shoot(renderer):
    rng = np.random.default_rng(0)

    def frames(*flaws, angle_deg=0.0, size_mm=(80, 100)):
        piece = dye_piece(shades()[10], rng, length_mm=size_mm[0], width_mm=size_mm[1])
        load = Load(piece, across_mm=rng.uniform(-5, 5), angle_deg=angle_deg)
        for spoil, amount in flaws:
            [load] = spoil(load, OPTICS, amount)
        lead_mm = rng.uniform(-5, 5) - load.extent_mm / 2
        return renderer.sample(Passage(load, lead_mm, lead_mm + load.extent_mm).placed(0))

    return frames


@pytest.fixture(scope="module")
def fit(shoot, calibration):
    return train_fabric(shoot(), calibration)


FLAWS = [
    (spoiling.oil_on_corner, 30), (spoiling.oil_over, 70), (spoiling.torn_corner, 12),
    (spoiling.notched, 8), (spoiling.dark_bar, 10), (spoiling.scrap, 25),
    (spoiling.off_the_side, 45), (spoiling.stained_edge, 4), (spoiling.shaded_end, 2.9),
]  # fmt: skip


@pytest.mark.parametrize("angle_deg", [0, 3, -15, 45, 90, 200])
def test_a_whole_piece_passes_at_any_turn_and_is_measured(fit, shoot, angle_deg):
    verdict = fit.inspector().inspect(shoot(angle_deg=angle_deg))
    assert verdict.outcome == "pass", verdict.reason
    assert verdict.checks["outline"].figures["size_mm"] == pytest.approx((100, 80), abs=0.7)


@pytest.mark.parametrize("flaw", [*FLAWS, (spoiling.torn_corner, 4), (spoiling.notched, 3)])
def test_what_is_missing_or_out_of_view_is_held(fit, shoot, flaw):
    assert fit.inspector().inspect(shoot(flaw, angle_deg=7)).outcome != "pass"


@pytest.mark.parametrize("flaw", FLAWS)
def test_a_model_without_an_outline_holds_them_too_and_takes_other_sizes(fit, shoot, flaw):
    manifest = fit.model.manifest.model_copy(update={"outline": None})
    older = Inspector(replace(fit.model, manifest=manifest), fit.first.specification)
    assert older.model.outline.edge_mm == UNTAUGHT_EDGE_MM
    assert older.inspect(shoot(flaw)).outcome != "pass"
    assert older.inspect(shoot(size_mm=(70, 70))).outcome == "pass"


def test_another_size_is_held_unless_it_was_taught_or_any_shape_is_allowed(fit, shoot, calibration):
    other = shoot(size_mm=(80, 96))
    assert fit.inspector().inspect(other).code == "wrong_size"
    both = train_fabric(shoot(), calibration, more=[("narrow", shoot(size_mm=(80, 96)))])
    lenient = Inspector(fit.model, fit.first.specification.changed(Specification(shape="any")))
    assert both.inspector().inspect(other).outcome == lenient.inspect(other).outcome == "pass"
    assert lenient.inspect(shoot((spoiling.scrap, 25))).code == "wrong_size"


def test_a_shape_that_is_no_rectangle_is_learnt_in_any_turn(shoot, calibration):
    panel = (spoiling.torn_corner, 40), (spoiling.notched, 15)
    taught = train_fabric(
        shoot(*panel), calibration, more=[("turned", shoot(*panel, angle_deg=100))]
    )
    inspector = taught.inspector()
    assert taught.model.outline.shape == "template"
    for angle_deg in (5, 77, 181, 300):
        assert inspector.inspect(shoot(*panel, angle_deg=angle_deg)).outcome == "pass"
        worse = inspector.inspect(shoot(panel[0], (spoiling.notched, 20), angle_deg=angle_deg))
        assert worse.code == "not_whole" and worse.checks["outline"].regions


def test_samples_of_no_one_shape_keep_the_rules_that_need_no_teaching(shoot, calibration):
    more = [(str(mm), shoot((spoiling.torn_corner, mm))) for mm in (30, 55)]
    inspector = train_fabric(shoot(), calibration, more=more).inspector()
    assert inspector.model.outline.shape == "varying"
    assert inspector.inspect(shoot((spoiling.notched, 20))).outcome == "pass"
    for flaw in ((spoiling.off_the_side, 45), (spoiling.scrap, 25), (spoiling.dark_bar, 10)):
        assert inspector.inspect(shoot(flaw)).outcome != "pass"


@pytest.mark.parametrize(
    ("sensed_mm", "code"), [(80, "ok"), (55, "other_length"), (110, "other_length")]
)
def test_the_sensor_must_agree_on_its_length(fit, shoot, sensed_mm, code):
    inspector = fit.inspector()
    assert decide(inspector.judge(inspector.measure(shoot(), Sensed(sensed_mm, 15)))).code == code


def test_a_sample_that_is_cut_off_teaches_nothing(shoot, calibration):
    with pytest.raises(InputError, match="half out: it is cut off"):
        train_fabric(shoot(), calibration, more=[("half out", shoot((spoiling.off_the_side, 45)))])


@pytest.mark.parametrize("taught_rim", [True, False])
def test_a_stain_all_round_is_not_taken_for_the_rims_own_scatter(fit, shoot, taught_rim):
    def all_round(load, optics, wide_mm):
        own = load.item
        inside = Sheet(
            own.reflectance(), own.length_mm - 2 * wide_mm, own.width_mm - 2 * wide_mm, own.weave
        )
        darker = Sheet(0.55 * own.reflectance(), own.length_mm, own.width_mm, own.weave)
        return spoiling.marked(load, Mark(darker, 0, 0), Mark(inside, 0, 0))

    manifest = fit.model.manifest
    if not taught_rim:
        standard = manifest.standard.model_copy(update={"rim_de00": (0.0,)})
        manifest = manifest.model_copy(update={"standard": standard})
    inspector = Inspector(replace(fit.model, manifest=manifest), fit.first.specification)
    assert inspector.inspect(shoot((all_round, 4))).code == "patch"


@pytest.mark.parametrize(
    "flaw", [(spoiling.torn_corner, 10), (spoiling.stained_edge, 3), (spoiling.white_patch, 2)]
)
def test_one_flawed_sample_among_good_ones_is_named_and_teaches_nothing(shoot, calibration, flaw):
    taught = train_fabric(shoot(), calibration, more=[("odd", shoot(flaw)), ("good", shoot())])
    assert taught.odd == ["odd"]
    assert taught.inspector().inspect(shoot(flaw)).outcome == "review"
