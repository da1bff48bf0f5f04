"""What the station and the commands need from any kind of model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from edge.checks.verdict import Verdict
from edge.core.arrays import Array, Arrays
from edge.core.errors import UnmeasuredError
from edge.imaging.frames import Frames

if TYPE_CHECKING:
    from edge.calibration.model import Calibration

RunnerName = Literal["auto", "tensorrt", "cuda", "cpu"]


@dataclass(frozen=True)
class Placement:
    """Where a model runs. The default is a workstation that inspects image files."""

    calibration: "Calibration | None" = None  # The station's; None: the model's own
    runner: RunnerName = "auto"
    cache: Path | None = None  # For compiled engines; None: the user's cache folder
    standard: Path | None = None  # A fabric standard measured again on this station


class Inspector(ABC):
    """Inspection has two steps, so that a record can keep the small middle and replay it."""

    kind: str
    lamps: tuple[str, ...]  # The lamps to expose, in order
    runner: str  # What does the per-pixel and network work, in words

    @abstractmethod
    def measure(self, frames: Frames) -> Arrays:
        """Reduce frames to a few small arrays. Frames that cannot fit raise InputError."""

    @abstractmethod
    def judge(self, measurement: Arrays) -> Verdict:
        """The verdict, from the measurement alone."""

    @abstractmethod
    def picture(self, measurement: Arrays) -> Array:
        """A small uint8 sRGB picture of what was judged. Safe to call from any thread."""

    @abstractmethod
    def self_test(self) -> None:
        """Run the model's stored sample; raise InputError unless it gives the stored result."""

    @abstractmethod
    def close(self) -> None: ...

    def inspect(self, frames: Frames) -> Verdict:
        try:
            measurement = self.measure(frames)
        except UnmeasuredError as error:
            return Verdict("uninspected", str(error))
        return self.judge(measurement)
