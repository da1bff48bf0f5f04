"""Takes single shots with a station's camera and lamps, while the station is not running."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from edge.app.config import StationConfig
from edge.core.errors import InputError
from edge.imaging.frames import Exposure
from edge.station.bursts import DARK, STALLED, Burst, Bursts
from edge.station.capture import Capture
from edge.station.hardware import Hardware
from firmware_bridge.controller import messages as wire
from firmware_bridge.events import Entered

STEP_S = 0.002
CONNECT_S = 3.0
TRIES = 3  # A camera often loses its first frame.

T = TypeVar("T")


class Bench:
    """It works only inside its calls, on the caller's thread. It passes no part."""

    def __init__(self, hardware: Hardware, config: StationConfig) -> None:
        self.camera, self.link, self._clock = hardware.camera, hardware.link, hardware.clock
        self._capture = Capture(self.camera, lambda: None)
        self._bursts = Bursts(self.link, self._capture, config.frame_gap_ms)
        self._wanted: tuple[str, ...] = ()  # The lamps for each part that enters

    def connect(self) -> None:
        """Also after a pause, in which the controller will have given the host up."""
        self.link.round_trip_ns = None

        def answered(_: list[Burst]) -> bool:
            state = self.link.state
            return bool(self.link.round_trip_ns is not None and state and state.host_alive)

        if not self._until(answered, CONNECT_S):
            raise InputError(self.link.problem or "the controller is slow; check its cable")

    def round_trip_ms(self) -> float:
        self.connect()
        return (self.link.round_trip_ns or 0) / 1e6

    def expose(self, lamp: str | None) -> Exposure:
        """None: in the dark."""
        return self.sample(() if lamp is None else (lamp,))[lamp or DARK]

    def sample(self, lamps: Iterable[str]) -> dict[str, Exposure]:
        lamps = tuple(lamps)
        for _ in range(TRIES):
            self.connect()
            burst = self._bursts.probe(lamps, self._clock.now_ns())
            self._until(lambda done: any(each.is_probe for each in done), CONNECT_S)
            if burst.frames and not burst.problem:
                return burst.frames
        raise InputError(self._capture.problem or STALLED)

    def next_part(self, lamps: Iterable[str], timeout_s: float = 60.0) -> dict[str, Exposure]:
        """Permits the line to run, and exposes the next part as the station would."""
        self.connect()
        self.link.led, self.link.mode, self._wanted = wire.WARNING, wire.ACTING, tuple(lamps)

        def first_whole(done: list[Burst]) -> dict[str, Exposure] | None:
            whole = [
                b for b in done if not b.problem and not b.is_probe and b.lamps == self._wanted
            ]
            return whole[0].frames if whole else None

        frames = self._until(first_whole, timeout_s)
        self.link.led, self.link.mode, self._wanted = wire.STARTING, wire.HOLDING, ()
        if frames is None:
            raise InputError(
                self._capture.problem
                or (STALLED if self._bursts.misses else None)
                or f"no part came in {timeout_s:g} s; run the belt and put one on it"
            )
        return frames

    def _until(self, found: Callable[[list[Burst]], T], timeout_s: float) -> T | None:
        give_up_ns = self._clock.now_ns() + round(1e9 * timeout_s)
        while (now_ns := self._clock.now_ns()) < give_up_ns:
            for event in self.link.poll():
                self._bursts.notice(event)
                if isinstance(event, Entered) and self._wanted:
                    self._bursts.of_part(event.part, self._wanted, now_ns)
            self._capture.step(0)
            if result := found(self._bursts.finished(now_ns)):
                return result
            self._clock.sleep(STEP_S)
        return None
