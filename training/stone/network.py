"""A backbone as a texture describer: uint8 tile in, pooled activations out.

An activation unit fires on one small pattern, so its mean over the tile says how much of that
pattern the stone holds. Units in the middle of a network see veins and grain; later ones, objects.
"""

from contextlib import ExitStack, suppress
from functools import partial
from threading import Lock

import numpy as np
import torch
from torch import Tensor, nn

from edge.checks.sorting.model import LOGITS, MIDDLE, Backbone, Statistic
from edge.core.arrays import Array
from edge.core.errors import InputError
from training.stone.pretrained import Network

_MIDDLE_DEPTH = (1 / 6, 1 / 2)
_ACTIVATIONS = ("ReLU", "GELU", "SiLU", "Swish", "Hardswish", "HardSwish", "Mish")
# Keeps the root's slope finite, so that FP16 rounding in a silent unit stays small.
_FLOOR = 1e-4


class _Done(Exception):
    """The last tap has fired: the rest of the network need not run."""


class Prepare(nn.Module):
    """The first stage: from (1, height, width, 3) uint8 to a normalised batch."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(network.mean).view(3, 1, 1))
        self.register_buffer("deviation", 255 * torch.tensor(network.deviation).view(3, 1, 1))

    def forward(self, tile: Tensor) -> Tensor:
        return (tile.float().permute(0, 3, 1, 2) - self.mean) / self.deviation


class Pool(nn.Module):
    """The last stage: from one tap's activations to (1, features), in FP32."""

    def __init__(self, statistics: tuple[Statistic, ...]) -> None:
        super().__init__()
        self.statistics = statistics

    def forward(self, maps: Tensor, channels_last: bool) -> Tensor:
        firing = (maps.flatten(1, -2) if channels_last else maps.flatten(2)).relu()
        places = 1 if channels_last else 2
        mean = firing.mean(places, keepdim=True)
        pooled = {
            "mean": lambda: mean.squeeze(places),
            "deviation": lambda: (firing - mean).square().mean(places).sqrt(),
            "maximum": lambda: firing.amax(places),
        }
        values = torch.cat([pooled[name]() for name in self.statistics], 1)
        # The root evens out units that fire in bursts.
        return (values + _FLOOR).sqrt().mean(0, keepdim=True)


class Describer(nn.Module):
    def __init__(self, network: Network, backbone: Backbone, size_px: tuple[int, int]) -> None:
        super().__init__()
        self.size_px = size_px
        self.prepare = Prepare(network)
        self.network = network.module
        self.pooling = Pool(backbone.statistics)
        self.calls = [] if backbone.taps == (LOGITS,) else self._choose_calls(backbone)
        self.eval().requires_grad_(False)
        # Rounded once here, the weights are the same in the FP32 graph and the FP16 one.
        for weights in self.network.parameters():
            weights.copy_(weights.half())

    def forward(self, tile: Tensor) -> Tensor:
        views = self.prepare(tile)
        if not self.calls:
            logits: Tensor = self.network(views)
            return logits.mean(0, keepdim=True)
        features: list[Tensor] = []
        calls = list(self.calls)

        def tap(module: nn.Module, inputs: object, maps: Tensor) -> None:
            _, channels_last, wanted = calls.pop(0)
            if wanted:
                features.append(self.pooling(maps, channels_last))
            if not calls:
                raise _Done

        with ExitStack() as hooks, suppress(_Done):
            for name in {name for name, _, _ in calls}:
                hooks.enter_context(self.network.get_submodule(name).register_forward_hook(tap))
            self.network(views)
        return torch.cat(features, 1)

    def _choose_calls(self, backbone: Backbone) -> list[tuple[str, bool, bool]]:
        """Name, layout and whether to tap, for each call of a watched module up to the last tap."""
        modules = dict(self.network.named_modules())
        middle = backbone.taps == (MIDDLE,)
        names = [n for n, module in modules.items() if _is_activation(module)] if middle else []
        calls = self._trace(names if middle else [n for n in backbone.taps if n in modules])
        chosen = [index for index, (_, _, spatial) in enumerate(calls) if spatial]
        if middle:
            first, end = (round(share * len(chosen)) for share in _MIDDLE_DEPTH)
            chosen = chosen[first:end]
        missing = set(backbone.taps) - {MIDDLE, *(calls[index][0] for index in chosen)}
        if missing or not chosen:
            examples = ", ".join(name for name, _ in self.network.named_children())
            raise InputError(
                f"{backbone.name} has no feature maps at {', '.join(missing or backbone.taps)}; "
                f"give {LOGITS}, or names of its modules (its outermost are {examples})"
            )
        return [(*call[:2], index in chosen) for index, call in enumerate(calls[: chosen[-1] + 1])]

    def _trace(self, names: list[str]) -> list[tuple[str, bool, bool]]:
        """Name, layout and whether the output has places, for each call of these modules."""
        calls: list[tuple[str, bool, bool]] = []

        def note(name: str, module: nn.Module, inputs: object, maps: Tensor) -> None:
            channels_last = maps.ndim == 3 or _after_linear(self.network, name)
            spatial = maps.ndim > 2 and maps[0].numel() > maps.shape[-1 if channels_last else 1]
            calls.append((name, channels_last, spatial))

        with ExitStack() as hooks, torch.no_grad():
            for name in set(names):
                module = self.network.get_submodule(name)
                hooks.enter_context(module.register_forward_hook(partial(note, name)))
            self.network(torch.zeros(1, 3, *self.size_px))
        return calls


def _is_activation(module: nn.Module) -> bool:
    return any(word in type(module).__name__ for word in _ACTIVATIONS)


def _after_linear(network: nn.Module, name: str) -> bool:
    """Inside a perceptron, as in ConvNeXt, the channels come last."""
    parent = network.get_submodule(name.rpartition(".")[0])
    return isinstance(getattr(parent, "fc1", None), nn.Linear)


class TorchRunner:
    """The describer behind the runners' interface: the reference, and a workstation's GPU."""

    def __init__(self, describer: Describer, device: str = "cpu") -> None:
        self.name = f"torch on {device}"
        self._describer, self._device = describer.to(device), device
        self._lock = Lock()  # The taps are hooks on shared modules.

    def run(self, tile: Array) -> Array:
        with self._lock, torch.inference_mode():
            return np.asarray(self._describer(torch.tensor(tile, device=self._device)).cpu())

    def close(self) -> None:
        self._describer.cpu()
