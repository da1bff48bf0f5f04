"""The fastest that the belt may run, and what sets that limit."""

from dataclasses import dataclass

from edge.imaging.grid import CELLS_ACROSS
from edge.station.settings import LineSettings
from edge.station.watch.belt import STEP_SHARE
from firmware_bridge.controller.messages import MAX_TICKS_PER_S

TIME_MARGIN = 2.0  # On the times that were measured here: the host has slow moments.
BURST_TRAVEL_SHARE = 0.2  # Of the view's length, from a part's first exposure to its last


@dataclass(frozen=True)
class SpeedLimit:
    mm_s: float
    cause: str
    remedy: str


def speed_limits(
    config: LineSettings,
    lamps: int,
    inspect_s: float,
    round_trip_s: float,
    view_mm: float | None,
) -> list[SpeedLimit]:
    """Slowest first. Without the view's length, the limits of the optics are left out."""
    belt = config.belt
    part_mm = belt.cloth_length_mm or belt.max_part_mm
    pitch_mm = belt.cloth_length_mm or belt.max_part_mm + belt.min_gap_mm
    gap_s, gate_s = config.frame_gap_ms / 1e3, belt.gate_delay_ms / 1e3
    verdict_s = lamps * gap_s + TIME_MARGIN * (inspect_s + round_trip_s) + gate_s
    shares = [
        (
            belt.reject_mm - belt.camera_mm - part_mm / 2 - belt.min_gap_mm / 2,
            verdict_s,
            "the verdict must reach the gate before the part",
            "move the reject gate further from the camera",
        ),
        (
            pitch_mm,
            max((lamps + 1) * gap_s, TIME_MARGIN * inspect_s),  # One more frame is of the belt.
            f"the station must keep up with one part every {pitch_mm:g} mm",
            "shorten lamps.frame_gap_ms, use the GPU, or space the parts out",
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
        shares += [
            (
                BURST_TRAVEL_SHARE * view_mm,
                (lamps - 1) * gap_s,
                "every lamp must see the same cloth",
                "shorten lamps.frame_gap_ms, or widen the view",
            ),
            (
                (1 - STEP_SHARE) * view_mm,
                gap_s,
                "the camera must see all the belt between parts",
                "shorten lamps.frame_gap_ms, or widen the view",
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
