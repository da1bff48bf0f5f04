"""The [records] table of a station's configuration."""

from pydantic import Field

from edge.core.settings import Settings


class RecordSettings(Settings):
    size_cap_mb: float = Field(
        default=20_000,
        ge=1,
        description="The most that records may take. Old pictures go first, then old measurements.",
    )
    keep_passed_one_in: int = Field(
        default=100,
        ge=1,
        description="Keep the picture of one passed part in this many. All others keep theirs.",
    )
