"""The three kinds of goods, each taught and with a lot to run, for rehearsals of faults."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from edge.simulator.belt import Load
from edge.simulator.items import Picture, Placed
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibrate_simulator
from edge.simulator.stone import make_tile
from export.packing import export_bundle
from tests.edge.station.plant import Taught, teach_shade

CLOTH_LENGTH_MM = 100.0
TILE_MM = (100, 70)
STONES = {"travertine": "pass", "grey granite": 2, "white marble": "reject"}


@dataclass(frozen=True)
class Goods:
    name: str
    taught: Taught
    lot: Callable  # From a count and a seed
    belt: dict = field(default_factory=dict)


def pieces(folder, **options):
    taught = teach_shade(folder, **options)
    return Goods("pieces", taught, taught.lot)


def cloth(folder, **options):
    taught = teach_shade(folder, cloth=True, **options)

    def lot(parts, seed):
        return taught.lot(parts, seed, cloth_length_mm=CLOTH_LENGTH_MM)

    return Goods("cloth", taught, lot, {"cloth_length_mm": CLOTH_LENGTH_MM})


def tiles(folder):
    """On a backbone of a few filters, which tells these three stones apart in a millisecond."""
    from edge.checks.specification import FirstSpecification, Specification
    from edge.files.images import write_image
    from edge.inference.choice import open_runner
    from edge.inference.runner import BACKBONE_FP16, BACKBONE_FP32
    from training.stone.dataset import read_dataset
    from training.stone.tiles import TileReader
    from training.stone.train import StoneOptions, fit_model, gather, teach_surfaces

    optics = Optics()
    optics = replace(optics, lamps={"D65": optics.lamps["D65"]})
    renderer, rng = Renderer(optics, 1000), np.random.default_rng(1000)
    calibration = calibrate_simulator(renderer).calibration

    def tile(kind, rng):
        return Picture(make_tile(kind, rng, (144, 96)), *TILE_MM)

    for kind, number in itertools.product(STONES, range(30)):
        lying = Placed(tile(kind, rng), rng.uniform(-55, -45), 0, rng.uniform(-15, 15))
        write_image(
            folder / "tiles" / kind / f"{number}.png", renderer.expose([lying], "D65").pixels
        )
    size_px, graphs = (96, 64), dict.fromkeys((BACKBONE_FP32, BACKBONE_FP16), _graph((96, 64)))
    (folder / BACKBONE_FP32).write_bytes(graphs[BACKBONE_FP32])
    runner, reader = open_runner(folder, "cpu"), TileReader(calibration)
    dataset = read_dataset(folder / "tiles")
    readings = [
        reader.read([path], size_px, lambda each, _: runner.run(each[None]))[0]
        for path in dataset.paths
    ]
    described = gather(dataset, readings)
    sample = reader.picture(dataset.paths[0], size_px)
    model, _ = fit_model(described, StoneOptions(), sample, runner, calibration)
    model = replace(model, surface=teach_surfaces(described, reader, StoneOptions()).surface)
    first = FirstSpecification(specification=Specification(close_call=0.1, routes=STONES))
    model.save(folder / "stone", {**graphs, **first.file()})
    export_bundle(folder / "stone", folder / "stone.bundle")

    def lot(parts, seed):
        rng = np.random.default_rng(seed)
        stock = [
            (str(kind), tile(str(kind), rng)) for kind in rng.choice(list(STONES), min(parts, 200))
        ]
        for kind, item in itertools.islice(itertools.cycle(stock), parts):
            gate = STONES[kind] if isinstance(STONES[kind], int) else None
            yield Load(item, STONES[kind] != "reject", gate, gap_mm=rng.uniform(50, 70))

    return Goods("tiles", Taught(optics, calibration, None, folder / "stone.bundle"), lot)


def _graph(size_px):
    """The root of each colour's mean, and of its mean detail at two scales."""
    from onnx import TensorProto, helper

    node = helper.make_node
    nodes = [node("Cast", ["tile"], ["float"], to=TensorProto.FLOAT)]
    nodes.append(node("Transpose", ["float"], ["x"], perm=[0, 3, 1, 2]))
    for side in (3, 9):
        blur = {"kernel_shape": [side] * 2, "pads": [side // 2] * 4}
        nodes.append(node("AveragePool", ["x"], [f"blur{side}"], **blur))
        nodes.append(node("Sub", ["x", f"blur{side}"], [f"detail{side}"]))
        nodes.append(node("Abs", [f"detail{side}"], [f"size{side}"]))
    nodes.append(node("Concat", ["x", "size3", "size9"], ["all"], axis=1))
    nodes.append(node("ReduceMean", ["all"], ["mean"], axes=[2, 3], keepdims=0))
    nodes.append(node("Sqrt", ["mean"], ["features"]))
    tile = helper.make_tensor_value_info("tile", TensorProto.UINT8, [1, *size_px, 3])
    features = helper.make_tensor_value_info("features", TensorProto.FLOAT, [1, 9])
    graph = helper.make_graph(nodes, "toy", [tile], [features])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model.SerializeToString()
