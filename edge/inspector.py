"""Open a model folder or a bundle, and inspect parts with its checks."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from edge.bundle.opening import model_folder
from edge.checks.check import Check, Placement, Sensitivity
from edge.checks.outline.check import OutlineCheck
from edge.checks.part import Part, PartReader, Sensed
from edge.checks.shade.check import ShadeCheck
from edge.checks.shade.model import FabricModel
from edge.checks.sorting.check import ClassCheck
from edge.checks.sorting.model import StoneModel
from edge.checks.specification import Specification, read_first_specification
from edge.checks.surface.check import SurfaceCheck
from edge.checks.surface.model import SurfaceModel
from edge.checks.verdict import Finding, Verdict, decide
from edge.core import store
from edge.core.arrays import Array, Arrays
from edge.core.errors import OUT_OF_MEMORY, InputError, UnmeasuredError, is_out_of_memory
from edge.files.images import read_ahead
from edge.imaging.frames import Frames
from edge.imaging.imager import open_imager

Model = FabricModel | StoneModel | SurfaceModel

MODELS: dict[str, Callable[[Path], Model]] = {
    "fabric": FabricModel.open,
    "stone": StoneModel.open,
    "surface": SurfaceModel.open,
}
CHECKS: dict[str, list[type[Check]]] = {
    "fabric": [ShadeCheck, OutlineCheck, SurfaceCheck],
    "stone": [ClassCheck, OutlineCheck, SurfaceCheck],
    "surface": [OutlineCheck, SurfaceCheck],
}


class Inspector:
    """A model's checks, ready to run. It serves one thread at a time, but for `picture`."""

    def __init__(
        self, model: Model, specification: Specification, placement: Placement | None = None
    ) -> None:
        placement = placement or Placement()
        self.model, self.kind = model, model.manifest.kind
        self.specification = specification  # For a caller that gives no other
        self.calibration = placement.calibration or model.calibration
        taught = [check for check in CHECKS[self.kind] if check.applies_to(model)]
        colour = any(check.measures_colour for check in taught)
        strict = colour or placement.calibration is not None
        grey, imager = all(check.takes_grey for check in taught), open_imager(placement.runner)
        bits = placement.bits, model.manifest.bits
        self._reader = PartReader(self.calibration, imager, colour, strict, grey, *bits)
        self.checks = {check.name: check(model, placement) for check in taught}
        self.lamps = self._reader.lamps
        runners = [check.runner for check in self.checks.values() if check.runner]
        self.runner = ", ".join(runners) or self._reader.imager.name

    def measure(self, frames: Frames, sensed: Sensed | None = None) -> Arrays:
        """Reduce frames to a few small arrays. Frames that cannot fit raise InputError."""
        return self.measured_part(frames, sensed).measured

    def measured_part(self, frames: Frames, sensed: Sensed | None = None) -> Part:
        part = self._reader.read(frames, sensed)
        self._measure(part, colour=False)
        return self.finish(part, frames)

    def prepare(self, part: Part | None, frames: Frames, count: int, sensed: Sensed | None) -> Part:
        """All that can be done with the first `count` lamps' frames, while the rest are coming."""
        if part is None:
            part = self._reader.begin(frames, sensed)
            self._measure(part, colour=False)
        self._reader.extend(part, frames, count)
        return part

    def finish(self, part: Part, frames: Frames) -> Part:
        self._reader.extend(part, frames)
        self._measure(part, colour=True)
        return part

    def _measure(self, part: Part, colour: bool) -> None:
        for check in self.checks.values():
            if check.measures_colour == colour:
                part.measured.update(check.measure(part))

    def judge(
        self, measurement: Arrays, specification: Specification | None = None
    ) -> dict[str, Finding]:
        limits = specification or self.specification
        return {name: check.judge(measurement, limits) for name, check in self.checks.items()}

    def inspect(self, frames: Frames) -> Verdict:
        return self._inspect(frames)[0]

    def _inspect(self, frames: Frames) -> tuple[Verdict, Arrays]:
        try:
            measurement = self.measure(frames)
        except UnmeasuredError as error:
            return decide({}, [Finding("uninspected", error.code, str(error))]), {}
        return decide(self.judge(measurement)), measurement

    def inspect_files(self, names: Sequence[str]) -> Iterator[tuple[Verdict, Arrays] | InputError]:
        """In order, each with its measurement. The next files are decoded meanwhile."""
        for name, reading in zip(names, read_ahead(names), strict=True):
            try:
                result = self._inspect(reading.result())
            except InputError as error:
                yield error if Path(name).name in str(error) else InputError(f"{name}: {error}")
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                yield InputError(f"{name}: {OUT_OF_MEMORY}")
            else:
                yield result

    def objection(self, specification: Specification) -> str | None:
        """Why it cannot judge to these limits here."""
        found = (check.objection(specification) for check in self.checks.values())
        return next(filter(None, found), None)

    def sensitivity(self, specification: Specification) -> Sensitivity | None:
        """None if no check measures what the light could spoil."""
        found = (check.sensitivity(specification) for check in self.checks.values())
        return next(filter(None, found), None)

    def picture(self, measurement: Arrays) -> Array:
        """The first that a check draws."""
        pictures = (check.picture(measurement) for check in self.checks.values())
        return next(picture for picture in pictures if picture is not None)

    def marked_picture(self, measurement: Arrays, verdict: Verdict) -> Array:
        """With the flaws drawn on it, if there are any."""
        pictures = (check.marked(measurement, verdict) for check in self.checks.values())
        found = next((picture for picture in pictures if picture is not None), None)
        return self.picture(measurement) if found is None else found

    def self_test(self) -> None:
        for check in self.checks.values():
            check.self_test(self._reader, self.specification)

    def close(self) -> None:
        for check in self.checks.values():
            check.close()


def open_model(folder: Path) -> Model:
    kind = store.read_kind(folder)
    if kind not in MODELS:
        raise InputError(f"{folder} is a {kind} folder, which inspects no images; give a model")
    return MODELS[kind](folder)


def load(model: str | os.PathLike[str], placement: Placement | None = None) -> Inspector:
    """Raises InputError if the model is damaged or does not fit the placement's calibration."""
    with model_folder(Path(model)) as folder:
        opened = open_model(folder)
        return Inspector(opened, read_first_specification(folder).specification, placement)
