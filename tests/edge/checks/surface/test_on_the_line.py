"""Raw frames, the belt, the records and the report."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from edge.files.images import read_image, write_sample
from edge.records.reader import RecordReader
from edge.simulator.belt import Load
from edge.simulator.fabric import dye_piece
from edge.simulator.items import Film, Mark, Placed, Sheet, centred
from edge.simulator.loads import CLOTH_WIDTH_MM
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from export.packing import export_bundle
from tests.edge.station.plant import Plant, teach_shade

CLOTH = {"cloth_length_mm": 100.0}


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    return teach_shade(tmp_path_factory.mktemp("taught"), Optics(640, 512), lamps=1)


def hole(taught, side_mm, right_mm, ahead_mm):
    return Mark(Sheet(taught.optics.belt, side_mm, side_mm), right_mm, ahead_mm)


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_a_flaw_is_held_recorded_pictured_and_replayed(taught, tmp_path, cli):
    holed = replace(taught.piece(seed=2), marks=(hole(taught, 2, 56, 20),), angle_deg=12)
    with Plant(
        tmp_path / "station", taught, [taught.piece(), holed, taught.piece(), holed]
    ) as plant:
        plant.wait(lambda: plant.station.reporter.counts.parts == 1)
        plant.finish()
    assert plant.fates == ["through", "rejected"] * 2
    [flaw] = plant.records[1].verdict.flaws
    assert flaw.kind == "hole" and flaw.size_mm[0] == pytest.approx(2, abs=1)
    with RecordReader(plant.folder.records) as reader:
        crop = reader.measurement(2)["surface_crop"]
        assert crop.shape == (96, 96, 3) and crop[48, 48].max() < 0.7 * crop[48, 20].max()
        assert reader.picture(2)
    lines = cli("replay", "--station", plant.folder.root, "--pictures", tmp_path, "--json").lines
    assert all(line["same"] for line in lines) and lines[1]["flaws"][0]["box"] == list(flaw.box)
    assert (read_image(lines[1]["picture"]).pixels == (235, 20, 20)).all(axis=2).any()


def test_the_smallest_flaw_changes_on_a_running_line(taught, tmp_path, cli):
    speck = replace(taught.piece(), marks=(hole(taught, 1, 0, 0),))
    with Plant(tmp_path / "station", taught, [speck] * 8) as plant:
        plant.wait(lambda: plant.station.reporter.counts.parts == 1)
        cli("product", "set", "shade", "--smallest-flaw-mm=3", "--station", plant.folder.root)
        plant.station.jobs.poll()
        plant.finish()
    assert (plant.fates[0], plant.fates[-1]) == ("rejected", "through")


@pytest.mark.parametrize("kind", ["fabric", "surface"])
def test_a_roll_gets_its_flaw_map_and_its_points(tmp_path, cli, kind):
    taught = teach_shade(tmp_path, Optics(640, 512), lamps=1, cloth=True)
    rng, size = np.random.default_rng(0), {"width_mm": CLOTH_WIDTH_MM, "mottling": 0}
    if kind == "surface":
        long = dye_piece(taught.standard, rng, length_mm=400, **size)
        write_sample(tmp_path / "good/1", Renderer(taught.optics).expose([centred(long)], "D65"))
        taught.calibration.save(tmp_path / "good/.calibration")
        cli("train", "surface", tmp_path / "good", "-o", tmp_path / "plain")
        export_bundle(tmp_path / "plain", taught.bundle, product="shade")
    marks = (
        hole(taught, 4, -35, 1050),
        Mark(Film(0.7, 300, 1), 25, 150),
        Mark(Film(0.7, 5, 5), 0, -850),
    )
    loads = [Load(dye_piece(taught.standard, rng, length_mm=3600, **size), marks=marks)]
    with Plant(tmp_path / "station", taught, loads, belt=CLOTH) as plant:
        cli("product", "set", "shade", "--max-points=40", "--station", plant.folder.root)
        plant.station.jobs.poll()
        plant.finish()
    assert cli("report", "--station", plant.folder.root, "-o", tmp_path / "report").code == 0
    flaws, [grade] = rows(tmp_path / "report/flaws.csv"), rows(tmp_path / "report/points.csv")
    assert [(each["kind"], each["points"]) for each in flaws] == [
        ("hole", "2"),
        ("line along", "4"),
        ("spot", "1"),
    ]
    assert [float(each["left_mm"]) for each in flaws] == pytest.approx([28, 89.5, 62.5], abs=1.5)
    assert np.diff([float(each["from_m"]) for each in flaws]) == pytest.approx(
        [0.752, 1.148], abs=0.01
    )
    per_100_m2 = 700 / (float(grade["searched_m"]) * CLOTH_WIDTH_MM / 1e3)
    assert float(grade["points_per_100_m2"]) == pytest.approx(per_100_m2, rel=0.02)
    assert grade["quality"] == "second"
    assert (tmp_path / "report/report.html").read_text("utf-8").count('<rect class="points') == 3


@pytest.mark.parametrize("turn_deg", [0, 17, 45, 90])
def test_the_belt_and_the_turn_make_no_flaw_and_hide_none_at_the_edge(taught, turn_deg):
    from edge.inspector import load

    inspector, renderer = load(taught.bundle), Renderer(taught.optics, 5)
    placed = Placed(taught.piece(length_mm=70, width_mm=80).item, -30, 9, turn_deg)
    assert inspector.inspect(renderer.sample([placed])).surface < 0.8
    stain = Mark(Film(0.7, 3, 3), 36.5, 10).on(placed)
    assert len(inspector.inspect(renderer.sample([placed, stain])).flaws) == 1
