"""Pretrained networks by name. Weights that cannot be had are an error, never random."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from edge.core.errors import InputError

_TORCHVISION = {"alexnet": "alexnet", "vgg19": "vgg19", "squeezenet": "squeezenet1_1"}
_TIMM = {"resnet50": "resnet50.tv_in1k", "dinov2-small": "vit_small_patch14_dinov2.lvd142m"}


@dataclass(frozen=True)
class Network:
    module: torch.nn.Module
    mean: tuple[float, ...] = IMAGENET_DEFAULT_MEAN
    deviation: tuple[float, ...] = IMAGENET_DEFAULT_STD


def load_network(name: str, size_px: tuple[int, int], weights: Path | None = None) -> Network:
    """For inputs of this height and width, with weights from the hub or from a file."""
    if name not in _TORCHVISION and not timm.is_model(_TIMM.get(name, name)):
        known = ", ".join([*_TORCHVISION, *_TIMM])
        raise InputError(f"there is no backbone {name}; give {known} or the name of a timm CNN")
    try:
        if name in _TORCHVISION:
            return _from_torchvision(_TORCHVISION[name], weights)
        return _from_timm(_TIMM.get(name, name), size_px, weights)
    except Exception as error:  # The hub clients and the file readers share no narrower class.
        cause = str(error).strip().partition("\n")[0][:160]
        if weights:
            raise InputError(
                f"{weights} does not hold weights for {name} ({cause}); give its own file"
            ) from error
        raise InputError(
            f"the weights of {name} cannot be downloaded ({cause}); connect to the internet, or "
            "fetch them elsewhere and give the file with --weights"
        ) from error


def _from_torchvision(name: str, weights: Path | None) -> Network:
    with redirect_stdout(sys.stderr):  # It announces a download there, among the JSON.
        module = torchvision.models.get_model(name, weights=None if weights else "DEFAULT")
    if weights:
        module.load_state_dict(timm.models.load_state_dict(str(weights)))
    return Network(module.eval())


def _from_timm(name: str, size_px: tuple[int, int], weights: Path | None) -> Network:
    options: dict[str, Any] = {}
    if weights:
        options["pretrained_cfg_overlay"] = {"file": str(weights)}
    if name.startswith("vit_"):
        # Its position table is resampled once, here. Patches of 14 px leave a thin margin out.
        options["img_size"] = size_px
    module = timm.create_model(name, pretrained=True, exportable=True, **options)
    return Network(module.eval(), module.pretrained_cfg["mean"], module.pretrained_cfg["std"])
