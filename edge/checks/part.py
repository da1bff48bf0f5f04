"""From whatever frames a caller gives to a part that the checks can look at."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property

import numpy as np

from edge.calibration.belt import contrast, view_belt
from edge.calibration.model import Calibration
from edge.calibration.scene import Scene
from edge.checks.locating import Location, locate
from edge.checks.rectangle import refine_rectangle
from edge.checks.silhouette import Rim, Silhouette, trace
from edge.colour.spaces import srgb_decode
from edge.core.arrays import Array, Arrays
from edge.core.errors import NOT_A_NUMBER, InputError, UnmeasuredError
from edge.imaging.exposures import bits_of, load_exposure, rescaled, with_bits
from edge.imaging.frames import LAMPS, Exposure, Frames, PixelFormat
from edge.imaging.grid import cells_of, stack_grids
from edge.imaging.imager import Imager, LoadedFrame
from edge.imaging.subcells import read_subcells


@dataclass(frozen=True)
class Sensed:
    """What the line knows of a part, apart from its frames."""

    length_mm: float
    slack_mm: float  # The sensor's edges are known to this.
    continuous: bool = False  # It is a length of cloth.
    middle_mm: float = 0.0  # How far its middle is past the picture's, in the first frame

    def to_arrays(self) -> Arrays:
        return {"sensed": np.array(astuple(self))}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Sensed | None":
        return cls(*arrays["sensed"].tolist()) if "sensed" in arrays else None


@dataclass(frozen=True, eq=False)
class Part:
    """One part's frames, each uploaded once. It lasts until its reader reads the next."""

    exposures: list[Exposure]
    frames: list[LoadedFrame]
    calibration: Calibration | None  # None: a picture of the part alone, in sRGB
    sensed: Sensed | None = None
    measured: Arrays = field(default_factory=dict)  # By the checks before
    bits: int | None = None  # Of its frames; None: their whole range

    @property
    def pixel_format(self) -> PixelFormat:
        return with_bits(_format_of(self.calibration), self.bits)

    @property
    def unstated_bits(self) -> int | None:
        """The depth of 16-bit frames that do not state their own, for a model to keep."""
        first = self.exposures[0]
        return self.bits if first.pixels.dtype == np.uint16 and not first.bits else None

    @property
    def grey(self) -> bool:
        return self.frames[0].pixels.ndim == 2 and self.pixel_format.bayer is None

    @property
    def scene(self) -> Scene:
        return self.calibration.scene if self.calibration else Scene()

    @cached_property
    def grids(self) -> Arrays:
        return stack_grids(
            self.exposures, [frame.grid for frame in self.frames], self.frames[0].pixel_format
        )

    @cached_property
    def unclipped(self) -> Array:
        """The first lamp's pixels: in their own primaries, where sRGB would clip a flaw away."""
        frame = self.frames[0]
        if frame.wide is None:
            return frame.pixels
        own = frame.wide.pixels
        return rescaled(own, 8 * own.itemsize, 8 * frame.pixels.itemsize)

    @cached_property
    def location(self) -> Location:
        return locate(self.frames[0], self.calibration)

    @property
    def on_belt(self) -> bool:
        """Whether there is a belt to tell its edges by."""
        return self.calibration is not None and self.calibration.belt is not None

    @cached_property
    def traced(self) -> tuple[Silhouette, Rim] | None:
        """None if it is not on a belt, or cannot be seen there."""
        calibration, frame = self.calibration, self.frames[0]
        if calibration is None or not self.on_belt:
            return None
        grid, cells = frame.grid, cells_of(*frame.pixels.shape[:2])
        channels, drift = calibration.normalise(calibration.lamps[0], grid.mean, grid.clipped)
        if drift.fault:
            return None
        view = view_belt(calibration, channels, cells)
        return trace(view, calibration, frame, drift, cells.size_px)

    def straightened(self, size_px: tuple[int, int]) -> Array:
        """(height, width, 3) uint8 sRGB under the first lamp, with the long side upright."""
        return self.frames[0].sample(self.location.outline, size_px, self.location.correction)


