"""The stone model behind the station's inspection interface."""

from pathlib import Path

import numpy as np

from edge.checks.check import Inspector, Placement
from edge.checks.locating import Cutter
from edge.checks.sorting.judge import describe, judge
from edge.checks.sorting.model import StoneModel
from edge.checks.verdict import Verdict
from edge.core.arrays import Array, Arrays
from edge.core.errors import InputError
from edge.imaging.frames import Frames
from edge.inference.choice import open_runner
from edge.inference.runner import Runner

# FP16 moves the features by about a thousandth of their length; a wrong engine, by tenths.
FEATURE_TOLERANCE = 0.02
_SCORE_TOLERANCE = 0.05


class StoneInspector(Inspector):
    kind = "stone"

    def __init__(self, model: StoneModel, runner: Runner, placement: Placement) -> None:
        self.model, self._runner, self._placement = model, runner, placement
        self.calibration = placement.calibration or model.calibration
        self._cutter = Cutter(self.calibration, placement.runner, placement.calibration is not None)
        self.lamps, self.runner = (self._cutter.lamp,), runner.name

    @classmethod
    def open(cls, folder: Path, placement: Placement) -> "StoneInspector":
        model = StoneModel.open(folder)
        return cls(model, open_runner(folder, placement.runner, placement.cache), placement)

    def measure(self, frames: Frames) -> Arrays:
        """`tile` is for `picture` alone: `judge` works without it."""
        sighting = self._cutter.find(frames)
        tile = self._cutter.cut(sighting, self.model.manifest.size_px)
        measurement = {**describe(sighting, self._cutter.lamp), "tile": tile}
        if sighting.absent is None:
            measurement["features"] = self._runner.run(tile[None])[0]
        return measurement

    def judge(self, measurement: Arrays) -> Verdict:
        return judge(self.model, measurement)

    def picture(self, measurement: Arrays) -> Array:
        """Exactly what the backbone saw, so it can be sorted into a class and trained on."""
        return measurement["tile"]

    def self_test(self) -> None:
        tile, expected = self.model.sample_tile, self.model.sample_features[None]
        cutter = Cutter(None, self._placement.runner)
        if not np.array_equal(cutter.cut(cutter.find(tile), self.model.manifest.size_px), tile):
            raise InputError("the stored tile is sampled wrongly here; choose the cpu runner")
        found, scores = self._runner.run(tile[None]), self.model.elm.scores
        if not (
            found.shape == expected.shape
            and np.linalg.norm(found - expected) <= FEATURE_TOLERANCE * np.linalg.norm(expected)
            and np.allclose(scores(found), scores(expected), atol=_SCORE_TOLERANCE)
        ):
            raise InputError(
                f"its stored tile gives another result on {self.runner}; "
                "train the model again, or choose the cpu runner"
            )
        self._warm_up()

    def _warm_up(self) -> None:
        """Compile the kernels for the camera's frames before the first tile needs them."""
        if self.calibration and self.calibration.frame_shape:
            form = self.calibration.pixel_format
            shape = (*self.calibration.frame_shape, *(() if form.bayer else (3,)))
            for depth in {None: (np.uint8, np.uint16), 8: (np.uint8,)}.get(form.bits, (np.uint16,)):
                sighting = self._cutter.find(np.zeros(shape, depth))
                self._cutter.cut(sighting, self.model.manifest.size_px)

    def close(self) -> None:
        self._runner.close()
