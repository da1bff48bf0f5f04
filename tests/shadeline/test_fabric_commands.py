import json

import numpy as np
import pytest

from edge.files.images import write_image, write_sample
from edge.simulator.fabric import dye_piece
from edge.simulator.items import centred
from edge.simulator.library import shades
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import save_shots


@pytest.fixture
def photos(tmp_path):
    rng = np.random.default_rng(0)
    for name, colour in {
        "standard": (60, 90, 140),
        "good": (60, 90, 140),
        "bad": (70, 90, 140),
    }.items():
        write_image(tmp_path / f"{name}.png", rng.normal(colour, 2, (120, 160, 3)).astype(np.uint8))
    return tmp_path


def test_calibrate_teach_with_readings_export_and_inspect(cli, tmp_path):
    renderer, rng, shade = Renderer(Optics()), np.random.default_rng(0), shades()[2]
    save_shots(tmp_path / "shots", renderer)
    [line] = cli("calibrate", tmp_path / "shots", "-o", tmp_path / "cal", "--json").lines
    assert line["held_out_de00"] < 2 and line["fused"]
    assert (tmp_path / "cal/patches.png").stat().st_size > 10_000

    rows = ["sample,L,a,b"]
    for name, de00 in [
        ("standard", 0),
        ("good", 0.2),
        ("bad", 2.5),
        *enumerate(rng.uniform(0, 4, 20)),
    ]:
        piece = dye_piece(shade, rng, de00=de00)
        write_sample(tmp_path / str(name), renderer.sample([centred(piece)], 0, 9))
        if name not in ("good", "bad"):
            rows.append("{},{},{},{}".format(name, *piece.lab()))
    (tmp_path / "graded.csv").write_text("\n".join(rows))
    teach = ("train", "fabric", tmp_path / "standard", "--calibration", tmp_path / "cal", "--json")
    [taught] = cli(*teach, "--graded", tmp_path / "graded.csv", "-o", tmp_path / "model").lines
    assert taught["decided_by"] == "de00" or taught["rvfl_error"] < taught["formula_error"] < 0.5

    assert cli("export", tmp_path / "model", "-o", tmp_path / "bundle").code == 0
    samples = (tmp_path / "good", tmp_path / "bad", tmp_path / "good/D65.png", "--json")
    lines = cli("inspect", tmp_path / "bundle", *samples).lines
    assert [line["outcome"] for line in lines] == ["pass", "reject", "uninspected"]
    assert [line["grade"] for line in lines] == [1, 3, None]
    assert lines == cli("inspect", tmp_path / "model", *samples).lines

    [paper] = cli(
        *teach, "--graded", tmp_path / "graded.csv", "--method", "paper", "-o", tmp_path / "model"
    ).lines
    assert paper["decided_by"] == "paper"


def test_a_bad_file_among_good_ones_keeps_its_line_and_fails_the_command(cli, photos):
    assert cli("train", "fabric", photos / "standard.png", "-o", photos / "model").code == 0
    (photos / "cut.png").write_bytes((photos / "good.png").read_bytes()[:900])
    write_image(photos / "grey.png", np.full((50, 50), 99, np.uint8))
    names = [str(photos / f"{name}.png") for name in ("good", "cut", "grey", "bad")]
    result = cli("inspect", photos / "model", *names, "--json")
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert [line["sample"] for line in lines] == names
    assert [line["outcome"] for line in lines] == ["pass", "uninspected", "uninspected", "reject"]
    assert "cut.png" in result.refusal
    assert "grey.png: the image is grey" in lines[2]["reason"]


