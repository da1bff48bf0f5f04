"""What a stone job says about its features and its classes."""

from typing import Annotated, Literal

from pydantic import Field

from edge.core.settings import Settings

Statistic = Literal["mean", "deviation", "maximum"]
Gate = Annotated[int, Field(ge=1, le=3)]
Action = Literal["pass", "reject"] | Gate

MIDDLE, LOGITS = "middle", "logits"


class Backbone(Settings):
    """How a tile becomes features. The model's ONNX graph does all of it."""

    name: str = "convnext_tiny.fb_in22k"
    # MIDDLE: every activation in the middle of the network. LOGITS: the paper's. Or module names.
    taps: tuple[str, ...] = Field(default=(MIDDLE,), min_length=1)
    statistics: tuple[Statistic, ...] = Field(default=("mean",), min_length=1)
    # Average with a second view, so that the way the veins lean does not matter.
    two_views: bool = True


PAPER_BACKBONE = Backbone(name="resnet50", taps=(LOGITS,), two_views=False)
