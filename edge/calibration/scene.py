"""What is fixed in the camera's view: the belt, the references and the scale."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from edge.core.errors import InputError
from edge.core.settings import Settings


def _ordered(box: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    left, top, right, bottom = box
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise ValueError("give left, top, right, bottom as shares of the frame, from 0 to 1")
    return box


Region = Annotated[tuple[float, float, float, float], AfterValidator(_ordered)]


def overlap(first: Region | None, second: Region | None) -> bool:
    if first is None or second is None:
        return False
    return all(first[axis] < second[axis + 2] and second[axis] < first[axis + 2] for axis in (0, 1))


class Scene(Settings):
    view: Region = Field(
        default=(0.0, 0.0, 1.0, 1.0),
        description="Where the belt is: left, top, right, bottom as shares of the frame.",
    )
    white: Region | None = Field(default=None, description="The white reference beside the belt.")
    black: Region | None = Field(default=None, description="The black reference beside the belt.")
    mm_per_px: float | None = Field(default=None, gt=0, description="The scale at the belt.")
    travel: Literal["down", "up", "left", "right"] = Field(
        default="down", description="The way that parts move through the picture."
    )

    @property
    def along(self) -> int:
        """Which of a point's x and y runs along the belt."""
        return int(self.travel in ("down", "up"))

    def check_references(self) -> None:
        if lacks := [name for name in ("white", "black", "mm_per_px") if not getattr(self, name)]:
            raise InputError(
                f"without scene.{', scene.'.join(lacks)}, a station cannot check its lamps and its "
                "belt; fill in [scene] in station.toml, and run shadeline calibrate --station"
            )

    def view_length_mm(self, frame_shape: tuple[int, ...]) -> float | None:
        """Along the belt; None without a scale."""
        if self.mm_per_px is None:
            return None
        left, top, right, bottom = self.view
        if self.along:
            return (bottom - top) * frame_shape[0] * self.mm_per_px
        return (right - left) * frame_shape[1] * self.mm_per_px
