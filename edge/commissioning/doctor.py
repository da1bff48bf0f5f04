"""Try each part of a station, and go on after a failure, so that one run names them all."""

import shutil
import time
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from edge.bundle.trust import trusted_keys
from edge.calibration.model import Calibration, station_calibration
from edge.calibration.patches import linear_picture
from edge.commissioning.belt_speed import speed_limits
from edge.commissioning.bench import Bench
from edge.commissioning.diagnosis import Diagnoses, Diagnosis, tried
from edge.commissioning.exercise import exercise
from edge.commissioning.jetson import check_computer
from edge.commissioning.kernel_check import check_kernels
from edge.commissioning.lamp_check import check_lamps
from edge.commissioning.levels import picture_of
from edge.core.durable import scratch_beside, write_synced
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.files.images import write_image
from edge.imaging.frames import Exposure, PixelFormat
from edge.imaging.imager import open_imager
from edge.inspector import Inspector
from edge.products.loading import check_calibrated, load_for_station
from edge.products.state import read_state
from edge.station.capture import check_camera
from edge.station.liveness import read_status
from edge.station.permit import read_stop
from edge.station.settings import LineSettings
from edge.station.watch.machinery import ENCODER_SILENT, SENSOR_BLOCKED

LEAST_FREE_MB = 500
SLOW_LINK_MS = 10.0
TIMINGS = 5


