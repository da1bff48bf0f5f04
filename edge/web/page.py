"""The station's side of the operator's page. `server` is the process that serves it."""

import base64
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from pydantic import Field

from edge.core.settings import Settings
from edge.outputs.feed import Feed, Update
from edge.records.record import Draw, Record
from edge.station.status import Status

log = logging.getLogger(__name__)


class PageSettings(Settings):
    enabled: bool = Field(default=True, description="Serve the operator's page and /metrics.")
    host: str = Field(
        default="127.0.0.1",
        description='The address to listen on. "0.0.0.0" shows the page to the whole network.',
    )
    port: int = Field(default=8470, ge=0, le=65535, description="Its port; 0 takes any free one.")
    names: tuple[str, ...] = Field(
        default=(), description="Names that it may be opened by, besides the computer's own."
    )


class Page:
    """The page's process, and what it is told of the line."""

    def __init__(self, settings: PageSettings, station: Path, status: Callable[[], Status]) -> None:
        self.url: str | None = None
        self._status, self._told = status, ""
        self._last: Record | None = None
        self._frames: deque[tuple[Record, Draw]] = deque(maxlen=1)
        setup = {"settings": settings.model_dump(), "station": str(station.resolve())}
        self.feed = (
            Feed("edge.web.server", setup, self._update, self._hear) if settings.enabled else None
        )

    def add(self, record: Record, picture: Draw | None = None) -> None:
        self._last = record
        if picture and self.feed:
            self._frames.append((record, picture))

    def close(self) -> None:
        if self.feed:
            self.feed.close()

    def _hear(self, line: str) -> None:
        if line.startswith("http://"):
            self.url = line
            log.info("the operator's page is at %s", line)
        elif line != self._told:
            log.warning("%s", line)
        self._told = line

    def _update(self) -> Update:
        from edge.files.images import encode_image  # Reading a configuration needs no OpenCV.

        update: Update = {"status": asdict(self._status())}
        if verdict := self._last and self._last.verdict:
            update["last"] = {"score": verdict.score, "confidence": verdict.confidence}
        if self._frames:
            record, draw = self._frames.popleft()
            with suppress(Exception):  # The records warn of a model that cannot draw.
                jpeg = base64.b64encode(encode_image(draw(), ".jpg")).decode()
                update["frame"] = {"number": record.number, "jpeg": jpeg}
        return update
