"""What the cross-checks have found wrong with the encoder, the sensors and the gate."""

from collections import deque
from collections.abc import Callable
from statistics import median

from edge.station.settings import LineSettings
from edge.station.watch.things import Span
from firmware_bridge.events import ControllerState

WARNING_NS = 5_000_000_000
_AGREEMENTS = 3  # Frames in a row, before a doubted encoder is believed again
# A tape is good to 2 mm, and a sensor's edge to about as much.
_CAMERA_WARNING_MM, _CAMERA_FAULT_MM, _EXIT_WARNING_MM = 4.0, 6.0, 6.0
_CLOTH_MEASURED_MM = 250.0
_CLOTH_LEAST_SHARE = 0.025  # Cloth stretches, and the scale was set with a ruler.

_CHECK_ENCODER = "check its wheel, its cable and belt.ticks_per_mm"
ENCODER_SILENT = "the encoder is silent while the belt moves; check its coupling and cable"
NOT_AS_COUNTED = f"the goods do not move as the encoder counts; {_CHECK_ENCODER}"
MISPLACED = f"parts miss the camera by the encoder's count; {_CHECK_ENCODER}, and belt.camera_mm"
MISTIMED = f"parts miss the exit sensor by the encoder's count; {_CHECK_ENCODER}, and that sensor"
SLIPPING = f"the encoder slips a little; {_CHECK_ENCODER}"
SENSOR_BLOCKED = "the part sensor is blocked; clean it, and check its cable"
SENSOR_MISSED = "the camera found a part that the part sensor missed; check the sensor and the belt"
SENSOR_FLICKERS = (
    "the part sensor sees only some of a part; check it, and that no hole crosses its beam"
)
SENSOR_SILENT = "the part sensor misses every part that the camera finds; check the sensor"
GATE_PASSES = (
    "the reject gate let something through, or the exit sensor is blocked; mend that, and take out "
    "what got past the gate"
)
NOT_AT_EXIT = "a passed part did not reach the exit sensor; check the reject gate and that sensor"


