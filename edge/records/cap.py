"""Keeps the records, with the bundles and engines that nothing uses, under their size cap."""

import math
import sqlite3
import time
from contextlib import closing, suppress

from pydantic import Field

from edge.core.errors import InputError
from edge.core.events import Event
from edge.core.folder import StationFolder
from edge.core.settings import Settings
from edge.products.changes import by_user
from edge.products.spares import Spares
from edge.records import schema
from edge.records.alerts import Alerts
from edge.records.database import LOG_BYTES, Batch, Database

WARN_AT_SHARE = 0.75
_ESTIMATE_BYTES = 100_000  # A batch may take this much more than was reckoned.


class RecordSettings(Settings):
    size_cap_mb: float = Field(
        default=20_000,
        ge=1,
        description="The most that records and unused bundles may take. Unused bundles go first, "
        "then old pictures, then old measurements.",
    )
    keep_passed_one_in: int = Field(
        default=100,
        ge=1,
        description="Keep the picture of one passed part in this many. All others keep theirs.",
    )


class Cap:
    """The size cap in force, which is the configured one unless that would delete at once."""

    def __init__(self, cap_mb: float, alerts: Alerts, spares: Spares | None) -> None:
        self._wanted_bytes, self._alerts, self._spares = 1e6 * cap_mb, alerts, spares
        self._budget_bytes = math.inf

    def adopt(self, database: Database, deliberate: bool = False) -> None:
        """A slip of the keyboard, such as 20.000 for 20000, must not cost the records."""
        earlier = database.cap_bytes()
        stored = database.used_bytes() + (self._spare_bytes() if earlier else 0)
        lowered = self._wanted_bytes < (earlier or math.inf)
        if lowered and stored > _budget(self._wanted_bytes) + _ESTIMATE_BYTES and not deliberate:
            self._budget_bytes = _budget(earlier or math.inf)
            self._alerts.set(
                "lowered",
                f"records.size_cap_mb = {self._wanted_bytes / 1e6:g} leaves no room for the "
                f"{stored / 1e6:.1f} MB that are stored, so it is not applied; correct it, or "
                "delete the oldest records with shadeline prune",
            )
            return
        self._budget_bytes = _budget(self._wanted_bytes)
        if earlier != self._wanted_bytes:
            with suppress(sqlite3.OperationalError):  # A full disk; the next start notes it.
                database.set_cap(self._wanted_bytes)

    def make_room(self, database: Database, batch: Batch) -> Batch:
        """Returns the batch, without its pictures if there is no room for any."""
        budget = self._budget_bytes
        measurement_bytes = database.used_bytes() - database.picture_bytes() + batch.row_bytes
        if measurement_bytes + batch.picture_bytes > budget:
            batch = batch.without_pictures()
        room_bytes = budget - batch.row_bytes - batch.picture_bytes
        with suppress(InputError, OSError):  # Such as during a flash: the spares wait, uncounted.
            while self._spares and 0 < self._spare_bytes() > room_bytes - database.used_bytes():
                coming = {row.record.job.bundle or "" for row in batch.rows if row.picture}
                if self._spares.prune(database.replayable_bundles() | coming):
                    continue
                if not database.drop_oldest_pictures(self._step(1, 32)):
                    break
        while database.used_bytes() > room_bytes:
            if database.drop_oldest_pictures(self._step(1, 32)):
                continue
            if not database.drop_oldest_parts(self._step(50, 5_000), "dropped at the size cap"):
                break
            self._alerts.notice(
                "dropping", "records are at their size cap, and the oldest are being dropped"
            )
        if measurement_bytes > WARN_AT_SHARE * budget:
            self._alerts.set(
                "cap",
                f"measurements fill over {WARN_AT_SHARE:.0%} of records.size_cap_mb; raise it or "
                "move the records folder away, or the oldest will be dropped",
            )
        else:
            self._alerts.clear("cap")
        return batch

    def _step(self, for_each_4_mb: int, most: int) -> int:
        return min(for_each_4_mb * max(1, int(self._budget_bytes / 4e6)), most)

    def _spare_bytes(self) -> int:
        return self._spares.size_bytes() if self._spares else 0


def _budget(cap_bytes: float) -> float:
    """What is left for the database, beside its write-ahead log."""
    return max(cap_bytes / 2, cap_bytes - 3 * LOG_BYTES)


def prune(station: StationFolder, settings: RecordSettings) -> None:
    """Apply the configured cap now, whatever it deletes. The station must be stopped."""
    cap = Cap(settings.size_cap_mb, Alerts(lambda text: None, time.monotonic), Spares(station))
    with closing(Database(station.records / schema.FILE_NAME)) as database:
        cap.adopt(database, deliberate=True)
        cap.make_room(database, Batch())
        text = f"records were pruned to {settings.size_cap_mb:g} MB ({by_user('done')})"
        database.append(Batch(events=[(time.time(), Event("pruned", text))]))
        with suppress(sqlite3.OperationalError):  # It needs room for a copy of what is left.
            database.shrink()
