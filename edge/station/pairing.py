"""Gives each frame to the exposure that made it.

Order cannot be trusted: a trigger may be missed, a frame lost, a report delayed. So frames and the
controller's reports are put on one clock, and a frame that fits no report is given to none.
"""

from collections import deque
from dataclasses import dataclass

from edge.cameras.camera import Frame
from edge.imaging.frames import Exposure
from firmware_bridge.clock_map import ClockMap
from firmware_bridge.events import Exposed

WAIT_NS = 250_000_000  # For a frame's report, or a report's frame
WAITING_FRAMES = 4
NO_FRAME = "no frame came; if this goes on, raise lamps.frame_gap_ms"
SLACK_NS = 3_000_000  # A report's time is late by the link's least delay.


@dataclass(frozen=True)
class Pair:
    report: Exposed
    exposure: Exposure | None  # None: there is no usable frame,
    problem: str = ""  # and this is why.
    arrived_ns: int = 0
    slack_mm: float = 0.0  # A camera that runs freely tells its position only to this.


class Pairer:
    """The frames and reports that wait for each other."""

    def __init__(self, frame_gap_ms: int) -> None:
        self.set_gap(frame_gap_ms)
        self._reports: deque[Exposed] = deque()
        self._frames: deque[tuple[int, Frame]] = deque(maxlen=WAITING_FRAMES)
        self._connection: int | None = None
        self._camera_clock = ClockMap()
        self._missed: int | None = None  # Triggers less exposures, at the last pair

    def set_gap(self, frame_gap_ms: int) -> None:
        self._gap_ns = 1_000_000 * frame_gap_ms
        self._slack_ns = min(SLACK_NS, self._gap_ns // 4)

    def restart(self) -> None:
        """The controller's reports and count of triggers begin again."""
        self._reports.clear()
        self._missed = None

    def add_report(self, report: Exposed) -> None:
        self._reports.append(report)

    def add_frame(self, frame: Frame) -> None:
        if frame.connection != self._connection:
            self._connection, self._camera_clock, self._missed = frame.connection, ClockMap(), None
        time_ns = frame.host_ns - frame.transfer_ns
        if frame.camera_ns is not None:  # Exact, however long the frame lay in a buffer
            self._camera_clock.observe(frame.camera_ns, time_ns)
            time_ns = self._camera_clock.host_ns(frame.camera_ns)
        self._frames.append((time_ns, frame))

    def pairs(self, now_ns: int, speed_mm_s: float) -> list[Pair]:
        """Every report gets one Pair, in order."""
        found = []
        while self._reports:
            report = self._reports[0]
            if not self._frames:
                if now_ns - report.host_ns < self._gap_ns + WAIT_NS:
                    break
                found.append(Pair(self._reports.popleft(), None, NO_FRAME))
                continue
            time_ns, frame = self._frames[0]
            if self._too_early(time_ns, frame, report):
                self._frames.popleft()
            elif time_ns >= report.host_ns + self._gap_ns - self._slack_ns:
                found.append(Pair(self._reports.popleft(), None, NO_FRAME))
            else:
                self._frames.popleft()
                found.append(self._pair(self._reports.popleft(), frame, speed_mm_s))
        while self._frames and not self._reports and now_ns - self._frames[0][0] > WAIT_NS:
            self._frames.popleft()
        return found

    def _too_early(self, time_ns: int, frame: Frame, report: Exposed) -> bool:
        if frame.exposed_after_ns is not None:  # It ran freely: all of it must have been lit.
            return frame.exposed_after_ns < report.host_ns
        return time_ns < report.host_ns - self._slack_ns

    def _pair(self, report: Exposed, frame: Frame, speed_mm_s: float) -> Pair:
        if frame.repeated:
            return Pair(report, None, "the camera repeated an earlier frame")
        position_mm, slack_mm = report.position_mm, 0.0
        if frame.exposed_after_ns is not None:
            began_ns = frame.host_ns - frame.transfer_ns
            middle_ns = (frame.exposed_after_ns + began_ns) / 2
            position_mm += speed_mm_s * (middle_ns - report.host_ns) / 1e9
            slack_mm = abs(speed_mm_s) * (began_ns - middle_ns) / 1e9
        elif frame.counter is not None and frame.camera_ns is None:
            # By arrival alone, a late frame looks like the one after a missed trigger.
            before, self._missed = self._missed, report.trigger - frame.counter
            if before not in (None, self._missed):
                return Pair(report, None, "the frame may be an earlier exposure's")
        return Pair(report, Exposure(frame.pixels, position_mm), "", frame.host_ns, slack_mm)