class Doctor:
    """One examination. There is no bench where the simulator replays images."""

    def __init__(
        self,
        folder: StationFolder,
        config: LineSettings,
        open_bench: Callable[[], AbstractContextManager[Bench]] | None,
        exercising: bool = False,
    ) -> None:
        self._exercising = exercising
        self._folder, self._config, self._open_bench = folder, config, open_bench
        self._real = config.devices == "real"
        # What earlier checks found, for later ones; None where they failed.
        self._calibration: Calibration | None = None
        self._inspector: Inspector | None = None
        self._round_trip_s: float | None = None
        self._frames: dict[str, Exposure] | None = None

    def examine(self) -> Diagnoses:
        yield from check_computer()
        yield from tried("disk", self._disk, "give this user the folder, on a writable disk")
        yield from tried("keys", self._keys, "copy the .pub file into the trusted folder again")
        yield from tried("calibration", self._calibrated, "calibrate again")
        yield from tried("gate", self._gate, "run shadeline resume")
        if (mode := self._config.mode) != "inspect":
            remedy = "run shadeline mode inspect"
            yield Diagnosis("mode", "warning", f"it is in {mode}, so every part passes", remedy)
        status = read_status(self._folder)
        if status.state != "stopped":
            if status.state == "fault":
                yield Diagnosis.failure("line", status.reason, "stop the station and run doctor")
            yield Diagnosis("devices", "skipped", "the station is using them", "stop it first")
            return
        yield from tried("runner", self._runner, 'set models.runner = "cpu", or mend CUDA')
        yield from tried("model", self._model, "flash the bundle again")
        try:
            yield from tried("devices", self._devices, "check the cables")
        finally:
            if self._inspector:
                self._inspector.close()

    def _disk(self) -> Diagnoses:
        probe = scratch_beside(self._folder.config)
        try:
            write_synced(probe, bytes(4096))
        finally:
            probe.unlink(missing_ok=True)
        records = self._folder.records
        free_mb = shutil.disk_usage(records if records.exists() else self._folder.root).free / 1e6
        used_mb = sum(path.stat().st_size for path in records.rglob("*") if path.is_file()) / 1e6
        cap_mb = self._config.records.size_cap_mb
        detail = f"{free_mb / 1e3:.1f} GB free; records hold {used_mb:.0f} of {cap_mb:.0f} MB"
        if free_mb < LEAST_FREE_MB:
            yield Diagnosis("disk", "failed", detail, "free some space, or fit a larger disk")
        elif free_mb - LEAST_FREE_MB < cap_mb - used_mb:
            remedy = f"set records.size_cap_mb under {free_mb + used_mb - LEAST_FREE_MB:.0f}"
            yield Diagnosis("disk", "warning", f"{detail}, which would overfill it", remedy)
        else:
            yield Diagnosis("disk", "ok", detail)

    def _keys(self) -> Diagnoses:
        yield Diagnosis("keys", "ok", f"{len(trusted_keys(self._folder))} trusted")

    def _calibrated(self) -> Diagnoses:
        remedy = f"run shadeline calibrate --station {self._folder.root}"
        calibration = self._calibration = station_calibration(self._folder)
        if calibration is None:
            yield Diagnosis("calibration", "warning", "there is none yet", remedy)
            return

        detail = f"{calibration.id}, lamps {', '.join(calibration.lamps)}"
        if calibration.is_measured:
            detail += f", held-out error {calibration.manifest.held_out_de00:.2f} dE00"
        if self._real:
            calibration.check_references()
        self._config.check_view(calibration.scene.view_length_mm(calibration.frame_shape or (0, 0)))
        if calibration.scene.white is None or calibration.scene.mm_per_px is None:
            detail += "; without a white reference and a scale, flicker and motion go uncorrected"
            remedy = f"set scene.white and scene.mm_per_px, and {remedy}"
            yield Diagnosis("calibration", "warning", detail, remedy)
        elif self._real and calibration.scene != self._config.scene:
            yield Diagnosis(
                "calibration", "warning", "[scene] has changed since it was made", remedy
            )
        else:
            yield Diagnosis("calibration", "ok", detail)

    def _gate(self) -> Diagnoses:
        belt = self._config.belt
        if stop := read_stop(self._folder):
            raise InputError(stop)
        if belt.exit_mm is None and not belt.cloth_length_mm:
            remedy = "fit one past the reject gate, and set belt.gate_to_exit_mm"
            yield Diagnosis(
                "gate", "warning", "with no exit sensor, a stuck gate goes unnoticed", remedy
            )

    def _runner(self) -> Diagnoses:
        imager, cpu = open_imager(self._config.models.runner), open_imager("cpu")
        yield Diagnosis("runner", "ok", imager.name)
        if imager.name != cpu.name:
            yield from check_kernels(imager, cpu)

    def _model(self) -> Diagnoses:
        state = read_state(self._folder)
        if state.active is None:
            yield Diagnosis("model", "warning", "none is flashed", "train, export and flash one")
            return
        loaded = load_for_station(self._folder, state.active, self._config.models.runner)
        self._inspector = loaded.inspector
        check_calibrated(self._folder, loaded.inspector, self._real)
        start_s = time.perf_counter()
        self._inspector.self_test()
        took_ms = 1e3 * (time.perf_counter() - start_s)
        took = f"passes its self-test on {self._inspector.runner}, in {took_ms:.0f} ms"
        yield Diagnosis("model", "ok", f"{state.product} ({state.active}) {took}")

    def _devices(self) -> Diagnoses:
        if self._open_bench is None:
            yield Diagnosis("devices", "skipped", "the simulator replays images in their place")
            return
        with self._open_bench() as bench:
            [camera] = tried("camera", lambda: self._camera(bench), "check [camera]")
            yield camera
            if camera.result == "ok":
                yield from tried("settings", lambda: self._settings(bench), "calibrate again")
            yield from tried("link", lambda: self._link(bench), "check controller.port")
            if camera.result != "ok" or self._round_trip_s is None:
                yield Diagnosis("lamps", "skipped", "they need the camera and the link")
            else:
                yield from tried("lamps", lambda: self._lamps(bench), "check the trigger wire")
            yield from tried("model", self._model_fits, "calibrate the station")
            yield from tried("belt speed", lambda: self._belt_speed(bench), "flash another model")
            if self._exercising and self._round_trip_s is not None:
                yield from tried("exercise", lambda: exercise(bench), "check the controller")

    def _camera(self, bench: Bench) -> Diagnoses:
        form = bench.camera.pixel_format
        simulated = "" if self._real else "simulated, "
        sites = "mono" if form.mono else form.bayer or "RGB"
        gap_ms = self._config.frame_gap_ms(bench.camera.least_gap_ms)
        detail = f"{simulated}{sites}, {form.bits or 8} bits, {form.encoding}, "
        detail += f"{gap_ms} ms from one exposure to the next"
        yield Diagnosis("camera", "ok", detail)

    def _settings(self, bench: Bench) -> Diagnoses:
        # A calibration that is refused must not judge the lamps.
        calibration, self._calibration = self._calibration, None
        check_camera(calibration, bench.camera)
        self._calibration = calibration
        if calibration and calibration.camera_settings:
            yield Diagnosis("settings", "ok", "the camera's are those of the calibration")
        elif calibration:
            detail = "the calibration came from files, so a change of exposure would go unnoticed"
            yield Diagnosis("settings", "warning", detail, "calibrate from the station's camera")

    def _model_fits(self) -> Diagnoses:
        if self._inspector and self._frames and self._calibration:
            if missing := set(self._inspector.lamps) - set(self._frames):
                raise InputError(f"it needs lamp {min(missing)}; add that to lamps.fitted")
            self._inspector.measure({lamp: self._frames[lamp] for lamp in self._inspector.lamps})
        yield from ()

    def _link(self, bench: Bench) -> Diagnoses:
        bench.connect()
        slowest_ms = max(bench.round_trip_ms() for _ in range(TIMINGS))
        self._round_trip_s = slowest_ms / 1e3
        state, detail = bench.link.state, f"the controller answers within {slowest_ms:.1f} ms"
        if state and (state.encoder_silent or state.sensor_blocked):
            fault = ENCODER_SILENT if state.encoder_silent else SENSOR_BLOCKED
            yield Diagnosis.failure("link", fault, "check its wiring")
        elif slowest_ms > SLOW_LINK_MS:
            yield Diagnosis("link", "warning", detail, "plug it in directly, not through a hub")
        else:
            yield Diagnosis("link", "ok", detail)

    def _lamps(self, bench: Bench) -> Diagnoses:
        form, scene = bench.camera.pixel_format, bench.config.scene
        frames = bench.sample(self._config.lamps.fitted)
        first, view = next(iter(frames.values())).pixels, self._folder.view
        write_image(view, picture_of(linear_picture(first, form), scene))
        yield Diagnosis("picture", "ok", f"{first.shape[1]}x{first.shape[0]}; see {view}")
        if self._calibration:
            self._calibration.check_shape(first.shape)
        self._frames, drift_warning = frames, self._config.lamps.drift_warning
        dark = bench.expose(None)
        yield from check_lamps(frames, dark, form, scene, self._calibration, drift_warning)

    def _belt_speed(self, bench: Bench) -> Diagnoses:
        if self._frames is None or self._round_trip_s is None:
            yield Diagnosis("belt speed", "skipped", "it needs frames from the camera")
            return
        scene, shape = bench.config.scene, next(iter(self._frames.values())).pixels.shape
        lamps = len(self._inspector.lamps if self._inspector else self._frames)
        inspect_s = self._time_inspection(self._frames, bench.camera.pixel_format)
        length_mm, gap_ms = scene.view_length_mm(shape), bench.link.setup.frame_gap_ms
        self._config.check_view(length_mm)
        limit = speed_limits(self._config, gap_ms, lamps, inspect_s, self._round_trip_s, length_mm)[
            0
        ]
        detail = f"at most {limit.mm_s:.0f} mm/s ({0.06 * limit.mm_s:.1f} m/min): {limit.cause}"
        if self._inspector is None or length_mm is None:
            missing = "a model" if self._inspector is None else "scene.mm_per_px"
            detail += f"; it may be lower once there is {missing}"
            yield Diagnosis("belt speed", "warning", detail, "run doctor again then", limit.mm_s)
        else:
            yield Diagnosis("belt speed", "ok", detail, f"to go faster, {limit.remedy}", limit.mm_s)

    def _time_inspection(self, frames: dict[str, Exposure], form: PixelFormat) -> float:
        """An empty belt spares a model most of its work, so its self-test is counted as well."""
        imager, seconds = open_imager("cpu"), []
        for _ in range(TIMINGS):
            start = time.perf_counter()
            for frame in frames.values():
                imager.reduce(frame.pixels, form)
            if self._inspector:
                self._inspector.self_test()
            seconds.append(time.perf_counter() - start)
        return float(np.median(seconds))
