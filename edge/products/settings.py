"""The station's settings for running and receiving models."""

from pathlib import Path

from pydantic import Field

from edge.checks.check import RunnerName
from edge.core.settings import Settings


class ModelSettings(Settings):
    runner: RunnerName = Field(
        default="auto",
        description="What runs the models: auto takes the fastest present; "
        "tensorrt, cuda or cpu is that runner or an error.",
    )
    sticks: tuple[Path, ...] = Field(
        default=(Path("/media"),),
        description="Folders under which USB sticks are mounted. Newer bundles that a trusted key "
        "signed are installed from them; [] turns that off.",
    )
