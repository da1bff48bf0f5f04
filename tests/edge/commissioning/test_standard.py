import shutil

import numpy as np
import pytest

from edge.checks.verdict import Verdict, Zone
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.files.images import write_sample
from edge.products.loading import load_for_station
from edge.simulator.dyeing import off_shade
from edge.simulator.fabric import dye_piece
from edge.simulator.items import centred
from edge.simulator.loads import standard_reflectance
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import save_shots
from training.fabric.repeatability import repeatability_of


def sample_of(reflectance, optics=None):
    piece = dye_piece(reflectance, np.random.default_rng(1))
    return Renderer(optics).sample([centred(piece)])


@pytest.fixture
def flashed(cli, station, tmp_path):
    """The id of a bundle that was taught through other optics than the station's."""
    optics = Optics(sensitivities=np.roll(Optics().sensitivities, 1, axis=0))
    save_shots(tmp_path / "shots", Renderer(optics))
    sample = write_sample(tmp_path / "sample", sample_of(standard_reflectance(), optics))
    for command in (
        ["calibrate", tmp_path / "shots", "-o", tmp_path / "old"],
        ["train", "fabric", sample, "--calibration", tmp_path / "old", "-o", tmp_path / "blue"],
        ["export", tmp_path / "blue", "-o", tmp_path / "blue.bundle"],
        ["flash", tmp_path / "blue.bundle", "--station", station],
    ):
        [last] = cli(*command, "--json").lines
    return last["active"]


def test_a_standard_is_refused_until_it_is_measured_again(
    cli, station, flashed, calibration_folder
):
    shutil.copytree(calibration_folder, station / "calibration")
    folder = StationFolder(station)
    with pytest.raises(InputError, match="remeasure"):
        load_for_station(folder, flashed, "cpu")
    assert cli("doctor", "--station", station).code == 1

    other = off_shade(standard_reflectance(), 8, np.random.default_rng(0))
    wrong = write_sample(station.parent / "wrong", sample_of(other))
    assert "--anyway" in cli("remeasure", wrong, "--station", station).refusal
    assert 'one of "blue"' in cli("remeasure", "--station", station, "--product", "x").refusal
    assert not folder.standards.exists()

    [done] = cli("remeasure", "--station", station, "--json").lines
    assert done["product"] == "blue" and done["shift_de00"] < 3
    inspector = load_for_station(folder, flashed, "cpu").inspector
    assert inspector.inspect(sample_of(standard_reflectance())).outcome == "pass"
    assert inspector.inspect(sample_of(other)).outcome == "reject"
    assert cli("doctor", "--station", station).code == 0


def test_remeasure_names_what_is_missing(cli, calibrated):
    assert "only a fabric product" in cli("remeasure", "--station", calibrated).refusal
    shutil.rmtree(calibrated / "calibration")
    assert "no calibration" in cli("remeasure", "--station", calibrated).refusal


@pytest.mark.parametrize(("tolerance", "resolves"), [(1.5, True), (0.05, False)])
def test_repeatability_warns_of_a_tolerance_that_is_too_tight(cli, calibrated, tolerance, resolves):
    options = ["--passes", 5, "--tolerance", tolerance, "--json"]
    result = cli("repeatability", "--station", calibrated, *options)
    assert result.lines[0]["resolves"] is resolves
    assert ("tighter than the station can resolve" in result.err) is not resolves


def test_the_spread_is_the_deviation_of_the_worst_zone():
    steady, unsteady = np.zeros(4), np.array([-0.1, 0.1, 0.2, -0.2])
    verdicts = [
        Verdict("pass", "", zones=tuple(Zone("", (50 + step, 0, 0), 0) for step in steps))
        for steps in zip(steady, unsteady, steady, strict=True)
    ]
    found = repeatability_of(verdicts, "de76")
    assert (found.spread, found.worst) == pytest.approx((unsteady.std(ddof=1), 0.2))
    with pytest.raises(InputError, match="pass 5 was not measured: no frame"):
        repeatability_of([*verdicts, Verdict("uninspected", "no frame")], "de76")
