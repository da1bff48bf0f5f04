"""The `shadeline` command."""

import sys

import typer

from edge.errors import InputError
from shadeline.commands import bundles, commission, evidence, fabric, line, recipe, reproduce, stone
from shadeline.commands.groups import app

__all__ = [
    "app", "bundles", "commission", "evidence", "fabric", "line", "main", "recipe", "reproduce",
    "stone",
]  # fmt: skip

EXTRAS = {
    **dict.fromkeys(("torch", "torchvision", "timm", "onnx"), "train"),
    "pycuda": "gpu",
    "gi": "genicam",
}


def main() -> None:
    try:
        app()
    except (InputError, OSError) as error:
        _fail(str(error))
    except ModuleNotFoundError as error:
        extra = EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        _fail(f"this needs the {extra} extra; in the checkout, run: pip install '.[{extra}]'")


def _fail(message: str) -> None:
    typer.echo(f"shadeline: {' '.join(message.split())}", err=True)
    sys.exit(2)
