"""The rig that fits a station's folder: its configuration, its calibration and its model."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

import cv2
import numpy as np

from edge.calibration.model import station_calibration
from edge.cameras.settings import CameraSettings
from edge.checks.shade.model import FabricModel
from edge.checks.sorting.model import StoneModel
from edge.checks.surface.model import SurfaceModel
from edge.colour.spaces import srgb_decode
from edge.core import store
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.imaging.frames import LAMPS, PixelFormat
from edge.inspector import open_model
from edge.products.state import read_state
from edge.simulator.belt import Load
from edge.simulator.camera import locked_settings
from edge.simulator.faults import FAULTS, parse_fault
from edge.simulator.loads import copies_of, fabric_loads, replay_loads, standard_reflectance
from edge.simulator.optics import Optics
from edge.simulator.rig import Rig
from edge.simulator.settings import SimulatorSettings
from edge.simulator.stone import KINDS, make_tile, tile_of
from edge.station.settings import LineSettings

FRAME_SHAPE = (512, 640)
PLAIN_CLOTH = {LAMPS[0]: np.full((*FRAME_SHAPE, 3), (0.1, 0.2, 0.35), np.float32)}


def build_rig(
    config: LineSettings, settings: SimulatorSettings, folder: StationFolder, calibrating: bool
) -> Rig:
    belt, rng, idle = config.belt, np.random.default_rng(settings.seed), None
    length_mm = belt.cloth_length_mm or belt.max_part_mm * 2 / 3
    calibration = station_calibration(folder)
    view: Optics | PixelFormat = calibration.pixel_format if calibration else PixelFormat()
    if settings.replay is not None and not calibrating:
        source = folder.root / settings.replay.expanduser()
        form = calibration.pixel_format if calibration else None
        loads = replay_loads(source, length_mm, form, _taught_bits(folder))
        # A calibrated station checks its lamps before the first part, on a frame of its camera's.
        if calibration and calibration.frame_shape and (first := next(loads, None)):
            loads, idle = itertools.chain([first], loads), first.item
    elif calibration or calibrating:
        height, width = (calibration and calibration.frame_shape) or FRAME_SHAPE
        camera, usual = config.camera, CameraSettings()
        light = camera.exposure_us / usual.exposure_us * 10 ** (camera.gain / 20)
        view = Optics(width, height, white_level=Optics.white_level * light)
        if (camera.pixel_format or "").startswith("Mono"):
            view = replace(view, pixel_format=PixelFormat(mono=True, encoding="linear", bits=12))
        loads = fabric_loads(standard_reflectance(), rng, cloth_length_mm=belt.cloth_length_mm)
        active = None if calibrating else read_state(folder).active
        if active and store.read_kind(folder.bundles / active) == "stone":
            loads = _tiles(StoneModel.open(folder.bundles / active), rng)
    else:
        loads = copies_of(lambda: _standard(folder, read_state(folder).active), rng, length_mm)
    if calibrating:  # The bench lays its own things, under the light as the faults have left it.
        lasting = [text for text in settings.faults if FAULTS[parse_fault(text)[0]].of_light]
        settings = settings.model_copy(
            update={"faults": lasting, "faults_from_m": 0, "faults_ramp_m": 0}
        )
    elif settings.replay is not None:
        settings = settings.model_copy(update={"transfer_ms": 0})
    rig = Rig(
        config, settings, view, itertools.islice(loads, None if calibrating else settings.parts)
    )
    rig.idle = idle
    rig.camera.locked = locked_settings(config.camera)
    if calibration and not isinstance(view, Optics):  # The images are that camera's.
        rig.camera.locked = calibration.camera_settings
    return rig


def _tiles(model: StoneModel, rng: np.random.Generator) -> Iterator[Load]:
    """Of the model's classes, if the simulator can make them; or else its own sample."""
    kinds = [name for name in model.manifest.classes if name in KINDS]
    while True:
        picture = make_tile(str(rng.choice(kinds)), rng) if kinds else model.sample_tile
        yield Load(tile_of(picture), across_mm=rng.uniform(-8, 8), angle_deg=rng.uniform(-8, 8))


@lru_cache(maxsize=1)
def _standard(folder: StationFolder, bundle_id: str | None) -> dict[str, Array]:
    """With no calibration there is no camera to simulate: the belt carries the model's sample."""
    if bundle_id is None:
        return PLAIN_CLOTH
    model = open_model(folder.bundles / bundle_id)
    if model.surface is not None and not model.surface.sample_format.bayer:
        pixels = model.surface.sample
        picture = srgb_decode(pixels / np.iinfo(pixels.dtype).max)
        picture = picture[..., :3] if picture.ndim == 3 else np.dstack([picture] * 3)
        if isinstance(model, SurfaceModel):
            return {LAMPS[0]: picture}
        if isinstance(model, FabricModel):
            means = model.sample["mean"].mean(axis=(1, 2)) / picture.mean(axis=(0, 1))
            return dict(zip(model.calibration.lamps, picture * means[:, None, None], strict=True))
    if isinstance(model, StoneModel):
        return {LAMPS[0]: srgb_decode(model.sample_tile / 255)}
    if isinstance(model, SurfaceModel):
        return PLAIN_CLOTH
    height, width = model.sample["frame_shape"].tolist()
    enlarge = partial(cv2.resize, dsize=(width, height), interpolation=cv2.INTER_NEAREST)
    return dict(zip(model.calibration.lamps, map(enlarge, model.sample["mean"]), strict=True))


def _taught_bits(folder: StationFolder) -> int | None:
    with suppress(InputError):  # The station tells of a damaged product.
        if active := read_state(folder).active:
            return getattr(store.read_document(folder.bundles / active, store.Header), "bits", None)
    return None
