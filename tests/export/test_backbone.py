"""Random weights serve here, since only the graph is in question. They come from a file."""

import numpy as np
import pytest

from edge.checks.sorting.model import Backbone
from edge.core.errors import InputError
from edge.inference.runner import BACKBONE_FP16, BACKBONE_FP32
from export import backbone as exporting

pytestmark = pytest.mark.torch
SIZE_PX = (96, 64)


def describer(backbone, size_px=SIZE_PX, weights=None):
    from training.stone.network import Describer
    from training.stone.pretrained import load_network

    return Describer(load_network(backbone.name, size_px, weights), backbone, size_px)


def untrained(name, backbone):
    import torch
    import torchvision

    from training.stone.network import Describer
    from training.stone.pretrained import Network

    torch.manual_seed(0)
    with torch.device("meta"):
        module = torchvision.models.get_model(name)
    # The dense layers are never tapped, and VGG's alone would take half a gigabyte.
    module.classifier = torch.nn.Identity()
    for layer in module.to_empty(device="cpu").modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.reset_parameters()
    return Describer(Network(module), backbone, SIZE_PX)


def features_of(network, tile):
    from training.stone.network import TorchRunner

    return TorchRunner(network).run(tile)


@pytest.fixture(scope="module")
def tile():
    return np.random.default_rng(0).integers(0, 256, (1, *SIZE_PX, 3), np.uint8)


@pytest.fixture(scope="module")
def default():
    return describer(Backbone())


def assert_parity(network, tile):
    import onnxruntime

    graphs = exporting.export_graphs(network)
    found = onnxruntime.InferenceSession(graphs[BACKBONE_FP32]).run(None, {"tile": tile})[0]
    assert np.allclose(found, features_of(network, tile), atol=1e-3)
    return graphs


def test_the_default_graphs_are_what_a_jetson_reads(default, tile):
    import onnx

    graphs = assert_parity(default, tile)
    for graph in map(onnx.load_from_string, graphs.values()):
        assert (graph.ir_version, graph.opset_import[0].version) == (8, 17)
        assert [node.op_type for node in graph.graph.node if "tile" in node.input] == ["Cast"]
    assert len(graphs[BACKBONE_FP16]) < 0.55 * len(graphs[BACKBONE_FP32])
    half = onnx.shape_inference.infer_shapes(onnx.load_from_string(graphs[BACKBONE_FP16])).graph
    types = {value.name: value.type.tensor_type.elem_type for value in half.value_info}

    def inputs_of(operation):
        return {types[node.input[0]] for node in half.node if node.op_type == operation}

    assert inputs_of("ReduceMean") == inputs_of("Sqrt") == {onnx.TensorProto.FLOAT}
    assert inputs_of("MatMul") == {onnx.TensorProto.FLOAT16}
    casts = {node.output[0]: node for node in half.node if node.op_type == "Cast"}
    halved = {name for name, node in casts.items() if node.attribute[0].i == 10}
    assert halved and not any(node.input[0] in halved for node in casts.values())


@pytest.mark.parametrize("name", ["alexnet", "vgg19", "squeezenet1_1"])
def test_the_papers_other_backbones_export(name, tile):
    assert_parity(untrained(name, Backbone(name=name)), tile)


@pytest.mark.parametrize(
    ("backbone", "count"),
    [
        (Backbone(name="dinov2-small"), 4 * 1536),
        (
            Backbone(
                name="resnet18", taps=("layer2",), statistics=("mean", "deviation", "maximum")
            ),
            384,
        ),
    ],
)
def test_other_backbones_and_taps(backbone, count, tile):
    network = describer(backbone)
    assert_parity(network, tile)
    assert features_of(network, tile).shape == (1, count)


@pytest.mark.parametrize("name", ["squeezenet", "mobilenetv3_small_050"])
def test_weights_come_from_a_file_and_a_wrong_file_is_refused(name, tmp_path, tile):
    import timm
    import torch
    import torchvision

    build = (
        torchvision.models.squeezenet1_1
        if name == "squeezenet"
        else lambda: timm.create_model(name)
    )
    saved = build().state_dict()
    torch.save(saved, tmp_path / "weights.pth")
    network = describer(Backbone(name=name, taps=("logits",)), weights=tmp_path / "weights.pth")
    assert all(
        torch.equal(saved[key].half(), value.half())
        for key, value in network.network.state_dict().items()
    )
    assert features_of(network, tile).shape == (1, 1000)
    with pytest.raises(InputError, match="does not hold weights for resnet18"):
        describer(Backbone(name="resnet18"), weights=tmp_path / "weights.pth")


def test_weights_that_cannot_be_had_are_an_error(monkeypatch, tmp_path):
    def offline(*arguments, **options):
        raise OSError("no network")

    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr("torch.hub.download_url_to_file", offline)
    with pytest.raises(InputError, match=r"cannot be downloaded .* --weights"):
        describer(Backbone(name="squeezenet"))
    with pytest.raises(InputError, match="no backbone resnet5"):
        describer(Backbone(name="resnet5"))


def test_a_graph_that_differs_from_torch_is_refused(monkeypatch):
    trace, other = exporting._trace, untrained("alexnet", Backbone(statistics=("maximum",)))
    monkeypatch.setattr(exporting, "_trace", lambda network, tile: trace(other, tile))
    with pytest.raises(InputError, match="differs from torch"):
        exporting.export_graphs(untrained("alexnet", Backbone()))


def test_a_misspelt_tap_is_named():
    with pytest.raises(InputError, match="no feature maps at fetaures"):
        untrained("alexnet", Backbone(taps=("features.4", "fetaures")))
