"""Asks the controller for exposures, and gathers the frames of each part or probe."""

from collections.abc import Callable
from dataclasses import dataclass, field

from edge.imaging.frames import LAMPS, Exposure
from edge.station.capture import Capture
from edge.station.hardware import controller_setup, lamp_numbers
from edge.station.pairing import WAIT_NS, Pair, Pairer
from edge.station.settings import LineSettings
from firmware_bridge.controller import messages as wire
from firmware_bridge.events import Connected, Decided, Exposed, LinkEvent
from firmware_bridge.link import Link

DARK = "dark"
MISSES_BEFORE_RECONNECTING = 3
RECONNECT_EVERY_NS = (
    1_000_000_000  # The exposures that a reconnection costs must not cause another.
)
LATE_REPORT_NS = WAIT_NS + 50_000_000  # After this, the link lost the frame and not the camera.
PROBE_TIMEOUT_NS = 400_000_000  # On top of the time that its exposures take
STALLED = "the camera gives no frame in time; check its trigger, or raise lamps.frame_gap_ms"


@dataclass(eq=False)
class Burst:
    """One frame under each of some lamps."""

    number: int  # The part's, or the probe's
    is_probe: bool
    lamps: tuple[str, ...]
    asked_ns: int
    frames: dict[str, Exposure] = field(default_factory=dict)
    problem: str | None = None
    last_frame_ns: int = 0
    length_mm: float = 0.0
    slack_mm: float = 0.0


class Bursts:
    """The bursts that have been asked for and are not yet whole."""

    def __init__(self, link: Link, capture: Capture, settings: LineSettings) -> None:
        self._link, self._capture, self._settings = link, capture, settings
        self._pairer = Pairer(self.gap_ms)
        self._open: dict[tuple[bool, int], Burst] = {}
        self.misses = 0  # Exposures in a row that gave no usable frame
        self._reconnect_at_ns = 0

    @property
    def stalled(self) -> bool:
        return self.misses >= MISSES_BEFORE_RECONNECTING

    @property
    def gap_ms(self) -> int:
        return self._link.setup.frame_gap_ms

    def unfinished(self, pair: Pair) -> Burst | None:
        """The part's burst that this exposure joined, if more are to come."""
        is_part = pair.report.subject == wire.OF_PART
        burst = self._open.get((False, pair.report.number)) if is_part else None
        waits = burst and not burst.problem and 0 < len(burst.frames) < len(burst.lamps)
        return burst if waits else None

    def of_part(self, part: int, lamps: tuple[str, ...], now_ns: int) -> None:
        self._link.expose(part, lamp_numbers(lamps))
        self._open[False, part] = Burst(part, False, lamps, now_ns)

    def probe(self, lamps: tuple[str, ...], now_ns: int) -> Burst:
        """Of whatever is under the camera now. No lamps: one frame in the dark."""
        number = self._link.probe(lamp_numbers(lamps))
        burst = self._open[True, number] = Burst(number, True, lamps or (DARK,), now_ns)
        return burst

    def notice(self, event: LinkEvent) -> None:
        if isinstance(event, Exposed):
            self._pairer.add_report(event)
        elif isinstance(event, Decided):
            self._open.pop((False, event.part), None)
        elif isinstance(event, Connected):
            self._pairer.restart()
            self._open = {key: burst for key, burst in self._open.items() if burst.is_probe}

    def finished(
        self, now_ns: int, each: Callable[[Pair], None] = lambda pair: None
    ) -> list[Burst]:
        """Those that have every frame, or a problem. `each` gets every exposure as it is paired."""
        self._follow_camera()
        while self._capture.frames:
            self._pairer.add_frame(self._capture.frames.popleft())
        state = self._link.state
        for pair in self._pairer.pairs(now_ns, state.speed_mm_s if state else 0.0):
            self._count_misses(pair, now_ns)
            self._take(pair)
            each(pair)
        done = []
        for key, burst in list(self._open.items()):
            allowed_ns = PROBE_TIMEOUT_NS + len(burst.lamps) * 1_000_000 * self.gap_ms
            if burst.is_probe and not burst.problem and now_ns - burst.asked_ns > allowed_ns:
                burst.problem = "the controller did not strobe the lamps"
            if burst.problem or len(burst.frames) == len(burst.lamps):
                done.append(self._open.pop(key))
        return done

    def _follow_camera(self) -> None:
        """Only an open camera knows how long its frames take."""
        facts = self._capture.facts
        if facts and (gap_ms := self._settings.frame_gap_ms(facts.least_gap_ms)) != self.gap_ms:
            self._link.setup = controller_setup(self._settings, gap_ms)
            self._pairer.set_gap(gap_ms)

    def _count_misses(self, pair: Pair, now_ns: int) -> None:
        if pair.exposure:
            self.misses = 0
        elif now_ns - pair.report.host_ns < 1_000_000 * self.gap_ms + LATE_REPORT_NS:
            self.misses += 1
            if self.stalled and pair.report.host_ns > self._reconnect_at_ns:
                self._reconnect_at_ns = now_ns + RECONNECT_EVERY_NS
                self._capture.reconnect(STALLED)

    def _take(self, pair: Pair) -> None:
        burst = self._open.get((pair.report.subject == wire.OF_PROBE, pair.report.number))
        if burst is None or burst.problem or pair.report.subject == wire.OF_BELT:
            return
        lamp = burst.lamps[len(burst.frames)]
        if pair.exposure is None:
            burst.problem = f"lamp {lamp}: {pair.problem}"
        elif (DARK, *LAMPS)[pair.report.lamp] != lamp:
            burst.problem = f"lamp {lamp}: the controller lit another lamp"
        else:
            burst.frames[lamp], burst.last_frame_ns = pair.exposure, pair.arrived_ns
            burst.length_mm, burst.slack_mm = pair.report.length_mm, pair.slack_mm