def test_mistakes_get_one_line_and_lose_nothing(cli, photos):
    teach = ("train", "fabric", photos / "standard.png", "-o")
    model = photos / "model"
    (photos / "graded.csv").write_text("sample,grade\ngood.png,7\n")
    (photos / "lost.csv").write_text("sample,grade\nlost.png,2\n")
    cases = {
        "is not a fabric folder": (*teach, photos),
        "tolerance": (*teach, model, "--tolerance", "0"),
        "give --graded": (*teach, model, "--method", "paper"),
        "line 2: grade 7": (*teach, model, "--graded", photos / "graded.csv"),
        "lost.png is not there": (*teach, model, "--graded", photos / "lost.csv"),
        "manifest.json": (*teach, model, "--calibration", photos),
        "eight numbers": ("calibrate", photos / "good.png", "-o", model, "--corners", "1,2"),
        "no image named chart": ("calibrate", photos, "-o", model),
        "No such option": ("inspect", "--jsn"),
    }
    for cause, arguments in cases.items():
        result = cli(*arguments)
        assert cause in result.refusal
        assert len(result.err.splitlines()) == 1
    assert (photos / "standard.png").exists() and not model.exists()


def test_real_charts_calibrate_or_say_why_not(cli, data, tmp_path):
    def calibrate(name, *options):
        return cli(
            "calibrate", data / "chart-photos" / name, "-o", tmp_path / "cal", "--json", *options
        )

    assert calibrate("tilted_aruco/color_checker_2.jpg").lines[0]["held_out_de00"] < 5
    industrial = "mindvision/d65_colorchecker.jpg"
    assert "--encoding linear" in calibrate(industrial).refusal
    assert calibrate(industrial, "--encoding", "linear").lines[0]["held_out_de00"] < 3.5
    assert "(white) is clipped" in calibrate("bayer_raw16/sun.png", "--bayer", "BGGR").refusal


def test_evaluate_compares_two_models_on_what_neither_saw(cli, photos):
    rng = np.random.default_rng(1)
    for label, red in {"pass": 60, "reject": 68}.items():
        for index in range(7):
            picture = rng.normal((red, 90, 140), 2, (120, 160, 3)).astype(np.uint8)
            write_image(photos / "held" / label / f"{index}.png", picture)
    (photos / "held/pass/taught.png").write_bytes((photos / "standard.png").read_bytes())
    for name, tolerance in {"new": 1, "old": 5}.items():
        cli(
            "train",
            "fabric",
            photos / "standard.png",
            "-o",
            photos / name,
            "--tolerance",
            tolerance,
        )
    result = cli("evaluate", photos / "new", photos / "held", "--against", photos / "old", "--json")
    *classes, total = result.lines
    assert [(each["class"], each["right"]) for each in classes] == [
        ("pass", 7), ("pass", 7), ("reject", 7), ("reject", 0),
    ]  # fmt: skip
    assert total == {"samples": 14, "accuracy": 1, "accuracy_against": 0.5, "p_value": 2 / 2**7}
    assert "Left out 1" in result.err


def test_a_folder_of_images_is_not_taken_for_a_folder_of_lamps(cli, photos):
    cli("train", "fabric", photos / "standard.png", "-o", photos / "model")
    (photos / "good.png").rename(photos / "a.png")
    lines = cli("inspect", photos / "model", photos, "--json").lines
    assert [line["outcome"] for line in lines] == ["pass", "reject", "pass"]
    (photos / "lots/7").mkdir(parents=True)
    (photos / "bad.png").rename(photos / "lots/7/D65.png")
    [line] = cli("inspect", photos / "model", photos / "lots", "--json").lines
    assert (line["sample"], line["outcome"]) == (str(photos / "lots/7"), "reject")


def test_a_shot_whose_name_says_nothing_is_named(cli, tmp_path, caplog):
    save_shots(tmp_path / "shots", Renderer(Optics(width_px=640, height_px=512), 0))
    write_image(tmp_path / "shots/D65/flat.png", np.zeros((8, 8), np.uint8))
    result = cli("calibrate", tmp_path / "shots", "-o", tmp_path / "cal")
    assert result.code == 0 and "flat.png" in caplog.text
