"""Calibration shots from the station's own camera, a step at a time."""

from pathlib import Path

from edge.calibration.chart import find_chart
from edge.calibration.patches import linear_picture
from edge.calibration.shot_files import ShotNotes, write_shots
from edge.commissioning.bench import Bench, Prop
from edge.commissioning.levels import Levels, edge_width_px, levels_of, picture_of
from edge.core import store
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.images import write_image
from edge.imaging.frames import Exposure
from edge.imaging.grid import Cells
from edge.imaging.imager import open_imager

REPEATS = 4
SWATCH_PASSES = 8
MAX_CLIPPED = 0.002
LEAST_PEAK = 0.2  # Of full scale, on white: any dimmer wastes the sensor's range
BEST_PEAK = 0.8
SHARP_ENOUGH_PX = 5.0  # A Bayer frame shows no sharper edge than about three

STILL_STEPS: dict[Prop, str] = {
    "chart": "Stop the belt. Lay the colour chart flat in the middle of the view.",
    "white": "Cover all of the belt in view with the white sheet. Leave the references bare.",
    "belt": "Take everything off the belt.",
}

ByLamp = dict[str, list[Exposure]]


class ShotTaker:
    """A guide through the calibration shots. Each try is saved as `view`, to be looked at."""

    def __init__(self, bench: Bench, view: Path) -> None:
        self._bench, self._technician, self._view = bench, bench.technician, view
        self._scene, self._lamps = bench.config.scene, tuple(bench.config.lamps.fitted)
        self._format = bench.camera.pixel_format
        self._steps = dict(STILL_STEPS)
        if self._format.mono:  # It sees no colour, so one lamp tells all.
            self._lamps = self._lamps[:1]
            self._steps["white"] = f"Stop the belt. {self._steps['white']}"
            del self._steps["chart"]
        self._imager = open_imager("cpu")
        self._white_sum = 0.0

    def take(self, folder: Path) -> None:
        bench = self._bench
        shots: dict[str, ByLamp] = {}
        store.check_replaceable(folder, "shots")
        bench.get_ready()
        self._technician.tell(f"Each try is saved as {self._view}, with clipping in red.")
        for number, (kind, instruction) in enumerate(self._steps.items(), 1):
            self._set_up(kind, f"Step {number}. {instruction}")
            shots[kind] = self._by_lamp([bench.sample(self._lamps) for _ in range(REPEATS)])
        dark = [bench.expose(None) for _ in range(REPEATS)]
        shots["dark"] = dict.fromkeys(self._lamps, dark)
        # How much the lamps disagree over moving goods decides how far they can be fused.
        question = f"Step 4. Measure a plain, moving swatch {SWATCH_PASSES} times?"
        if len(self._lamps) > 1 and self._technician.confirms(question):
            shots["swatch"] = self._by_lamp(bench.passes("swatch", SWATCH_PASSES, self._lamps))
        settings = dict(bench.camera.locked)
        notes = ShotNotes(pixel_format=self._format, scene=self._scene, camera_settings=settings)
        write_shots(folder, shots, notes)

    def _set_up(self, kind: Prop, instruction: str) -> None:
        """Show each try's level, clipping and focus, until there is one to keep."""
        while True:
            self._technician.lay(kind, instruction)
            try:
                self._review(kind, self._bench.sample(self._lamps))
            except InputError as fault:
                if not self._technician.tries_again(str(fault)):
                    raise
            else:
                if self._technician.confirms("  Keep it?"):
                    return

    def _review(self, kind: str, frames: dict[str, Exposure]) -> None:
        linear = linear_picture(frames[self._lamps[0]].pixels, self._format)
        write_image(self._view, picture_of(linear, self._scene))
        levels = {
            lamp: levels_of(frame.pixels, self._format, self._scene, self._imager)
            for lamp, frame in frames.items()
        }
        for lamp, level in levels.items():
            bar = "#" * round(20 * level.peak)
            self._technician.tell(
                f"  {lamp:<4}[{bar:<20}] peak {level.peak:4.0%}, clipped {level.clipped:.1%}"
            )
        if kind == "chart":
            self._check_focus(linear)
        self._check_levels(kind, levels)
        if kind == "chart":
            try:
                find_chart(linear)
            except InputError:
                raise InputError("no whole chart is in view; lay it flat, free of glare") from None

    def _check_focus(self, linear: Array) -> None:
        width_px = edge_width_px(linear, self._scene.view)
        limit_px = max(SHARP_ENOUGH_PX, Cells(*linear.shape[:2]).size_px / 2)
        self._technician.tell(f"  focus: edges {width_px:.1f} px wide, at most {limit_px:.0f}")
        if width_px > limit_px:
            raise InputError(
                "the chart is out of focus or absent; turn the lens for narrower edges"
            )

    def _check_levels(self, kind: str, levels: dict[str, Levels]) -> None:
        exposure_us = self._bench.config.camera.exposure_us
        for lamp, level in levels.items():
            if level.clipped > MAX_CLIPPED:
                raise InputError(
                    f"the picture clips under lamp {lamp}; remove the glare, or try "
                    f"camera.exposure_us = {0.7 * exposure_us:.0f} and calibrate again"
                )
        first = levels[self._lamps[0]]
        if kind == "belt" and first.mean.sum() > 0.95 * self._white_sum:
            raise InputError("the white sheet is still in view; take it off")
        if kind != "white":
            return
        self._white_sum = first.mean.sum()
        if first.mean.max() < 0.5 * first.peak:
            raise InputError("the white sheet does not cover the view; use a larger one")
        brightest = max(level.peak for level in levels.values())
        if brightest < 2 * LEAST_PEAK:
            better_us = exposure_us * BEST_PEAK / max(brightest, 0.05)
            raise InputError(
                f"white is only {brightest:.0%} of full scale; open the lens, or try "
                f"camera.exposure_us = {better_us:.0f} and calibrate again"
            )
        for lamp, level in levels.items():
            if level.peak < LEAST_PEAK:
                raise InputError(f"lamp {lamp} is dim or dead; turn it up, or check its wiring")

    def _by_lamp(self, bursts: list[dict[str, Exposure]]) -> ByLamp:
        return {lamp: [burst[lamp] for burst in bursts] for lamp in self._lamps}
