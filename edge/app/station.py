"""A whole station: the line, wired to its products, its records and its outputs."""

import json
import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from edge.app.config import StationConfig, load_config
from edge.checks.part import PartReader
from edge.core.durable import file_stamp
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.store import MANIFEST
from edge.imaging.imager import open_imager
from edge.inspector import Inspector
from edge.outputs.mqtt import open_mqtt
from edge.outputs.plc import open_plc
from edge.outputs.systemd import Notifier
from edge.products.loading import check_calibrated
from edge.products.spares import Spares
from edge.products.watcher import JobWatcher
from edge.records.database import Database
from edge.records.writer import RecordWriter
from edge.station import requests
from edge.station.commands import Leave, SetMode, SetRequest, SetStop, SetVerification, SetWarning
from edge.station.hardware import Hardware, lamp_numbers
from edge.station.health import Condition
from edge.station.line import Line
from edge.station.liveness import StatusFile, as_seen, holding, is_hung, read_status
from edge.station.permit import read_stop, write_stop
from edge.station.reporting import Reporter
from edge.station.status import Status
from edge.station.watch.verification import read_verification
from edge.web.page import Page
from firmware_bridge.events import Origin

log = logging.getLogger(__name__)


class Station:
    """All of a station but its threads, so that a simulation can step it instead.

    The steps are `line.step`, `line.capture.step`, `line.inspection.step`, `jobs.poll` and
    `housekeep`.
    """

    def __init__(
        self,
        config_path: Path,
        config: StationConfig,
        hardware: Hardware,
        database: Callable[[Path], Database] = Database,
    ) -> None:
        self.folder = folder = StationFolder(config_path.parent)
        self._config, self._config_path = config, config_path
        self._config_stamp = file_stamp(config_path)
        self.link = link = hardware.link
        self.notifier = Notifier()
        self._request: requests.Request | None = None
        self._warning: str | None = None
        self._closing = ExitStack()
        self._ended: Status | None = None
        earlier = read_status(folder)
        self._status_file = StatusFile(folder)
        self._status_file.write(Status("starting"))  # Before the lock vouches for it
        self._closing.enter_context(holding(folder.line_lock))

        self.jobs = JobWatcher(
            folder,
            config.models.runner,
            lambda event: self.reporter.event(event),
            lambda: link.state.position_mm if link.state else None,
            self._check_fits,
        )
        self._closing.callback(self.jobs.close)
        spares = Spares(folder, self.jobs.open_bundles)
        self.records = RecordWriter(
            folder.records, config.records, log.warning, database=database, spares=spares
        )
        self._resume_position()
        self._saved_origin = link.origin
        self.reporter: Reporter = Reporter(self.records, lambda: link.last_known_mm)
        self.line = Line(config, hardware, self.jobs.schedule, self.reporter, self.records.last)

        self._verification_stamps: object = None
        self._follow_verification()
        self._stop = read_stop(folder)  # As it is on the disk
        self._resumed: str | None = None  # The status shows this very one for a step more.
        self.line.commands.put(SetStop(self._stop))

        if earlier.state == "stopped" and earlier.reason:
            self.reporter.tell("restarted", f"the station has restarted: {earlier.reason}")
        self.page = Page(config.page, folder.root, self.status)
        self._closing.callback(self.page.close)
        self.reporter.listeners.append(self.page.add)
        self._closing.enter_context(open_plc(config.plc, folder.root, self.status))
        if config.mqtt.host is not None:
            self._closing.callback(open_mqtt(config.mqtt, config.name, folder, self.status).close)

    def status(self) -> Status:
        """From any thread."""
        return self._ended or as_seen(self.line.status)

    def housekeep(self) -> None:
        """All that touches the disk or systemd; call it about ten times a second."""
        status, send = self.status(), self.line.commands.put
        if is_hung(status.stepped_s):  # The line cannot tell this itself.
            self.reporter.condition(Condition(status.state, status.reason))
        self._status_file.write(status)
        self.notifier.status(f"{status.state}: {status.reason}".removesuffix(": "))
        self.notifier.progress(status.progress_s)
        if (warning := self.records.warning) != self._warning:
            self._warning = warning
            send(SetWarning(warning))
        self._follow_mode()
        self._follow_verification()
        with suppress(OSError):
            self._follow_stop(status.stop)
        with suppress(OSError):  # A full disk must not stop inspection; the records warn of it.
            if self.link.origin != self._saved_origin:
                origin = self.link.origin
                self.folder.origin.write_text(json.dumps(vars(origin)))
                self._saved_origin = origin
        request = None
        with suppress(OSError):
            request = requests.serve(self.folder, self._request)
        if request is not self._request:
            self._request = request
            send(SetRequest(request))

    def drain(self) -> bool:
        """Call between steps until it is True: then nothing on the belt can still pass."""
        self.line.commands.put(Leave())
        return self.line.stopped

    def close(self, error: BaseException | None = None) -> None:
        """After the steps have ended. Without a drain, the next start records a gap."""
        self.line.close()
        with suppress(OSError):
            self._follow_stop(self.line.status.stop)
        crash = "" if error is None else f"it ended with an error: {str(error) or repr(error)}"
        counted = f"after {self.reporter.counts.parts} parts"
        self.reporter.tell("stopped", f"{counted}; {crash}" if crash else counted)
        self.records.close(clean=self.line.stopped)
        self._status_file.write(Status("stopped", crash))
        self._ended = replace(
            self.line.status, state="stopped", reason=crash, permit=False, stepped_s=None
        )
        self._closing.close()

    def _check_fits(self, inspector: Inspector) -> None:
        lamp_numbers(inspector.lamps)
        check_calibrated(self.folder, inspector, real=self._config.devices == "real")
        if (calibration := inspector.calibration) and calibration.shows_belt:
            shape = calibration.frame_shape or (0, 0)
            self._config.check_view(calibration.scene.view_length_mm(shape))
            # The line reads the belt on the CPU, and must not wait for that to be compiled.
            reader = PartReader(calibration, open_imager("cpu"), False, True, takes_grey=True)
            list(reader.plain_parts())

    def _follow_stop(self, stop: str | None) -> None:
        if self._stop is not None and not self.folder.stop.exists():
            self._stop, self._resumed = None, stop
            self.reporter.tell("resumed", "a person has resumed the line")
            self.line.commands.put(SetStop(None))
        elif stop is not None and self._stop is None and stop is not self._resumed:
            write_stop(self.folder, stop)
            self._stop = stop

    def _follow_verification(self) -> None:
        folder = self.folder
        stamps = file_stamp(folder.verification), file_stamp(folder.calibration / MANIFEST)
        if stamps != self._verification_stamps:
            known, self._verification_stamps = self._verification_stamps is not None, stamps
            try:
                last = read_verification(folder)
            except (InputError, OSError) as error:
                return log.warning("%s", error)
            self.line.commands.put(SetVerification(last))
            if known and last and last.product:
                self.reporter.tell("verified", f"{last.product}: {last.error_de00:.2f} dE00")

    def _follow_mode(self) -> None:
        stamp = file_stamp(self._config_path)
        if stamp != self._config_stamp:
            self._config_stamp = stamp
            try:
                self.line.commands.put(SetMode(load_config(self._config_path).mode))
            except (InputError, OSError) as error:
                log.warning("%s; the station runs on as it was", error)

    def _resume_position(self) -> None:
        last = self.records.last
        if last is not None and last.position_mm is not None:
            self.link.last_known_mm = last.position_mm + self._config.belt.reject_mm
        with suppress(OSError, ValueError, TypeError):  # Then it runs on from the last record.
            self.link.origin = Origin(**json.loads(self.folder.origin.read_text()))
