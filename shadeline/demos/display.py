"""The live view of a demo's line, in the terminal."""

from collections import deque
from types import TracebackType

import cv2
from rich.color import Color
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.style import Style
from rich.table import Table
from rich.text import Text

from edge.app.station import Station
from edge.core.arrays import Array
from edge.core.workers import Repeater
from edge.records.record import Draw, Record

COLOURS = {"pass": "green", "reject": "red", "review": "yellow", "uninspected": "magenta"}
ROWS, VIEW_COLUMNS = 10, 26
KEPT_PICTURES = 48


class Display:
    """The latest verdicts, redrawn ten times a second. It also keeps the first parts' pictures."""

    def __init__(self, shown: bool) -> None:
        console = Console(stderr=True)
        self.live = shown and console.is_terminal
        self.pictures: dict[int, Array] = {}
        self._station: Station | None = None
        self._recent: deque[Record] = deque(maxlen=ROWS)
        self._draw: Draw | None = None
        self._live = Live(console=console, auto_refresh=False) if self.live else None
        self._thread = Repeater("display", self._redraw, 0.1)

    def __enter__(self) -> "Display":
        if self._live:
            self._live.start()
        self._thread.start()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._thread.close()
        if self._live:
            self._live.stop()

    def follow(self, station: Station) -> None:
        self._station = station
        station.reporter.listeners.append(self._add)

    def _add(self, record: Record, draw: Draw | None) -> None:
        self._recent.appendleft(record)
        self._draw = draw or self._draw
        if draw and len(self.pictures) < KEPT_PICTURES:
            self.pictures[record.part] = draw()

    def _redraw(self) -> None:
        if self._live and self._station:
            self._live.update(self._view(self._station), refresh=True)

    def _view(self, station: Station) -> RenderableType:
        status, counts = station.status(), station.reporter.counts
        heading = Text(f"{status.state}  {status.speed_mm_s:.0f} mm/s  ", "bold")
        totals = (counts.passed, counts.rejected, counts.review, counts.uninspected)
        for (outcome, colour), total in zip(COLOURS.items(), totals, strict=True):
            heading.append(f" {outcome} {total} ", colour)
        rows = Table.grid(padding=(0, 1))
        for record in list(self._recent):
            verdict = record.verdict
            reason = Text(verdict.reason, no_wrap=True, overflow="ellipsis")
            rows.add_row(
                str(record.number), Text(verdict.outcome, COLOURS[verdict.outcome]), reason
            )
        both = Table.grid(padding=(0, 2))
        both.add_column(width=VIEW_COLUMNS)
        both.add_row(_blocks(self._draw()) if self._draw else "", rows)
        return Group(heading, both)


def _blocks(picture: Array) -> Text:
    """Two pixels to a character."""
    small = cv2.resize(picture, (VIEW_COLUMNS, 2 * ROWS), interpolation=cv2.INTER_AREA).tolist()
    text = Text(no_wrap=True)
    for upper, lower in zip(small[::2], small[1::2], strict=True):
        for above, below in zip(upper, lower, strict=True):
            text.append("▀", Style(color=Color.from_rgb(*above), bgcolor=Color.from_rgb(*below)))
        text.append("\n")
    text.rstrip()
    return text
