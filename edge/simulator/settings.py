"""The [simulator] table of a station's configuration."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from edge.core.settings import Settings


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
