"""Measuring a flashed product's standard again, after a change of camera, lamps or calibration."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.calibration.model import Calibration, required_calibration
from edge.checks.shade.carried import carried_standard
from edge.checks.shade.check import part_reader
from edge.checks.shade.meter import Meter
from edge.checks.shade.model import FabricModel
from edge.checks.shade.reference import Reference
from edge.checks.shade.standard import Remeasured, Standard, teach
from edge.checks.specification import Specification
from edge.checks.verdict import Lab
from edge.colour.difference import ciede2000
from edge.core import store
from edge.core.documents import plain_name
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.files.images import read_sample
from edge.imaging.exposures import at_cameras_depth
from edge.imaging.frames import Exposure, Frames
from edge.inspector import open_model
from edge.products.loading import keep_calibration
from edge.products.standards import standard_folder
from edge.products.state import read_state

# Two calibrated cameras read one cloth within this; past it, it is probably another cloth.
MAX_SHIFT_DE00 = 3.0
_SWATCH_ROOM_DE00 = 0.3  # Beyond twice the error of carrying it


@dataclass(frozen=True)
class ShadeProduct:
    """A product on a station that has a standard."""

    name: str
    bundle_id: str
    model: FabricModel
    specification: Specification

    @property
    def piece(self) -> str:
        """What a person is to lay under the camera."""
        standard = self.model.manifest.standard
        if standard.first_piece:
            return f"the first piece that taught {self.name}"
        return f"the {'taught swatch' if standard.hitch else 'standard'} of {self.name}"


def shade_product(station: StationFolder, name: str | None = None) -> ShadeProduct | None:
    """By default the active one; None if that has no standard."""
    state = read_state(station)
    bundle_id = state.active if name is None else state.named(plain_name(name)).versions[-1]
    model = open_model(station.bundles / bundle_id) if bundle_id else None
    if bundle_id is None or not isinstance(model, FabricModel):
        return None
    name = state.bundles[bundle_id].product
    return ShadeProduct(name, bundle_id, model, state.products[name].specification)


def required_shade_product(station: StationFolder, name: str | None) -> ShadeProduct:
    required_calibration(station)
    if product := shade_product(station, name):
        return product
    raise InputError("only a fabric product has a standard; flash one, or choose one")


def read_piece(
    station: StationFolder, product: ShadeProduct, sample: Path, bits: int | None = None
) -> Frames:
    """A sample's frames at the depth of the station's own, whatever that of its files."""
    camera, frames = required_calibration(station).pixel_format, read_sample(sample)
    depths = bits, product.model.manifest.bits
    if isinstance(frames, Exposure):
        return at_cameras_depth(frames, camera, *depths)
    return {lamp: at_cameras_depth(each, camera, *depths) for lamp, each in frames.items()}


def remeasure(
    station: StationFolder, product: ShadeProduct, frames: Frames, anyway: bool = False
) -> tuple[Lab, float]:
    """Teach the standard again. Returns its Lab, and its dE00 from the one that was taught."""
    calibration, model = required_calibration(station), product.model
    viewing, taught = model.manifest.viewing, model.manifest.standard
    part = part_reader(calibration).read(frames)
    standard = teach(part, Meter(calibration, viewing), product.specification)
    if (first := taught.first_piece) and len(first) == len(standard.channels):
        mean = tuple(np.divide(standard.channels, first).tolist())
        standard = standard.model_copy(update={"channels": mean, "first_piece": first})
    then, now = (
        Reference(own, each.main_channels, viewing.observer).standard_labs((viewing.illuminant,))
        for own, each in ((model.calibration, taught), (calibration, standard))
    )
    (lightness, red, yellow), shift_de00 = now[0, 0].tolist(), ciede2000(then, now).item()
    if taught.hitch and not anyway:
        _check_swatch(product, standard, calibration)
    if shift_de00 > MAX_SHIFT_DE00 and not anyway:
        raise InputError(
            f"this piece reads {shift_de00:.1f} dE00 from {product.piece} as it was "
            "taught; use that product's own standard, or give --anyway if this is it"
        )
    output = standard_folder(station, product.bundle_id, calibration.id)
    keep_calibration(station, calibration)  # So that it can be carried to the next
    measured = Remeasured(
        calibration_id=calibration.id,
        standard=standard,
        replaces=taught.channels,
        time_s=time.time(),
    )
    store.save(output, measured, {})
    return (lightness, red, yellow), shift_de00


def _check_swatch(product: ShadeProduct, seen: Standard, calibration: Calibration) -> None:
    """The instrument read one cloth. Any other, however near, would move the digital standard."""
    model, viewing = product.model, product.model.manifest.viewing
    if not (model.calibration.is_measured and calibration.is_measured):
        return
    expected = carried_standard(model.manifest.standard, model.calibration, calibration, viewing)
    labs = Reference(calibration, expected.main_channels, viewing.observer).labs(
        np.array([expected.main_channels, seen.main_channels]), (viewing.illuminant,)
    )
    if (apart := float(ciede2000(*labs[0]))) > _SWATCH_ROOM_DE00 + 2 * expected.carried_de00:
        raise InputError(
            f"this piece reads {apart:.1f} dE00 from {product.piece}; lay the very one that the "
            "spectrophotometer read, or train again with a new swatch and its reading"
        )
