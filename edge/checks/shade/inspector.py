"""The fabric model behind the station's inspection interface."""

from pathlib import Path

import cv2
import numpy as np

from edge.calibration.model import Calibration
from edge.checks.check import Inspector, Placement
from edge.checks.shade.model import FabricModel
from edge.checks.shade.standard import Remeasured, teach
from edge.checks.verdict import Verdict
from edge.colour.spaces import srgb_decode
from edge.core import store
from edge.core.arrays import Array, Arrays
from edge.core.errors import InputError
from edge.imaging.frames import Frames
from edge.imaging.lamps import by_lamp, reduce_lamps
from edge.imaging.reduce import Reducer, open_reducer

_PICTURE_ZOOM = 4


class FabricInspector(Inspector):
    kind = "fabric"

    def __init__(self, model: FabricModel, placement: Placement | None = None) -> None:
        placement = placement or Placement()
        self.model = model
        self._judge = model.judge(placement)
        self.calibration = self._judge.calibration
        self._reducer = open_reducer(placement.runner)
        self.lamps, self.runner = self.calibration.lamps, self._reducer.name

    @classmethod
    def open(cls, folder: Path, placement: Placement) -> "FabricInspector":
        return cls(FabricModel.open(folder), placement)

    def measure(self, frames: Frames) -> Arrays:
        return measure(frames, self.calibration, self._reducer)

    def judge(self, measurement: Arrays) -> Verdict:
        return self._judge(measurement)

    def picture(self, measurement: Arrays) -> Array:
        first = (self.lamps[0], measurement["mean"][0], measurement["clipped"][0])
        cells = self._judge.meter.picture(self.calibration.normalise(*first)[0])
        return cv2.resize(cells, None, fx=_PICTURE_ZOOM, fy=_PICTURE_ZOOM)

    def self_test(self) -> None:
        manifest, verdict = self.model.manifest, self.model.judge()(self.model.sample)
        found = np.array([*(verdict.lab or [np.nan] * 3), verdict.score], float)
        if not np.allclose(found, [*manifest.sample_lab, manifest.sample_score], rtol=0, atol=0.01):
            raise InputError("its stored sample gives another result here; train the model again")
        # This also compiles the kernel and sizes its buffers before the first part needs them.
        form = self.calibration.pixel_format
        shape = (*(self.calibration.frame_shape or (64, 64)), *(() if form.bayer else (3,)))
        full_scale = int(self.model.sample["full_scale"]) if form.bits is None else 2**form.bits - 1
        grey = np.full(shape, full_scale // 3, np.uint8 if full_scale == 255 else np.uint16)
        expected = srgb_decode(1 / 3) if form.encoding == "srgb" else 1 / 3
        if not np.allclose(self._reducer.reduce(grey, form).mean, expected, rtol=0.005):
            raise InputError(f"{self.runner} reduces a plain frame wrongly; choose the cpu runner")

    def close(self) -> None:
        """The reducer's threads and buffers end with the last reference to it."""


def measure(frames: Frames, calibration: Calibration, reducer: Reducer) -> Arrays:
    exposures = by_lamp(frames, calibration.lamps)
    calibration.check_shape(exposures[0].pixels.shape)
    return reduce_lamps(exposures, reducer, calibration.pixel_format)


def remeasure(
    model_folder: Path, frames: Frames, calibration: Calibration, output: Path
) -> Verdict:
    """Teach a model's standard again, on the station. Returns the new standard's own verdict."""
    model = FabricModel.open(model_folder)
    grids = measure(frames, calibration, open_reducer("cpu"))
    standard = teach(grids, calibration, model.manifest.job, model.tables)
    store.save(output, Remeasured(calibration_id=calibration.id, standard=standard), {})
    return model.judge(Placement(calibration, standard=output))(grids)
