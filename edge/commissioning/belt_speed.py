"""The fastest that the belt may run, and what sets that limit."""

import math
from dataclasses import dataclass

from edge.imaging.grid import CELLS_ACROSS
from edge.station.settings import LineSettings
from edge.station.watch.belt import STEP_SHARE
from firmware_bridge.controller.messages import MAX_TICKS_PER_S

TIME_MARGIN = 2.0  # On the times that were measured here: the host has slow moments.
ROOM_SHARE = 0.7  # Of the view that a part leaves free; nearer its ends, good parts are held.
OVERLAP_SHARE = 0.1  # Of the view's length, which two frames of the belt must share
FASTER_CAMERA = "use a packed or smaller picture, a faster link, or a camera with a trigger"


@dataclass(frozen=True)
class SpeedLimit:
    mm_s: float
    cause: str
    remedy: str


def speed_limits(
    config: LineSettings,
    frame_gap_ms: int,
    lamps: int,
    inspect_s: float,
    round_trip_s: float,
    view_mm: float | None,
) -> list[SpeedLimit]:
    """Slowest first. Without the view's length, the limits of the optics are left out."""
    belt = config.belt
    part_mm = belt.cloth_length_mm or belt.max_part_mm
    pitch_mm = belt.cloth_length_mm or belt.max_part_mm + belt.min_gap_mm
    gap_s, gate_s = frame_gap_ms / 1e3, belt.gate_delay_ms / 1e3
    verdict_s = lamps * gap_s + TIME_MARGIN * (inspect_s + round_trip_s) + gate_s
    # A part's first frame shows the belt too; more are taken only where that leaves some unseen.
    belt_frames = math.ceil(pitch_mm / (STEP_SHARE * view_mm)) - 1 if view_mm else 1
    shares = [
        (
            belt.reject_mm - belt.camera_mm - part_mm / 2 - belt.min_gap_mm / 2,
            verdict_s,
            "the verdict must reach the gate before the part",
            "move the reject gate further from the camera",
        ),
        (
            pitch_mm,
            max((lamps + belt_frames) * gap_s, TIME_MARGIN * inspect_s),
            f"the station must keep up with one part every {pitch_mm:g} mm",
            f"space the parts out, use the GPU, or {FASTER_CAMERA}",
        ),
        (
            MAX_TICKS_PER_S / belt.ticks_per_mm,
            1.0,
            "the controller must count every tick of the encoder",
            "fit a coarser encoder",
        ),
    ]
    if belt.cloth_length_mm is None:
        cause = f"the gate must move within the {belt.min_gap_mm:g} mm between parts"
        shares.append((belt.min_gap_mm, gate_s, cause, "raise belt.min_gap_mm"))
    if view_mm:
        # Running freely, a camera takes each frame late in its lamp's time.
        late_s = 0.0 if config.camera.triggered else gap_s
        shares += [
            (
                min(ROOM_SHARE * max(view_mm - part_mm, 0), part_mm / 2 if late_s else part_mm),
                (lamps - 1) * gap_s + 2 * late_s,
                f"all of a part of {part_mm:g} mm must be in the view under every lamp",
                f"lower belt.max_part_mm, widen the view, or {FASTER_CAMERA}",
            ),
            (
                (1 - OVERLAP_SHARE) * view_mm,
                max(lamps, 2) * gap_s + late_s,
                "the camera must see all the belt between parts",
                f"widen the view, or {FASTER_CAMERA}",
            ),
            (
                view_mm / CELLS_ACROSS,
                config.camera.exposure_us / 1e6,
                "motion must not blur the picture",
                "shorten camera.exposure_us, and calibrate again",
            ),
        ]
    limits = [SpeedLimit(mm / s, cause, remedy) for mm, s, cause, remedy in shares if s > 0]
    return sorted(limits, key=lambda limit: limit.mm_s)
