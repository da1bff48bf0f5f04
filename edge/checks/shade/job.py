"""What a plant asks of a shade."""

from pydantic import Field

from edge.colour.difference import Formula
from edge.colour.spectra import DAYLIGHT, Viewing
from edge.core.settings import Settings

REVIEW_BAND = 0.15  # Either side of the tolerance
OTHER_ILLUMINANT_FACTOR = 1.5
MAX_MASKED = 0.2


class FabricJob(Settings):
    formula: Formula = "de00"
    tolerance: float = Field(default=1.0, gt=REVIEW_BAND, le=20)
    viewing: Viewing = DAYLIGHT
