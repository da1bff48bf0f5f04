"""A whole station, as four step functions: threads drive them, or a simulation does."""

import json
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

from edge.app.config import StationConfig, load_config
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.outputs.log import EventLog
from edge.outputs.plc import open_mirror
from edge.products.job import Job
from edge.products.watcher import JobWatcher
from edge.records.database import Database
from edge.records.writer import RecordWriter
from edge.station import requests
from edge.station.capture import Capture
from edge.station.hardware import Hardware, lamp_numbers
from edge.station.health import Health
from edge.station.inspection import Inspection
from edge.station.ledger import Ledger
from edge.station.line import Line, Stages
from edge.station.reporting import Reporter
from edge.station.status import Status, write_status
from edge.web.page import StatusPage
from firmware_bridge.events import Origin
from firmware_bridge.modbus import PlcSnapshot

DRAIN_NS = 3_000_000_000
FAREWELL_NS = 300_000_000
STOPPED = "the station stopped before the part reached the gate"


class Station:
    """The steps are `capture.step`, `inspection.step`, `step` and `housekeep`."""

    def __init__(
        self,
        config_path: Path,
        config: StationConfig,
        hardware: Hardware,
        log: EventLog,
        database: Callable[[Path], Database] = Database,
    ) -> None:
        self.folder, self._config_path = StationFolder(config_path.parent), config_path
        self._config, self._config_stamp = config, config_path.stat().st_mtime_ns
        self.link, self._clock, self._log = hardware.link, hardware.clock, log
        self.wake: Callable[[], None] = lambda: None  # Called when `step` has new work
        self._started_ns = self._stepped_ns = self._clock.now_ns()
        self._stop_at_ns: int | None = None
        self._last_to_drain = 0
        self._written: object = None
        self._closing = ExitStack()

        self.records = RecordWriter(
            self.folder.records, config.records, log.warning, database=database
        )
        self.reporter = reporter = Reporter(self.records, log, lambda: self.link.last_known_mm)
        self._resume_position()
        self._saved_origin = self.link.origin
        self.capture = Capture(hardware.camera, lambda: self.wake())
        self.inspection = Inspection(self._clock, lambda: self.wake())
        self.jobs = JobWatcher(
            self.folder,
            config.models,
            reporter.job_event,
            lambda: self.link.last_known_mm,
            accept=_check_lamps,
        )
        self._closing.callback(self.jobs.close)
        self._ledger = Ledger(self.records.last, config, reporter.record, reporter.gap)
        self._health = Health(config, lambda text: reporter.event("alarm", text))
        stages = Stages(self.capture, self.inspection, self.jobs, self._ledger, self._health)
        self.line = Line(config, hardware, stages)
        self.page = StatusPage(config.page, self.status, log.warning)
        self._closing.callback(self.page.close)
        reporter.listeners += [
            self.page.add,
            lambda record, _: self._health.recorded(record.verdict, self._stepped_ns),
        ]
        self._mirror = open_mirror(config.plc, log.warning)
        if self._mirror is not None:
            self._closing.callback(self._mirror.close)

    def step(self) -> None:
        self._stepped_ns = self._clock.now_ns()
        self.line.step()
        self.reporter.condition(self.line.condition)

    def housekeep(self) -> None:
        """All that touches the disk or the PLC; call it about ten times a second."""
        status = self.status()
        self.line.warning = self.records.warning
        if self._mirror is not None:
            self._mirror.publish(self._plc_snapshot(status))
        with suppress(OSError):  # A full disk must not stop inspection; the records warn of it.
            self.line.request = requests.serve(self.folder, self.line.request)
            self._follow_mode()
            self._write_status(status)
            if self.link.origin != self._saved_origin:
                self.folder.origin.write_text(json.dumps(vars(self.link.origin)))
                self._saved_origin = self.link.origin

    def drain(self) -> bool:
        """Call between steps until it is True: then nothing on the belt can still pass."""
        now_ns, state = self._clock.now_ns(), self.link.state
        if self._stop_at_ns is None:
            self.line.draining, self._last_to_drain = True, self._ledger.next_part
            self._stop_at_ns = now_ns + DRAIN_NS
        if state is None or self.link.problem:
            return True
        if self.line.leaving:
            return not state.host_alive or now_ns >= self._stop_at_ns
        waiting = [
            part for part in self._ledger.entries.values() if part.part < self._last_to_drain
        ]
        at_rest = not state.speed_mm_s and all(part.verdict or not part.task for part in waiting)
        if not waiting or at_rest or now_ns >= self._stop_at_ns:
            self.line.leaving, self._stop_at_ns = True, now_ns + FAREWELL_NS
        return False

    def close(self) -> None:
        """After the steps have ended. Without a drain, the next start records a gap."""
        state = self.link.state
        revoked = state is not None and not state.host_alive
        self._ledger.abandon(STOPPED, "rejected" if revoked else "unknown")
        self.reporter.event("stopped", f"after {self.reporter.counts.parts} parts")
        self.records.close(clean=self.line.draining)
        self._closing.close()

    def status(self) -> Status:
        """From any thread."""
        line, job, last, state = self.line, self.line.job, self.reporter.last, self.link.state
        return Status(
            state=line.condition.state,
            reason=line.condition.reason,
            name=self._config.name,
            mode=line.mode,
            simulated=self._config.devices == "simulator",
            active=job.bundle_id if job else None,
            calibration=job.calibration_id if job else None,
            product=job.product if job else "",
            lot=job.lot if job else "",
            roll=job.roll if job else "",
            runner=job.inspector.runner if job else "",
            counts=self.reporter.counts,
            last_part=last.part if last else None,
            last_outcome=last.verdict.outcome if last else None,
            position_mm=self.link.last_known_mm,
            speed_mm_s=state.speed_mm_s if state else 0.0,
            drift=self._health.drift,
            warnings=line.condition.warnings,
            queued=self.inspection.queued,
            latency_ms=last.latency_ms if last else None,
            uptime_s=(self._stepped_ns - self._started_ns) / 1e9,
        )

    def _write_status(self, status: Status) -> None:
        """Once a second, or at a change: flash memory wears out."""
        summary = int(time.monotonic()), status.state, status.active, status.lot, status.roll
        if summary != self._written:
            write_status(self.folder, status)
            self._written = summary

    def _plc_snapshot(self, status: Status) -> PlcSnapshot:
        counts, last = status.counts, self.reporter.last
        totals = counts.parts, counts.passed, counts.rejected, counts.review, counts.uninspected
        if last is None:
            return PlcSnapshot(status.state, *totals)
        return PlcSnapshot(status.state, *totals, last.part, last.verdict.outcome)

    def _follow_mode(self) -> None:
        stamp = self._config_path.stat().st_mtime_ns
        if stamp != self._config_stamp:
            self._config_stamp = stamp
            try:
                mode = load_config(self._config_path).mode
            except InputError as error:
                self._log.warning(f"{error}; the station runs on as it was")
                return
            if mode != self.line.mode:
                self.line.mode = mode
                self.reporter.event("mode", mode)

    def _resume_position(self) -> None:
        last = self.records.last
        if last is not None and last.position_mm is not None:
            self.link.last_known_mm = last.position_mm + self._config.belt.reject_mm
        with suppress(OSError, ValueError, TypeError):  # Then it runs on from the last record.
            self.link.origin = Origin(**json.loads(self.folder.origin.read_text()))


def _check_lamps(job: Job) -> None:
    lamp_numbers(job.inspector.lamps)
