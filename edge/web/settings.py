"""The [page] table of a station's configuration."""

from pydantic import Field

from edge.core.settings import Settings


class PageSettings(Settings):
    enabled: bool = Field(default=True, description="Serve the read-only status page and /metrics.")
    host: str = Field(
        default="127.0.0.1",
        description='The address to listen on. "0.0.0.0" shows the page to the whole network.',
    )
    port: int = Field(default=8470, ge=0, le=65535, description="Its port; 0 takes any free one.")
