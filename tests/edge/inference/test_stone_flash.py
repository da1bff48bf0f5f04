import numpy as np
import pytest

from edge import inspector
from edge.checks.check import Placement
from edge.inference.runner import BACKBONE_FP16
from edge.simulator.stone import make_tile
from tests.edge.checks.sorting.toy import write_tiles
from tests.edge.inference.test_runners import emulate_tensorrt
from tests.edge.products.making import make_station, repack

pytestmark = pytest.mark.torch
SMALL = ("--size", "96", "--one-view", "--backbone", "resnet18.a1_in1k")


def test_a_flash_compiles_a_backbone_once_and_refuses_a_wrong_engine(
    cli, builds, tmp_path, monkeypatch
):
    import onnx

    def change_the_weights(files):
        model = onnx.load_from_string(files[BACKBONE_FP16])
        largest = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
        largest.raw_data = bytes(len(largest.raw_data))
        files[BACKBONE_FP16] = model.SerializeToString()

    emulate_tensorrt(monkeypatch)
    station, model, bundle = make_station(tmp_path / "line"), tmp_path / "model", tmp_path / "b"
    for kinds in (["grey granite", "travertine"], ["white marble"]):
        tiles = write_tiles(tmp_path / "tiles", kinds)
        assert cli("train", "stone", tiles, "-o", model, *SMALL).code == 0
        assert cli("export", model, "-o", bundle).code == 0
        assert cli("flash", bundle, "--station", station.root).code == 0
        assert len(builds()) == 1

    tile = make_tile("white marble", np.random.default_rng(0), (144, 96))
    on_cpu = Placement(runner="cpu")
    assert inspector.load(bundle, on_cpu).inspect(tile) == inspector.load(model, on_cpu).inspect(
        tile
    )

    bundle.write_bytes(repack(bundle, change_the_weights))
    refusal = cli("flash", bundle, "--station", station.root).refusal
    assert "failed its self-test" in refusal
    assert "TensorRT" in refusal
