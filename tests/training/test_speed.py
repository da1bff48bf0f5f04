import numpy as np
import pytest

from tests.edge.emulated_gpu import EmulatedGpu
from training.speed import paper_recipe
from training.speed import timing as speed


def test_benchmark_reports_each_format_beside_its_baseline(cli):
    rows = cli("benchmark", "--size", "vga", "--rounds", 1, "--json").lines
    on_cpu = [row for row in rows if row["device"] == "cpu"]
    assert [row["format"] for row in on_cpu] == list(speed.FORMATS)
    for row in on_cpu:
        assert (row["width"], row["height"]) == (640, 480)
        assert all(row[f"{name}_ms"] > 0 for name in ("verdict", "grid", "floor", "paper"))


def test_the_gpu_rows_run_on_the_emulated_gpu(monkeypatch):
    gpu = EmulatedGpu()
    monkeypatch.setattr("edge.imaging.imager.find_gpu", lambda: gpu)
    monkeypatch.setattr(speed, "_torch_has_cuda", lambda: False)
    ms = speed.time_on_gpu(speed.make_case(320, 240, speed.FORMATS["bayer16"]), gpu, 1)
    assert set(ms) == {"verdict_ms", "cold_ms", "grid_ms", "floor_ms"}


def test_the_baseline_computes_the_papers_features():
    recipe = paper_recipe.in_opencv(speed.FORMATS["srgb16"])
    for grey, lightness in ((0.466, 50), (1.0, 100)):
        features = recipe(np.full((20, 30, 3), round(65535 * grey), np.uint16))
        assert features == pytest.approx([lightness, 0, 0, 0, 0, grey], abs=0.2)


@pytest.mark.torch
@pytest.mark.parametrize("name", speed.FORMATS)
def test_the_torch_baseline_agrees_with_opencvs(name):
    pixel_format = speed.FORMATS[name]
    pixels = speed.make_case(320, 240, pixel_format).pixels[60:180, 100:220].copy()
    expected = paper_recipe.in_opencv(pixel_format)(pixels)
    assert paper_recipe.in_torch(pixel_format, "cpu")(pixels) == pytest.approx(expected, abs=0.5)
