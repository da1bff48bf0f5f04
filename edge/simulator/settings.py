"""The [simulator] table of a station's configuration."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from edge.core.settings import Settings


def known_fault(text: str) -> str:
    from edge.simulator.faults import parse_fault  # Only a rehearsal loads the simulator.

    parse_fault(text)
    return text


class SimulatorSettings(Settings):
    clock: Literal["simulated", "real"] = Field(
        default="simulated",
        description="simulated: the belt waits when the computer is busy. real: it does not.",
    )
    pace: float = Field(
        default=1.0, ge=0, description="Simulated seconds per real second at most; 0: no limit."
    )
    parts: int | None = Field(
        default=None, ge=1, description="Stop after this many parts; by default, run on."
    )
    replay: Path | None = Field(
        default=None,
        description="A folder of images, or a video, to put on the belt, a part for each picture. "
        "By default the belt carries simulated pieces of dyed cloth.",
    )
    speed_mm_s: float = Field(default=400.0, gt=0, le=50_000, description="The belt's speed.")
    seed: int = Field(default=0, ge=0, description="The same seed gives the same parts.")
    transfer_ms: float = Field(
        default=6.0,
        ge=0,
        le=1000,
        description="How long the camera takes to send a frame: 6 for 640 x 512 at 12 bits over "
        'gigabit Ethernet, and 90 for 5 MP. With camera.trigger = "off" it runs freely.',
    )
    controller_pauses: bool = Field(
        default=True,
        description="The controller stops for up to 15 ms to collect garbage, as a Pico does.",
    )
    faults: tuple[Annotated[str, AfterValidator(known_fault)], ...] = Field(
        default=(),
        description='Faults to rehearse, such as ["gate-stuck", "encoder-slips=2"]; '
        "`shadeline demo --fault list` names them all.",
    )
    faults_from_m: float = Field(default=1.5, ge=0, description="They begin after this much belt.")
    faults_ramp_m: float = Field(
        default=8.0, ge=0, description="Faults of the light grow over this much more."
    )