class Machinery:
    """Three grades of trouble: a warning; a fault, in which the belt runs on and all is rejected
    until the devices agree again; and a stop, which only a person ends."""

    def __init__(
        self, settings: LineSettings, tell: Callable[[str, str], None], distrust: Callable[[], None]
    ) -> None:
        self._belt, self._most_lost = settings.belt, settings.alarms.reject_run
        self._tell, self._distrust = tell, distrust
        self.stop: str | None = None
        self.now_ns = 0
        self.acting = True  # In shadow, nothing stops the belt.
        self.resume()

    def resume(self) -> None:
        self.stop = None
        self.doubt: str | None = None  # Why the encoder is not believed
        self._controller_fault: str | None = None
        self._warnings: dict[str, int] = {}  # Until when
        self._agreed = self._missed = self._not_at_exit = 0
        self._lost = 0.0  # Parts that faults have cost lately
        self._at_camera_mm: deque[float] = deque(maxlen=5)
        self._at_exit_mm: deque[float] = deque(maxlen=3)
        self._cloth_mm: deque[tuple[float, float]] = deque(maxlen=16)  # Counted and seen

    @property
    def fault(self) -> str | None:
        return self._controller_fault or self.doubt or (SENSOR_SILENT if self._missed > 1 else None)

    @property
    def exit_sensor_works(self) -> bool:
        return not self._not_at_exit

    @property
    def warnings(self) -> dict[str, str]:
        return {text: text for text, until_ns in self._warnings.items() if self.now_ns < until_ns}

    def controller(self, state: ControllerState) -> None:
        blocked = SENSOR_BLOCKED if state.sensor_blocked else None
        self._controller_fault = ENCODER_SILENT if state.encoder_silent else blocked

    def entered(self) -> None:
        """A fault must not send a whole lot to the reject bin."""
        self._lost += self.fault is not None
        if self.fault and self._lost >= self._most_lost:
            self.halt(self.fault)

    def passed(self) -> None:
        """Slowly, since a slight fault comes and goes."""
        self._lost = max(self._lost - 0.1, 0)

    def halt(self, why: str) -> None:
        if self.acting and self.stop is None:
            self.stop = f"{why}; then run shadeline resume"
            self._tell("belt_stopped", why)

    def disbelieve(self, why: str) -> None:
        self._agreed = 0
        if self.doubt is None:
            self.doubt = why
            self._at_camera_mm.clear()
            self._distrust()
        if self._belt.cloth_length_mm:  # Cloth cannot be diverted meanwhile.
            self.halt(why)

    def moved_as_counted(self) -> None:
        self._agreed += 1
        measured = len(self._at_camera_mm) > 1 and not self._past(self._camera_fault_mm())
        if self.doubt and self._agreed >= _AGREEMENTS and measured:
            self.doubt = None

    def cloth_moved(self, counted_mm: float, seen_mm: float) -> None:
        self._cloth_mm.append((counted_mm, seen_mm))
        counted = seen = 0.0
        for each_counted, each_seen in reversed(self._cloth_mm):
            counted, seen = counted + each_counted, seen + each_seen
            if counted >= _CLOTH_MEASURED_MM:
                allowed = max(_CLOTH_LEAST_SHARE, self._allowed_share())
                if abs(seen / counted - 1) > allowed:
                    self.disbelieve(NOT_AS_COUNTED)
                elif abs(seen / counted - 1) > 0.6 * allowed:
                    self._warn(SLIPPING)
                return

    def sensed(self, sensed: Span | None, seen: Span) -> None:
        """The camera and the part sensor saw the same part. None: its length is not known."""
        self._missed = 0
        if sensed is None:
            return
        self._at_camera_mm.append(_sticks_out_mm(sensed, seen))
        if len(self._at_camera_mm) > 2 and self._past(self._camera_fault_mm()):
            self.disbelieve(MISPLACED)
        elif len(self._at_camera_mm) > 2 and self._past(_CAMERA_WARNING_MM):
            self._warn(SLIPPING)

    def sensed_in_part(self) -> None:
        self._warn(SENSOR_FLICKERS)

    def unsensed(self) -> None:
        self._missed += 1
        if self._warnings.get(SENSOR_MISSED, 0) <= self.now_ns:
            self._tell("alarm", SENSOR_MISSED)
        self._warn(SENSOR_MISSED)

    def at_exit(self, sensed: Span | None, seen: Span) -> None:
        """A passed part should have gone by the exit sensor. None: it did not."""
        if sensed is None:
            self._not_at_exit += 1
            self._tell("alarm", NOT_AT_EXIT)
            self._warn(NOT_AT_EXIT)
            if self._not_at_exit > 1:
                self.halt(NOT_AT_EXIT)
            return
        self._not_at_exit = 0
        self._at_exit_mm.append(_sticks_out_mm(sensed, seen))
        if len(self._at_exit_mm) > 2 and abs(median(self._at_exit_mm)) > _EXIT_WARNING_MM:
            self._warn(SLIPPING)

    def _allowed_share(self) -> float:
        """Of slip: from the camera to the gate it must stay within a part's room."""
        return self._belt.min_gap_mm / 2 / (self._belt.reject_mm - self._belt.camera_mm)

    def _camera_fault_mm(self) -> float:
        return max(_CAMERA_FAULT_MM, self._allowed_share() * self._belt.camera_mm)

    def _past(self, limit_mm: float) -> bool:
        return abs(median(self._at_camera_mm)) > limit_mm

    def _warn(self, text: str) -> None:
        self._warnings[text] = self.now_ns + WARNING_NS


def _sticks_out_mm(sensed: Span, seen: Span) -> float:
    """Signed. A beam may see less of a part than the camera does, but never more."""
    return max(sensed[1] - seen[1], 0) - max(seen[0] - sensed[0], 0)