class PartReader:
    """The maker of parts from frames, for training and the line. It serves one thread at a time.

    Unless `strict`, an image that is not one of the calibrated camera's frames is taken as a
    picture of the part alone, as every image is when there is no calibration. `bits` is the
    user's word on the depth of 16-bit frames, and `taught_bits` the model's.
    """

    def __init__(
        self,
        calibration: Calibration | None,
        imager: Imager,
        all_lamps: bool,
        strict: bool,
        takes_grey: bool = False,
        bits: int | None = None,
        taught_bits: int | None = None,
    ) -> None:
        self.calibration, self.imager = calibration, imager
        if calibration and calibration.pixel_format.mono and not takes_grey:
            raise InputError(
                "the calibrated camera is mono, so it can grade no shade and sort no stone; "
                "use a surface product, or a colour camera"
            )
        self._strict, self._takes_grey = strict, takes_grey
        self._bits = bits, taught_bits
        lamps = calibration.lamps if calibration else LAMPS
        self.lamps = lamps if all_lamps else lamps[:1]

    def read(self, frames: Frames, sensed: Sensed | None = None) -> Part:
        """Frames that cannot fit raise InputError."""
        part = self.begin(frames, sensed)
        self.extend(part, frames)
        return part

    def begin(self, frames: Frames, sensed: Sensed | None = None) -> Part:
        """A part with the first lamp's frame alone, which all but the shade check make do with."""
        [first] = _by_lamp(frames, self.lamps, 1)
        calibration = self._calibration_for(first.pixels)
        bits = bits_of(first, _format_of(calibration), *self._bits)
        part = Part([], [], calibration, sensed, sensed.to_arrays() if sensed else {}, bits)
        self._load(part, first)
        return part

    def extend(self, part: Part, frames: Frames, count: int | None = None) -> None:
        """Add the frames of the first `count` lamps that it lacks; by default, of all."""
        for exposure in _by_lamp(frames, self.lamps, count)[len(part.frames) :]:
            self._load(part, exposure)

    def _load(self, part: Part, exposure: Exposure) -> None:
        form = part.pixel_format
        if self._takes_grey and exposure.pixels.ndim == 2 and not form.is_planar:
            form = form.model_copy(update={"mono": True})
        part.frames.append(load_exposure(self.imager, exposure, form, len(part.frames)))
        part.exposures.append(exposure)

    def plain_parts(self) -> Iterator[Part]:
        """A grey one at each depth that the camera may give.

        They test the reduction, and compile the kernels before the first part needs them.
        """
        calibration = self.calibration
        form = _format_of(calibration)
        size = (calibration and calibration.frame_shape) or (64, 64)
        for bits in [form.bits] if form.bits else [8, 16]:
            shape = size if form.is_planar else (*size, 3)
            depth = np.uint8 if bits == 8 else np.uint16
            grey = Exposure(np.full(shape, (2**bits - 1) // 3, depth), bits=bits)
            part = self.read(dict.fromkeys(self.lamps, grey))
            expected = srgb_decode(1 / 3) if form.encoding == "srgb" else 1 / 3
            if not np.allclose(part.grids["mean"], expected, rtol=0.005):
                raise InputError(
                    f"{self.imager.name} reduces a plain frame wrongly; choose the cpu runner"
                )
            read_subcells(part.frames[0], np.zeros(1, np.intp), np.zeros(1, np.intp))
            contrast([part.frames[0].grid.mean], np.zeros(3))
            refine_rectangle(np.eye(2), np.zeros(2), np.ones(2), 0.0)
            yield part

    def _calibration_for(self, pixels: Array) -> Calibration | None:
        calibration = self.calibration
        if calibration is None:
            return None
        raw = calibration.pixel_format.is_planar
        if self._strict or (raw and pixels.ndim == 2):
            calibration.check_shape(pixels.shape)
            return calibration
        same_size = calibration.frame_shape in (None, pixels.shape[:2])
        return calibration if same_size and not raw else None


def _format_of(calibration: Calibration | None) -> PixelFormat:
    return calibration.pixel_format if calibration else PixelFormat()


def _by_lamp(frames: Frames | None, lamps: Sequence[str], count: int | None) -> list[Exposure]:
    """A frame without a lamp's name is the first lamp's. Floats run from 0 to 1."""
    named = frames if isinstance(frames, Mapping) else {lamps[0]: frames}
    missing = [lamp for lamp in lamps if named.get(lamp) is None]
    if set(missing) & set(lamps[:count]):
        reason = f"no frame for lamp {', '.join(missing)}; this product needs {', '.join(lamps)}"
        raise UnmeasuredError("no_frame", reason)
    exposures = [_whole_numbers(named[lamp]) for lamp in lamps[:count]]
    if len({(each.pixels.shape[:2], each.pixels.dtype, each.bits) for each in exposures}) > 1:
        raise InputError("the lamps' frames differ in size or depth; take them with one camera")
    return exposures


def _whole_numbers(frame: Array | Exposure | None) -> Exposure:
    exposure = frame if isinstance(frame, Exposure) else Exposure(np.asarray(frame))
    pixels = exposure.pixels
    if pixels.ndim not in (2, 3):
        raise InputError("a frame must be an array of pixels; read files with edge.files.images")
    if pixels.dtype.kind != "f":
        return exposure
    if not np.isfinite(pixels).all():
        raise UnmeasuredError(NOT_A_NUMBER, "the frame holds values that are not numbers (NaN)")
    if pixels.max(initial=0) > 2:
        raise InputError("a floating-point frame must run from 0 to 1; scale it, or give uint8")
    pixels = np.rint(np.clip(pixels, 0, 1) * 65535.0).astype(np.uint16)
    return replace(exposure, pixels=pixels, bits=16)
