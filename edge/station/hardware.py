"""What a station is given to work with, and the controller's set-up for it."""

import time
from dataclasses import dataclass
from typing import Protocol

from edge.cameras.guard import GuardedCamera
from edge.core.errors import InputError
from edge.imaging.frames import LAMPS
from edge.station.settings import LineSettings
from firmware_bridge.controller import messages as wire
from firmware_bridge.link import Link

JITTER_MM = 5.0
STALL_SPEED_MM_S = 40.0
STROBE_MARGIN_US = 300
CLOTH_OUTPUTS = {"mark": wire.MARK, "alarm": wire.ALARM, "stop": wire.STOP}


class Clock(Protocol):
    def now_ns(self) -> int:
        """Monotonic, and the clock that the camera stamps frames with."""

    def sleep(self, seconds: float) -> None: ...


class SystemClock:
    def now_ns(self) -> int:
        return time.monotonic_ns()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


@dataclass(frozen=True)
class Hardware:
    camera: GuardedCamera
    link: Link
    clock: Clock
    shows_belt: bool = True  # False: the camera gives a stored picture for each part.

    def close(self) -> None:
        self.link.close()
        self.camera.close()


def lamp_numbers(lamps: tuple[str, ...]) -> list[int]:
    if not set(lamps) <= set(LAMPS) or len(lamps) > wire.LAMPS:
        raise InputError(f"the line cannot light {', '.join(lamps)}; use {', '.join(LAMPS)}")
    return [LAMPS.index(lamp) + 1 for lamp in lamps]


def open_link(path: str, config: LineSettings, clock: Clock) -> Link:
    setup = controller_setup(config, config.frame_gap_ms())
    return Link(path, setup, config.belt.ticks_per_mm, clock.now_ns)


def controller_setup(config: LineSettings, frame_gap_ms: int) -> wire.Setup:
    belt, camera = config.belt, config.camera

    def ticks(distance_mm: float) -> int:
        return min(round(distance_mm * belt.ticks_per_mm), 1 << 31)

    sort1, sort2, sort3 = (*belt.sort_gates_mm, 0, 0, 0)[: wire.SORT_GATES]
    # A camera that runs freely needs the lamp lit until a whole frame has fallen within it.
    whole_gap_us = 1e3 * frame_gap_ms - config.lamps.lead_us - STROBE_MARGIN_US
    strobe_us = camera.exposure_us + STROBE_MARGIN_US if camera.triggered else whole_gap_us
    return wire.Setup(
        camera=ticks(belt.camera_mm),
        reject=ticks(belt.reject_mm),
        sort1=ticks(sort1),
        sort2=ticks(sort2),
        sort3=ticks(sort3),
        max_part=ticks(belt.max_part_mm),
        min_gap=ticks(belt.min_gap_mm),
        exit_sensor=ticks(belt.exit_mm or 0),
        cloth_length=ticks(belt.cloth_length_mm or 0),
        cloth_output=CLOTH_OUTPUTS[belt.cloth_output],
        jitter=ticks(JITTER_MM),
        stall_speed=ticks(STALL_SPEED_MM_S),
        gate_delay_ms=belt.gate_delay_ms,
        gate_max_on_ms=belt.gate_max_on_ms,
        strobe_us=min(round(strobe_us), wire.MAX_STROBE_US),
        lead_us=config.lamps.lead_us,
        frame_gap_ms=frame_gap_ms,
    )
