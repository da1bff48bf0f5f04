"""Open a model folder or a bundle for inspection."""

import os
from pathlib import Path

from edge.bundle.opening import model_folder
from edge.checks.check import Inspector, Placement
from edge.core import store
from edge.core.errors import InputError


def load(model: str | os.PathLike[str], placement: Placement | None = None) -> Inspector:
    """Raises InputError if the model is damaged or does not fit the placement's calibration."""
    with model_folder(Path(model)) as folder:
        kind = store.read_kind(folder)
        # Imported here so that a colour station never loads a network runtime.
        if kind == "fabric":
            from edge.checks.shade.inspector import FabricInspector

            return FabricInspector.open(folder, placement or Placement())
        if kind == "stone":
            from edge.checks.sorting.inspector import StoneInspector

            return StoneInspector.open(folder, placement or Placement())
    raise InputError(f"{model} is a {kind} folder, which inspects no images; give a trained job")
