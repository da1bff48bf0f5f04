"""A backbone's ONNX graphs and the features of every tile it has seen, kept in the user's cache."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
import platformdirs

from edge.checks.sorting.model import Backbone, second_view
from edge.core.arrays import Array
from edge.core.durable import replace_file
from edge.core.errors import InputError
from edge.inference.choice import open_runner
from edge.inference.onnx_cpu import OnnxCpuRunner
from edge.inference.runner import BACKBONE_FP16, BACKBONE_FP32, Runner

if TYPE_CHECKING:
    from training.stone.network import Describer

Exporter = Callable[["Describer"], dict[str, bytes]]
"""Makes both graphs, by file name. Exporting lies a layer above training, so callers pass it in."""

_VERSION = 4  # Of what a Describer computes
_CHECKSUM = "graphs.sha256"
_WORTH_A_GPU = 64  # Tiles. Starting one takes seconds.


class FeatureStore:
    """A cache of features. It imports torch only for graphs that it lacks, or for a GPU."""

    def __init__(
        self,
        backbone: Backbone,
        size_px: tuple[int, int],
        exporter: Exporter,
        weights: Path | None = None,
        cache: Path | None = None,
    ) -> None:
        self._backbone, self._size_px, self._weights = backbone, size_px, weights
        self._cache = cache or platformdirs.user_cache_path("shadeline")
        recipe = f"{_VERSION} {backbone.model_dump_json(exclude={'two_views'})} {size_px}".encode()
        self._folder = self._cache / "backbones" / _digest(recipe, _read_weights(weights))
        self.graphs = self._kept_graphs() or self._keep(exporter(self._describer()))
        # Named after the graph, so that new weights on the hub never meet old features.
        self._features = self._folder / (self._folder / _CHECKSUM).read_text()
        self._features.mkdir(exist_ok=True)
        self._lock, self._misses = Lock(), 0
        self.cpu = OnnxCpuRunner(self._folder / BACKBONE_FP32, threads=1)
        self._gpu: Runner | None = None

    def describe(self, tile: Array, digest: str) -> Array:
        """(views, features). Safe to call from many threads."""
        views = [self._view(tile, digest)]
        if self._backbone.two_views:
            views.append(self._view(second_view(tile), f"{digest}-2"))
        return np.array(views)

    def _view(self, tile: Array, digest: str) -> Array:
        path = self._features / f"{digest}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(path))
        features = self._run(tile[None])[0]
        if not np.isfinite(features).all():
            raise InputError(f"{self._backbone.name} gives NaN; choose other weights or a backbone")
        np.save(path, features)
        return np.asarray(features)

    def _run(self, batch: Array) -> Array:
        with self._lock:
            self._misses += 1
            if self._misses == _WORTH_A_GPU:
                self._gpu = self._open_gpu()
            if self._gpu:
                return self._gpu.run(batch)
        return self.cpu.run(batch)

    def _open_gpu(self) -> Runner | None:
        runner = open_runner(self._folder, "auto", self._cache)
        if not isinstance(runner, OnnxCpuRunner):
            return runner
        if find_spec("torch") is None:
            return None
        import torch

        from training.stone.network import TorchRunner

        return TorchRunner(self._describer(), "cuda") if torch.cuda.is_available() else None

    def _describer(self) -> "Describer":
        from training.stone.network import Describer
        from training.stone.pretrained import load_network

        network = load_network(self._backbone.name, self._size_px, self._weights)
        return Describer(network, self._backbone, self._size_px)

    def _kept_graphs(self) -> dict[str, bytes] | None:
        with suppress(OSError):
            graphs = {n: (self._folder / n).read_bytes() for n in (BACKBONE_FP32, BACKBONE_FP16)}
            if (self._folder / _CHECKSUM).read_bytes() == _checksum(graphs):
                return graphs
        return None

    def _keep(self, graphs: dict[str, bytes]) -> dict[str, bytes]:
        self._folder.mkdir(parents=True, exist_ok=True)
        for name, data in {**graphs, _CHECKSUM: _checksum(graphs)}.items():
            replace_file(self._folder / name, data)
        return graphs


def _read_weights(path: Path | None) -> bytes:
    if path and not path.is_file():
        raise InputError(f"{path} is not a file; give the backbone's .safetensors or .pth file")
    return path.read_bytes() if path else b""


def _checksum(graphs: dict[str, bytes]) -> bytes:
    return _digest(graphs[BACKBONE_FP32], graphs[BACKBONE_FP16]).encode()


def _digest(*parts: bytes) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:24]
