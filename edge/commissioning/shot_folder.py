"""Calibration shots on disk: SHOTS/<lamp>/<kind>-<number>.png, and what a picture cannot say."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from edge import store
from edge.calibration.scene import Scene
from edge.files.images import encode_image
from edge.imaging.frames import Exposure, PixelFormat

ShotsByKind = Mapping[str, Mapping[str, Sequence[Exposure]]]
"""Frames by kind (chart, white, dark, belt, swatch), then by lamp."""


class ShotNotes(store.Manifest):
    kind: Literal["shots"] = "shots"
    pixel_format: PixelFormat
    scene: Scene = Scene()
    camera_settings: dict[str, str | float] = Field(default_factory=dict)
    position_mm: dict[str, float] = Field(default_factory=dict)  # By "<lamp>/<file name>"


def write_shots(folder: Path, shots: ShotsByKind, notes: ShotNotes) -> None:
    """Replaces earlier shots in `folder` whole, and refuses a folder that holds anything else."""
    frames = {
        f"{lamp}/{kind}-{number:02}.png": frame
        for kind, by_lamp in shots.items()
        for lamp, repeats in by_lamp.items()
        for number, frame in enumerate(repeats, 1)
    }
    position_mm = {name: frame.position_mm for name, frame in frames.items() if frame.position_mm}
    files = {name: encode_image(frame.pixels) for name, frame in frames.items()}
    store.save(folder, notes.model_copy(update={"position_mm": position_mm}), {}, files)


def read_notes(folder: Path) -> ShotNotes | None:
    """None for shots that were gathered by hand."""
    return store.read_manifest(folder, ShotNotes) if (folder / store.MANIFEST).is_file() else None
