"""Each screen of the page, as HTML."""

import re
import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from edge.checks.specification import Specification
from edge.colour.difference import unit_of
from edge.colour.spaces import hex_codes
from edge.core import store
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.products.changes import classes_of, taught_lab
from edge.products.state import StationState, read_state
from edge.records.corrections import classes_for, stored_part
from edge.records.reader import RecordReader, Selection
from edge.reports.evidence import specification_of
from edge.reports.rendering import render
from edge.reports.trend import component_limits
from edge.web.live import Live
from edge.web.lot import Lot, followed, open_alarms
from edge.web.reasons import REASONS

FRESH_S = 0.1
LISTED_PARTS, LISTED_EVENTS, LISTED_ROLLS = 24, 30, 6
HELD = ("reject", "review", "uninspected")
_LIKE_IT_WITHIN = 20_000  # Parts


class Screens:
    """All viewers share one reading of the records."""

    def __init__(self, station: StationFolder, live: Live) -> None:
        self.station, self.live = station, live
        self._lock, self._read_s = threading.RLock(), 0.0
        self._lot: Lot | None = None
        self._shared: dict[str, Any] = {}
        self._fragments: dict[str, str] = {}

    def fragments(self, screen: str) -> str:
        """What changes by itself, on this screen."""
        with self._lock:
            shared = self.shared()
            if screen not in self._fragments:
                self._fragments[screen] = render("edge.web", "live.html", screen=screen, **shared)
            return self._fragments[screen]

    def shared(self) -> dict[str, Any]:
        with self._lock:
            if time.monotonic() - self._read_s > FRESH_S:
                self._shared, self._fragments = self._read(), {}
                self._read_s = time.monotonic()
            return self._shared

    def _read(self) -> dict[str, Any]:
        status, state, alarms, trouble = self.live.status, StationState(), [], None
        try:
            state = read_state(self.station)
        except InputError as error:
            trouble = str(error)
        if not status.active and state.orders:  # It is chosen, but not yet loaded.
            order = state.orders[0]
            names = {"lot": order.lot, "roll": order.roll, "customer": order.customer}
            status = replace(status, product=state.product_of(order), **names)  # type: ignore[arg-type]
        with suppress(InputError), RecordReader(self.station.records) as reader:
            self._lot = followed(self._lot, reader, status.product, status.lot)
            alarms = open_alarms(reader)
        product = state.products.get(status.product)
        terms = product.customers.get(status.customer, product.specification) if product else None
        lot = self._lot or Lot(Selection(), 0)
        return {
            "live": self.live,
            "status": status,
            "state": state,
            "trouble": trouble,
            "lot": lot,
            "terms": terms or Specification(),
            "gauges": lot.gauges(terms) if terms and terms.tolerance else [],
            "alarms": alarms,
            "reasons": REASONS,
            "unit_of": unit_of,
            "swatch": lambda lab: hex_codes([lab])[0],
        }

    def _page(self, screen: str, **values: Any) -> str:
        with self._lock:
            return render("edge.web", f"{screen}.html", screen=screen, **self.shared(), **values)

    def line(self) -> str:
        return self._page("line")

    def teach(self) -> str:
        return self._page("teach")

    def message(self, text: str) -> str:
        return self._page("message", text=text)

    def held(self, before: int | None, review: bool) -> str:
        wanted = Selection(outcomes=("review",) if review else HELD, before_id=before)
        with RecordReader(self.station.records) as reader:
            parts = list(reader.records(wanted, newest=LISTED_PARTS + 1))
            pictured = self._pictured(reader, [each.id for each in parts])
        shown = {"parts_held": parts[:LISTED_PARTS], "older": len(parts) > LISTED_PARTS}
        return self._page("held", **shown, pictured=pictured, review=review, before=before)

    def part(self, number: int) -> str:
        with RecordReader(self.station.records) as reader:
            stored = stored_part(reader, number)
            job, verdict = stored.record.job, stored.record.verdict
            pictured = self._pictured(reader, [number])
            recent = max(number - _LIKE_IT_WITHIN, 0)
            good = Selection(job.product, outcomes=("pass",), with_picture=True, after_id=recent)
            rows = reader.select("id, label", good, "id DESC LIMIT 100")
            like = next((other for other, label in rows if label == verdict.label), None)
        terms = specification_of(self.station.records, job)
        limits = component_limits(verdict.standard_lab, terms) if verdict.standard_lab else {}
        return self._page(
            "part",
            stored=stored,
            pictured=pictured,
            has_standard=self.standard_picture(job.bundle) is not None,
            like=like,
            own_terms=terms,
            limits=limits,
            classes=classes_for(self.station, job),
        )

    def standard_picture(self, bundle: str | None) -> bytes | None:
        if bundle is None or not re.fullmatch("[0-9a-f]+", bundle):
            return None
        path = self.station.bundles / bundle / store.STANDARD_PICTURE
        return path.read_bytes() if path.is_file() else None

    def job(self) -> str:
        state, choices, rolls = read_state(self.station), [], []
        for name, product in sorted(state.products.items(), key=lambda item: item[0].casefold()):
            lab = None
            with suppress(InputError):
                header = store.read_document(
                    self.station.bundles / product.versions[-1], store.Header
                )
                lab = taught_lab(header)
            choices += [(name, customer, lab) for customer in ("", *product.customers)]
        with suppress(InputError), RecordReader(self.station.records) as reader:
            jobs = (job for job in reversed(reader.jobs.values()) if job.checks)
            rolls = list(dict.fromkeys((job.product, job.lot, job.roll) for job in jobs))
        suggested = next_name(state.orders[-1].roll if state.orders else "")
        return self._page("job", choices=choices, rolls=rolls[:LISTED_ROLLS], suggested=suggested)

    def terms(self) -> str:
        shared = self.shared()
        product = shared["state"].named(shared["status"].product or None)
        sorts = product.specification.routes is not None
        return self._page("terms", classes=classes_of(self.station, product) if sorts else [])

    def more(self) -> str:
        events = []
        with suppress(InputError), RecordReader(self.station.records) as reader:
            events = reader.numbered_events(LISTED_EVENTS)
        return self._page("station", events=events)

    @staticmethod
    def _pictured(reader: RecordReader, numbers: list[int]) -> set[int]:
        kept = Selection(ids=tuple(numbers), with_picture=True)
        return {number for (number,) in reader.select("id", kept)} if numbers else set()


def next_name(roll: str) -> str:
    """R-09 is followed by R-10."""
    found = re.fullmatch(r"(.*?)([0-9]+)", roll)
    return f"{found[1]}{int(found[2]) + 1:0{len(found[2])}}" if found else ""
