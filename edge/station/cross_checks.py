"""The line's one door to the cross-checks: events and frames go in, and objections come out."""

import math
from collections.abc import Callable, Iterable, Iterator

from edge.checks.part import Sensed
from edge.checks.verdict import WHITE_GAINS, Finding
from edge.products.job import Job
from edge.station.bursts import Burst
from edge.station.entry import Entry
from edge.station.gate_check import GateCheck
from edge.station.hardware import Hardware, lamp_numbers
from edge.station.pairing import Pair
from edge.station.settings import LineSettings
from edge.station.watch.belt import BeltWatch, SensedParts
from edge.station.watch.light import LightWatch
from edge.station.watch.machinery import Machinery
from firmware_bridge.events import Connected, Entered, ExitChanged, LinkEvent, Lost


class CrossChecks:
    """The watches over the belt, the gate and the light, and what they have found."""

    def __init__(
        self, settings: LineSettings, hardware: Hardware, tell: Callable[[str, str], None]
    ) -> None:
        self._settings, self._link = settings.belt, hardware.link
        self._shows_belt = hardware.shows_belt
        self.machinery = Machinery(settings, tell, self._link.distrust)
        self.gates = GateCheck(settings.belt, self.machinery)
        self.light = LightWatch(settings.lamps.verify_every_h)
        self._belt = BeltWatch(settings.belt, self._link, self.machinery)
        self._job: Job | None = None

    def follow(self, job: Job | None, acting: bool) -> None:
        """At every step. With no job, the belt is not watched."""
        self.machinery.acting = acting
        if self._link.state is not None:
            self.machinery.controller(self._link.state)
        if job is self._job:
            return
        self._job, calibration = job, job.inspector.calibration if job else None
        if not (calibration and calibration.shows_belt and self._shows_belt):
            calibration = None
        self._belt.follow(calibration)
        sensitivity = job.inspector.sensitivity(job.specification) if job else None
        self.light.follow(calibration, sensitivity)

    def notice(self, event: LinkEvent, entries: Iterable[Entry]) -> None:
        if isinstance(event, Entered):
            self.machinery.entered()
        elif isinstance(event, ExitChanged):
            self.gates.exit_changed(event)
        elif isinstance(event, Lost):
            self.gates.lost(event, entries)
            self._belt.restart(event.position_mm)
        elif isinstance(event, Connected):
            self._belt.restart(math.inf)

    def see(self, pair: Pair, parts: SensedParts) -> None:
        """Any exposure. Raises InputError if its frame allows no measurement."""
        calibration, exposure = self._belt.calibration, pair.exposure
        if calibration and exposure and pair.report.lamp == lamp_numbers(calibration.lamps)[0]:
            frame = self._belt.see(exposure, pair.slack_mm, pair.arrived_ns, parts)
            self.light.see(frame, exposure.position_mm)

    def see_findings(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            if WHITE_GAINS in finding.figures:
                self.light.see_white(finding.figures[WHITE_GAINS])

    def sensed(self, entry: Entry, burst: Burst) -> Sensed | None:
        """What a part's checks may hold its frames against."""
        belt, cloth = self._settings, bool(self._settings.cloth_length_mm)
        lay_on_sensor = entry.position_mm <= self._belt.sensed_from_mm and not cloth
        if self._belt.calibration is None or lay_on_sensor:
            return None
        middle_mm = entry.position_mm + burst.length_mm / 2 + belt.camera_mm
        return Sensed(
            burst.length_mm, belt.min_gap_mm / 2, cloth, entry.exposures[0][1] - middle_mm
        )

    def objections(self) -> Iterator[Finding]:
        """To any part's passing now."""
        if fault := self.light.fault:
            yield Finding("uninspected", "not_graded", f"not graded: {fault}")
        if doubt := self.machinery.doubt:
            yield Finding("uninspected", "untracked", doubt)

    def reach_mm(self, entry: Entry) -> tuple[float, float]:
        """How far the camera saw a part reach ahead of its sensed edges, and behind."""
        (lead_mm, trail_mm), gap_mm = entry.span, self._settings.min_gap_mm
        if self._belt.calibration is not None:
            entry.seen = self._belt.extent(entry.span)
        elif not self._settings.cloth_length_mm:
            # A stored picture stands for its part and the belt round it.
            self._link.clear(lead_mm - 2 * gap_mm, trail_mm + 2 * gap_mm)
        return lead_mm - entry.extent[0], entry.extent[1] - trail_mm
