"""The running lot as the records have it, kept up to date by reading only what is new."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from edge.checks.specification import Specification
from edge.core.arrays import Array
from edge.core.events import Event
from edge.records.reader import RecordReader, Selection, Stored
from edge.records.rows import FIGURES
from edge.reports.chart import Chart, Series
from edge.reports.parts import OUTCOMES
from edge.reports.trend import COMPONENTS, Gauge, component_limits, gauges
from edge.web.live import ago

TREND_PARTS = 100
ALARMS = ("alarm", "restarted", "rolled_back")
_MOST_ALARMS = 50


@dataclass
class Lot:
    """The counts and latest figures of one product's lot."""

    selection: Selection
    moved: int  # The last event that moved parts, which may have changed these counts
    tally: Counter[tuple[str, str | None, str | None]] = field(default_factory=Counter)
    figures: Array = field(default_factory=lambda: np.zeros(0, FIGURES))
    last_id: int = 0
    last_held: Stored | None = None

    def read_on(self, reader: RecordReader) -> None:
        new, groups = replace(self.selection, after_id=self.last_id), "outcome, code, label"
        rows = reader.select(f"{groups}, count(*), max(id)", new, groups, groups).fetchall()
        self.last_id = reader.last_ids()[0]
        self.tally.update({tuple(row[:3]): row[3] for row in rows})
        if held := [row[4] for row in rows if row[0] != "pass"]:
            self.last_held = next(reader.records(Selection(ids=(max(held),))))
        if rows:
            latest = reader.select("figures", new, f"id DESC LIMIT {TREND_PARTS}").fetchall()
            added = np.frombuffer(b"".join(each for (each,) in reversed(latest)), FIGURES)
            self.figures = np.concatenate([self.figures, added])[-TREND_PARTS:]

    @property
    def counts(self) -> dict[str, int]:
        counts = dict.fromkeys(OUTCOMES, 0)
        for (outcome, _, _), count in self.tally.items():
            counts[outcome] += count
        return counts

    @property
    def reasons(self) -> list[tuple[str | None, int]]:
        held = (key for key in self.tally if key[0] != "pass")
        return sum((Counter({key[1]: self.tally[key]}) for key in held), Counter()).most_common()

    @property
    def classes(self) -> list[tuple[str | None, int]]:
        named = (key for key in self.tally if key[2] is not None)
        return sorted(sum((Counter({key[2]: self.tally[key]}) for key in named), Counter()).items())

    def gauges(self, specification: Specification) -> list[Gauge]:
        return gauges(self.figures, specification)

    def chart(self, specification: Specification) -> Chart:
        figures = self.figures[np.isfinite(self.figures["dl"])]
        limits = component_limits(figures["standard_lab"][-1].astype(float), specification)
        ends = [(end, f"line{at}") for at, span in enumerate(limits.values()) for end in span]
        # One part of quite another shade must not flatten the rest.
        most = 1.3 * max(abs(end) for end, _ in ends)
        series = [
            Series(
                title,
                f"line{at}",
                list(enumerate(figures[name].clip(-most, most).tolist(), 1 - len(figures))),
            )
            for at, (name, title) in enumerate(COMPONENTS.items())
        ]
        title = "CIELAB units, by parts ago"
        return Chart(title, series, (-TREND_PARTS, 0), (-most, most), ago, ends, (620, 215))


def followed(lot: Lot | None, reader: RecordReader, product: str, name: str) -> Lot:
    selection = Selection(product, name)
    moved = max((number for number, _, _ in reader.numbered_events(1, ("moved",))), default=0)
    same = lot and (lot.selection, lot.moved) == (selection, moved)
    if not (lot and same and lot.last_id <= reader.last_ids()[0]):
        lot = Lot(selection, moved)
    lot.read_on(reader)
    return lot


def open_alarms(reader: RecordReader) -> list[tuple[int, float, Event]]:
    """Since the last acknowledgement, the latest first."""
    since = max(
        (number for number, _, _ in reader.numbered_events(1, ("acknowledged",))), default=0
    )
    return [each for each in reader.numbered_events(_MOST_ALARMS, ALARMS) if each[0] > since]
