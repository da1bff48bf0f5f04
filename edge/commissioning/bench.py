"""Takes single shots with a station's camera and lamps, while the station is not running."""

from collections.abc import Callable, Iterable
from typing import Literal, Protocol, TypeVar

from edge.calibration.model import Calibration
from edge.core.errors import InputError
from edge.imaging.frames import Exposure
from edge.station.bursts import DARK, STALLED, Burst, Bursts
from edge.station.capture import Capture, check_camera
from edge.station.hardware import Hardware, lamp_numbers
from edge.station.permit import controller_mode, get_consent
from edge.station.settings import LineSettings
from firmware_bridge.controller import messages as wire
from firmware_bridge.events import ControllerState, Entered

STEP_S = 0.002
CONNECT_S = 3.0
TRIES = 3  # A camera often loses its first frame.

PART_TIMEOUT_S = 60.0
WARMING_PAUSE_S = 0.2  # The lamps' rated duty

T = TypeVar("T")
Sample = dict[str, Exposure]
Prop = Literal[
    "chart", "white", "belt", "swatch", "standard", "card_at_sensor", "card_at_exit", "no_card",
    "push",
]  # fmt: skip


class Technician(Protocol):
    """Whoever handles things at the station: a person at a terminal, or the simulator."""

    def tell(self, text: str) -> None: ...

    def lay(self, prop: Prop, instruction: str) -> None:
        """Put it under the camera. Returns once that is done."""

    def send(self, prop: Prop, instruction: str) -> None:
        """Put it on the moving belt, or do it, while the station looks on."""

    def agrees(self, question: str) -> bool:
        """Only a plain yes counts."""

    def saw(self, device: str, question: str) -> bool:
        """Whether a gate or lamp has just worked."""

    def confirms(self, question: str) -> bool: ...

    def tries_again(self, fault: str) -> bool: ...

    def permits_belt(self) -> bool:
        """Whether all are clear of the belt, so that it may start."""


class Bench:
    """A stopped station's camera and lamps, worked by hand. It passes no part.

    It works only inside its calls, on the caller's thread.
    """

    def __init__(self, hardware: Hardware, config: LineSettings, technician: Technician) -> None:
        self.camera, self.link, self._clock = hardware.camera, hardware.link, hardware.clock
        self.config, self.technician = config, technician
        self._consent = False
        self._capture = Capture(self.camera, lambda: None)
        self._bursts = Bursts(self.link, self._capture, config)
        self._wanted: tuple[str, ...] = ()  # The lamps for each part that enters

    def connect(self) -> None:
        """Also after a pause, in which the controller will have given the host up."""
        self.link.round_trip_ns = None

        def answered(_: list[Burst]) -> bool:
            link, state = self.link, self.link.state
            return (
                link.round_trip_ns is not None
                and link.is_set_up
                and bool(state and state.host_alive)
            )

        if not self._until(answered, CONNECT_S):
            raise InputError(self.link.problem or "the controller is slow; check its cable")

    def get_ready(self, calibration: Calibration | None = None) -> None:
        """Refuse a camera that no longer fits `calibration`, and warm the lamps up."""
        check_camera(calibration, self.camera)
        lamps = self.config.lamps
        self.technician.tell(f"The lamps strobe for {lamps.warm_up_s:g} s, to warm up.")
        warm_at_ns = self._clock.now_ns() + round(1e9 * lamps.warm_up_s)
        while self._clock.now_ns() < warm_at_ns:
            self.sample(lamps.fitted)
            self.wait(WARMING_PAUSE_S)

    def passes(self, prop: Prop, count: int, lamps: tuple[str, ...]) -> list[Sample]:
        """One piece several times, moving as on the line. Cloth has no sensor to wait for."""
        if self.config.belt.cloth_length_mm:
            instruction = "Jog plain, even cloth under the camera, at the speed of the line."
            self.technician.lay(prop, instruction)
            return [self.sample(lamps) for _ in range(count)]
        self._ask_once()
        samples = []
        for number in range(1, count + 1):
            instruction = "put the swatch on the belt, the same way round."
            self.technician.send(prop, f"  Pass {number} of {count}: {instruction}")
            samples.append(self.next_part(lamps))
        return samples

    def wait(self, seconds: float) -> None:
        self._until(lambda _: None, seconds)

    def watch(self, wanted: Callable[[ControllerState], bool], timeout_s: float) -> bool:
        self.connect()
        return bool(self._until(lambda _: self.link.state and wanted(self.link.state), timeout_s))

    def flash(self, lamp: str, count: int) -> None:
        """For the eye, so it needs no camera."""
        self.connect()
        for _ in range(count):
            self.link.probe(lamp_numbers((lamp,)))
            self.wait(WARMING_PAUSE_S)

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
            allowed_s = CONNECT_S + len(lamps) * self._bursts.gap_ms / 1e3
            self._until(lambda done: any(each.is_probe for each in done), allowed_s)
            if burst.frames and not burst.problem:
                return burst.frames
        raise InputError(self._capture.problem or STALLED)

    def next_part(self, lamps: Iterable[str], timeout_s: float = PART_TIMEOUT_S) -> Sample:
        """Runs the belt, once the technician agrees, and exposes a part as the station would."""
        self._ask_once()
        self.connect()
        self.link.led, self._wanted = wire.WARNING, tuple(lamps)
        self.link.mode = controller_mode(grading=False, consent=self._consent)

        def first_whole(done: list[Burst]) -> dict[str, Exposure] | None:
            whole = [
                b for b in done if not b.problem and not b.is_probe and b.lamps == self._wanted
            ]
            return whole[0].frames if whole else None

        frames = self._until(first_whole, timeout_s)
        self.link.led, self._wanted = wire.STARTING, ()
        self.link.mode = controller_mode(grading=False, consent=False)
        if frames is None:
            raise InputError(
                self._capture.problem
                or (STALLED if self._bursts.misses else None)
                or f"no part came in {timeout_s:g} s; run the belt and put one on it"
            )
        return frames

    def _ask_once(self) -> None:
        if not self._consent:
            get_consent(self.technician.permits_belt)
            self._consent = True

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
