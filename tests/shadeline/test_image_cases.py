"""Pictures shaped like those from real cameras and phones, through the commands."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from edge.calibration.model import Calibration
from edge.checks.check import Placement
from edge.colour.spaces import SRGB_TO_XYZ, SRGB_WHITE, srgb_decode, xyz_to_lab
from edge.core.errors import InputError
from edge.files.images import read_image, write_image
from edge.imaging.frames import Exposure, PixelFormat
from edge.inspector import load
from edge.simulator.loads import replay_loads
from tests.edge.checks.sorting.toy import toy_inspector, write_tiles
from tests.edge.files.test_formats import P3_TO_SRGB
from training.fabric.train import train_fabric

CASES = Path(__file__).parents[1] / "cases"
STANDARD, SAMPLE = CASES / "twelve-bit/standard.tif", CASES / "twelve-bit/sample.tif"


@pytest.fixture(scope="module")
def navy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("navy") / "model"
    train_fabric(read_image(CASES / "common/navy.png"), surface=False).save(folder)
    return folder


@pytest.fixture
def teach(cli, tmp_path):
    return lambda *words: cli(
        "train", "fabric", *words, "-o", tmp_path / "model", "--no-surface", "--json"
    )


def at_depth(path, bits):
    return np.rint(read_image(path).pixels * ((2**bits - 1) / 4095)).astype(np.uint16)


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_counts_in_the_low_bits_are_asked_about_once(cli, teach, tmp_path, bits):
    standard, sample, model = tmp_path / "a.png", tmp_path / "b.png", tmp_path / "model"
    write_image(standard, at_depth(STANDARD, bits))
    write_image(sample, at_depth(SAMPLE, bits))
    assert "--bits" in teach(standard).refusal
    (taught,) = teach(standard, "--bits", bits, "--seed", 7).lines
    assert taught["lab"] == pytest.approx([37.92, 37.85, 19.39], abs=0.02)
    assert json.loads((model / "manifest.json").read_text())["seed"] == 7
    (line,) = cli("inspect", model, sample, "--json").lines
    assert (line["outcome"], line["score"]) == ("reject", pytest.approx(4.40, abs=0.03))

    inspector = load(model)
    assert inspector.inspect(at_depth(STANDARD, 8).astype(np.uint8)).outcome == "pass"
    pixels = at_depth(STANDARD, bits)
    pixels[:40] = 2**bits - 1
    assert inspector.inspect(pixels).code == "glare"
    with pytest.raises(InputError, match=f"past the {bits} bits"):
        inspector.inspect(at_depth(STANDARD, 16))


def test_a_model_of_eight_bit_pictures_knows_no_depth(cli, navy):
    assert "--bits" in cli("inspect", navy, STANDARD).refusal
    (line,) = cli("inspect", navy, STANDARD, "--bits", 12, "--json").lines
    assert line["lab"] == pytest.approx([37.92, 37.85, 19.39], abs=0.02)
    pixels = read_image(STANDARD).pixels
    assert load(navy).inspect(Exposure(pixels, bits=12)).lab == pytest.approx(line["lab"])
    assert load(navy, Placement(bits=12)).inspect(pixels).lab == pytest.approx(line["lab"])


def test_a_dark_picture_is_read_as_the_models_own_were():
    bright = at_depth(STANDARD, 16)
    inspector = train_fabric(bright, surface=False).inspector()
    assert inspector.inspect(bright // 4).lab == pytest.approx(
        inspector.inspect(bright // 4 / 65535).lab
    )


def test_a_surface_keeps_its_depth_and_seed(cli, tmp_path):
    command = "train", "surface", STANDARD, "-o", tmp_path / "model"
    assert "--bits" in cli(*command).refusal
    assert cli(*command, "--bits", 12, "--seed", 3).code == 0
    inspector = load(tmp_path / "model")
    inspector.self_test()
    assert (inspector.model.manifest.bits, inspector.model.manifest.seed) == (12, 3)
    assert inspector.inspect(read_image(STANDARD)).outcome == "pass"


def test_stone_asks_too(tmp_path):
    with pytest.raises(InputError, match="--bits"):
        toy_inspector(
            write_tiles(tmp_path, count=2, photograph=lambda tile: tile.astype("u2") * 16)
        )
    model = toy_inspector(write_tiles(tmp_path, photograph=lambda t: t.astype("u2") * 257)).model
    assert (model.manifest.bits, model.manifest.seed) == (16, 0)


def test_replay_sends_frames_at_the_cameras_depth(caplog):
    def first(*depths):
        return next(replay_loads(STANDARD.parent, 100, *depths)).item.frames()

    assert first() == {} and "--bits" in caplog.text
    assert np.abs(first(None, 12)["D65"] - at_depth(SAMPLE, 16).astype(int)).max() <= 1
    assert np.array_equal(first(PixelFormat(bits=12))["D65"], read_image(SAMPLE).pixels)


def test_a_raw_chart_shows_its_depth_and_its_clipping(cli, teach, tmp_path):
    options = "--bayer", "RGGB", "-o", tmp_path / "camera", "--json"
    (fit,) = cli("calibrate", CASES / "chart/chart.pgm", *options).lines
    assert fit["held_out_de00"] == pytest.approx(1.45, abs=0.02)
    assert Calibration.open(tmp_path / "camera").pixel_format.bits == 12
    deeper = CASES / "chart/blue-patch.png", "--calibration", tmp_path / "camera"
    assert "past the 12 bits" in teach(*deeper).refusal
    assert "is for 12 bits" in teach(*deeper, "--bits", 16).refusal
    for bits in (11, 14):
        chart = read_image(CASES / "chart/chart.pgm").pixels * (2**bits / 2000)
        write_image(tmp_path / "a.png", chart.clip(0, 2**bits - 1).astype(np.uint16))
        assert "is clipped" in cli("calibrate", tmp_path / "a.png", *options).refusal


def test_display_p3_is_not_clipped_by_reading_it(cli, teach, tmp_path):
    standard = CASES / "display-p3/standard.png"
    linear = P3_TO_SRGB @ srgb_decode(np.array(Image.open(standard)) / 255).mean(axis=(0, 1))
    expected = xyz_to_lab(SRGB_TO_XYZ @ linear, SRGB_WHITE)
    assert teach(standard).lines[0]["lab"] == pytest.approx(expected, abs=0.1)
    assert cli("inspect", tmp_path / "model", standard, "--json").lines[0]["outcome"] == "pass"
    (fit,) = cli("calibrate", CASES / "display-p3/chart.png", "-o", tmp_path / "c", "--json").lines
    assert fit["held_out_de00"] < 2.5


@pytest.mark.parametrize("observer", [2, 10])
def test_srgb_has_its_defined_lab_for_either_observer(teach, observer):
    (taught,) = teach(CASES / "srgb-2-degrees/violet.png", "--observer", observer).lines
    assert taught["lab"] == pytest.approx([25.05, 35.73, -45.84], abs=0.01)


def test_every_picture_of_a_lot_gets_a_line(cli, navy):
    result = cli("inspect", navy, CASES / "skipped/lot", "--json")
    outcomes = [json.loads(line)["outcome"] for line in result.out.splitlines()]
    assert outcomes == ["pass", "reject", "reject", "uninspected"]
    assert "(HEIC)" in result.refusal


def test_a_raw_files_preview_is_not_graded(cli, navy):
    assert "camera's raw file" in cli("inspect", navy, CASES / "dng/preview-first.dng").refusal


def test_a_name_that_the_terminal_cannot_print(cli, navy, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "latin-1"))
        assert cli("inspect", navy, CASES / "names").code == 0
        assert printed.getvalue().startswith(b"pass") and rb"Vi\u015fne" in printed.getvalue()


@pytest.mark.parametrize(("top", "noise"), [(2047, 0), (3840, 0.01)])
def test_a_sensor_that_saturates_early_passes_no_clipped_part(tmp_path, cli, top, noise):
    chart, calibration = CASES / "chart/chart.pgm", tmp_path / "cal"
    assert cli("calibrate", chart, "--bayer", "RGGB", "--bits", 12, "-o", calibration).code == 0
    blue, rng = read_image(CASES / "chart/blue-patch.png").pixels, np.random.default_rng(0)

    def shot(gain):
        light = blue * (0.96 * top / blue.max()) * rng.normal(1, noise, blue.shape)
        light[1::2, 1::2] *= gain
        return np.minimum(light, top).round().astype(np.uint16)

    inspector = train_fabric(shot(1), Calibration.open(calibration), surface=False).inspector()
    assert inspector.inspect(shot(1)).outcome == "pass"
    assert inspector.inspect(shot(1.4)).code == "glare"


def test_a_flaw_on_a_shade_outside_srgb_is_found(cli, tmp_path):
    rng, profile = np.random.default_rng(0), Image.open(CASES / "display-p3/standard.png").info
    for name, spot in (("standard", 0), ("good", 0), ("spotted", 35)):
        pixels = rng.normal((20, 170, 70), 1, (240, 320, 3))
        pixels[100:116, 100:116, 0] += spot
        picture = Image.fromarray(pixels.astype(np.uint8))
        picture.save(tmp_path / f"{name}.png", icc_profile=profile["icc_profile"])
    assert cli("train", "fabric", tmp_path / "standard.png", "-o", tmp_path / "model").code == 0
    samples = tmp_path / "good.png", tmp_path / "spotted.png"
    good, spotted = cli("inspect", tmp_path / "model", *samples, "--json").lines
    assert good["outcome"] == "pass" and spotted["surface"] > 3


def test_an_image_beside_a_lamps_is_not_passed_over(cli, navy, tmp_path):
    for name in ("D65.png", "D65 (2).png"):
        write_image(tmp_path / name, read_image(CASES / "common/navy.png").pixels)
    assert "D65 (2).png" in cli("inspect", navy, tmp_path).refusal


@pytest.mark.parametrize(("gamma", "expected"), [(100_000, 188), (45_455, 128)])
def test_a_pngs_own_gamma_counts_unless_it_means_srgb(tmp_path, gamma, expected):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", gamma.to_bytes(4, "big"))
    Image.new("RGB", (8, 8), (128,) * 3).save(tmp_path / "a.png", pnginfo=chunks)
    pixels = read_image(tmp_path / "a.png").pixels
    assert 255 * pixels.mean() / np.iinfo(pixels.dtype).max == pytest.approx(expected, abs=0.5)


def test_several_standards_are_reported_and_scored_as_one(cli, teach, tmp_path):
    for name, grey in {"a/1": 100, "a/2": 102, "test/good/1": 101, "test/bad/1": 110}.items():
        write_image(tmp_path / f"{name}.png", np.full((96, 96, 3), grey, np.uint8))
    (taught,) = teach(tmp_path / "a").lines
    assert taught["lab"][0] == pytest.approx(42.78, abs=0.02)
    assert cli("evaluate", tmp_path / "model", tmp_path, "--json").lines[-1]["accuracy"] == 1
