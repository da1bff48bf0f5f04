"""Calibration shots on disk, SHOTS/<lamp>/<kind>-<number>.png."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from edge.calibration.fitting import CalibrationFit, Shots, calibrate, calibrate_mono
from edge.calibration.scene import Scene
from edge.core import store
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.images import encode_image, image_files, read_image, tell_left_out
from edge.imaging.frames import LAMPS, Encoding, Exposure, PixelFormat


def read_shots(path: Path, position_mm: dict[str, float], needed: Sequence[str]) -> Shots:
    """One chart image, or a folder per lamp. `position_mm` is by "<lamp>/<file name>"."""
    if not path.is_dir():
        return Shots({LAMPS[0]: [read_image(path)]})
    shots: dict[str, dict[str, list[Exposure]]] = {kind.name: {} for kind in fields(Shots)}
    for lamp, folder in _lamp_folders(path).items():
        files = image_files(folder)
        strangers = [file for file in files if not file.name.lower().startswith(tuple(shots))]
        tell_left_out(strangers, f"as not named {'*, '.join(shots)}*")
        for kind, by_lamp in shots.items():
            by_lamp[lamp] = [
                replace(read_image(file), position_mm=position_mm.get(f"{lamp}/{file.name}", 0.0))
                for file in files
                if file.name.lower().startswith(kind)
            ]
        if kind := next((kind for kind in needed if not shots[kind][lamp]), ""):
            raise InputError(f"{folder} has no image named {kind}*; add a shot of the {kind}")
    return Shots(**shots)


def _lamp_folders(path: Path) -> dict[str, Path]:
    folders = {}
    for child in sorted(path.iterdir()):
        if not child.is_dir() or child.name.startswith((".", "__")):
            continue
        if child.name.upper() in LAMPS:
            folders[child.name.upper()] = child
        elif any(file.name.lower().startswith("chart") for file in image_files(child)):
            raise InputError(f"{child} is not named after a lamp; name it {', '.join(LAMPS)}")
    return folders or {LAMPS[0]: path}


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


def calibrate_from_files(
    shots: Path,
    scene: Scene,
    stated: Mapping[str, object],
    corners: Array | None,
    reflectances: Array | None,
) -> CalibrationFit:
    """`stated` is what the user says of the pixel format. Shots taken live know their own scene."""
    if (shots / store.MANIFEST).is_file():
        notes = store.read_manifest(shots, ShotNotes)
    else:
        encoding: Encoding = "linear" if stated.get("bayer") else "srgb"
        notes = ShotNotes(pixel_format=PixelFormat(encoding=encoding), scene=scene)
    if notes.pixel_format.mono:
        taken = read_shots(shots, notes.position_mm, ("white", "dark", "belt"))
        form, settings = notes.pixel_format, notes.camera_settings
        return CalibrationFit(calibrate_mono(taken, form, notes.scene, settings))
    return calibrate(
        read_shots(shots, notes.position_mm, ("chart",)),
        notes.pixel_format.model_copy(update=stated),
        scene=notes.scene,
        corners=corners,
        camera_settings=notes.camera_settings,
        reflectances=reflectances,
    )
