"""A calibration, and its folder."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from edge.calibration.references import Drift, References
from edge.calibration.response import NO_DRIFT, Response
from edge.calibration.scene import Scene
from edge.calibration.sensitivities import Sensitivities, fit_sensitivities
from edge.colour.spectra import chart_reflectances
from edge.core import store
from edge.core.arrays import Array, Arrays
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.settings import Settings
from edge.imaging.frames import PixelFormat
from edge.imaging.grid import Cells

PICTURE = "patches.png"
TAUGHT_WITH = "calibration/"  # In a model's folder
CAPTURED_WITH = ".calibration"  # In a folder of samples


class Repeatability(Settings):
    """The deviations between repeated measurements, as shares of the signal."""

    source: Literal["swatch", "chart"]
    channel: float  # Of each channel by itself
    lamp: float  # Of a lamp's three channels together: flicker and motion
    # Covariances of red, green and blue: of what differs from lamp to lamp, and what they share
    apart: tuple[tuple[float, ...], ...] | None = None  # None in format 1
    shared: tuple[tuple[float, ...], ...] | None = None


class CalibrationManifest(store.Manifest):
    format_version: int = 2
    kind: Literal["calibration"] = "calibration"
    id: str = Field(default="", pattern="^[0-9a-f]*$")
    lamps: tuple[str, ...]
    pixel_format: PixelFormat = PixelFormat()
    frame_shape: tuple[int, int] | None = None  # None: nothing depends on the place in the frame
    scene: Scene = Scene()
    camera_settings: dict[str, str | float] = Field(default_factory=dict)
    held_out_de00: float | None = None  # None: no chart was measured, and images count as sRGB
    repeatability: Repeatability | None = None
    fused: bool = False
    belt_scatter: float = 0.0
    belt_lanes: tuple[float, ...] = ()  # How much lighter each is, as a share. Format 1 has none.


@dataclass(frozen=True, eq=False)
class Calibration:
    """A camera under its lamps. Channels are three a lamp, in the order of `lamps`."""

    manifest: CalibrationManifest
    responses: dict[str, Response]
    # (lamps, channels, 31): channels to reflectance, each best for colour under its own lamp.
    maps: Array
    single_map: Array  # (3, 31): from the first lamp alone
    chart: Array  # (24, channels)
    belt: Array | None = None  # (channels,)
    reflectances: Array = field(default_factory=chart_reflectances)  # The chart's

    @cached_property
    def sensitivities(self) -> Sensitivities:
        return fit_sensitivities(self.chart, self.reflectances)

    @property
    def id(self) -> str:
        return self.manifest.id

    @property
    def lamps(self) -> tuple[str, ...]:
        return self.manifest.lamps

    @property
    def pixel_format(self) -> PixelFormat:
        return self.manifest.pixel_format

    @property
    def frame_shape(self) -> tuple[int, int] | None:
        return self.manifest.frame_shape

    @property
    def scene(self) -> Scene:
        return self.manifest.scene

    @property
    def camera_settings(self) -> dict[str, str | float]:
        return self.manifest.camera_settings

    @property
    def is_measured(self) -> bool:
        """False for the one that takes images for sRGB."""
        return self.manifest.held_out_de00 is not None

    @property
    def shows_belt(self) -> bool:
        """Whether a frame tells which stretch of the belt is empty."""
        return self.belt is not None and self.scene.mm_per_px is not None

    def check_references(self) -> None:
        """A real station's must have them. Format 1 could do without the black."""
        if not (self.shows_belt and self.scene.white):
            self.scene.check_references()
            raise InputError("the calibration has no shots of the empty belt; calibrate with some")

    def map_for(self, illuminant: str) -> Array:
        lamp = self.lamps.index(illuminant) if illuminant in self.lamps else 0
        return np.asarray(self.maps[lamp])

    def check_shape(self, shape: Sequence[int]) -> None:
        if self.frame_shape not in (None, tuple(shape[:2])):
            height, width = self.frame_shape or ()
            raise InputError(
                f"the frame is {shape[1]}x{shape[0]} and the calibration is for {width}x{height}; "
                "use the calibrated camera's whole frame, or calibrate again"
            )

    def normalise(self, lamp: str, mean: Array, clipped: Array) -> tuple[Array, Drift]:
        """A grid's channels. They mean nothing if the drift has a fault."""
        response, references = self.responses[lamp], self._references[lamp]
        signal = response.signal(mean)
        drift = references.compare(lamp, signal, clipped) if references else NO_DRIFT
        return response.channels(signal, NO_DRIFT if drift.fault else drift), drift

    @cached_property
    def _references(self) -> dict[str, References | None]:
        cells = Cells(*self.frame_shape or (0, 0))
        return {lamp: each.references(self.scene, cells) for lamp, each in self.responses.items()}

    def sealed(self) -> "Calibration":
        """With an id made from its contents. It is stored, so no later release can change it."""
        digest = hashlib.sha256(b"".join(self.files().values())).hexdigest()[:16]
        return replace(self, manifest=self.manifest.model_copy(update={"id": digest}))

    def files(self, folder: str = "") -> dict[str, bytes]:
        files = store.contents(self.manifest, self._arrays())
        return {folder + name: data for name, data in files.items()}

    def save(self, folder: Path, picture_png: bytes | None = None) -> None:
        files = {PICTURE: picture_png} if picture_png else None
        store.save(folder, self.manifest, self._arrays(), files)

    def _arrays(self) -> Arrays:
        arrays = {"maps": self.maps, "single_map": self.single_map, "chart": self.chart}
        arrays["reflectances"] = self.reflectances
        for lamp, response in self.responses.items():
            arrays |= response.to_arrays(f"{lamp}_")
        return arrays if self.belt is None else {**arrays, "belt": self.belt}

    @classmethod
    def open(cls, folder: Path) -> "Calibration":
        manifest, arrays = (
            store.read_manifest(folder, CalibrationManifest),
            store.read_arrays(folder),
        )
        responses = {lamp: Response.from_arrays(arrays, f"{lamp}_") for lamp in manifest.lamps}
        maps = arrays["maps"], arrays["single_map"]
        reflectances = arrays.get("reflectances", chart_reflectances())  # Format 1 kept none.
        return cls(manifest, responses, *maps, arrays["chart"], arrays.get("belt"), reflectances)


def station_calibration(station: StationFolder) -> Calibration | None:
    return Calibration.open(station.calibration) if station.is_calibrated() else None


def captured_calibration(folder: Path) -> Calibration | None:
    """The station's, which `capture` leaves beside its frames or beside their class's folder."""
    kept = (each / CAPTURED_WITH for each in (folder, folder.parent))
    return next((Calibration.open(each) for each in kept if each.is_dir()), None)


def uncalibrated(station: StationFolder) -> str:
    return f"the station has no calibration; run shadeline calibrate --station {station.root}"


def required_calibration(station: StationFolder) -> Calibration:
    if not station.is_calibrated():
        raise InputError(uncalibrated(station))
    return Calibration.open(station.calibration)
