"""Which bundle, lot and roll a station should run. Replacing this one file is the switch."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import datetime, timezone
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, StringConstraints, model_validator

from edge.core.documents import Document, Name, parse
from edge.core.durable import replace_file
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.locks import locked
from edge.core.settings import Settings

KEPT_CHANGES = 200  # The records keep them all.

BundleId = Annotated[str, StringConstraints(pattern="^[0-9a-f]{16}$")]
Cause = Literal["flash", "stick", "rollback", "failure", "job"]


class Installed(Settings):
    product: Name
    created: AwareDatetime
    replaces: BundleId | None = None  # Where a rollback goes
    rolled_back: bool = False
    on_trial: bool = True  # Until it has inspected some parts here
    barren_starts: int = 0  # Starts in a row that ended in a crash before any verdict


class Change(Settings):
    number: int
    time: AwareDatetime
    cause: Cause
    bundle_id: BundleId
    lot: Name
    roll: Name
    after_mm: float = 0.0
    detail: str = ""


class JobState(Document):
    active: BundleId | None = None
    lot: Name = ""
    roll: Name = ""
    products: dict[Name, BundleId] = {}  # noqa: RUF012 (pydantic copies defaults)
    bundles: dict[BundleId, Installed] = {}  # noqa: RUF012
    changes: tuple[Change, ...] = ()
    recorded: int = 0  # The number of the last change that a running station recorded

    @model_validator(mode="after")
    def _names_installed_bundles(self) -> "JobState":
        named = {self.active, *self.products.values()}
        named |= {bundle.replaces for bundle in self.bundles.values()}
        named |= {change.bundle_id for change in self.changes}
        if not named <= {None, *self.bundles}:
            raise ValueError("it names a bundle that is not installed")
        return self

    @property
    def product(self) -> str | None:
        return self.bundles[self.active].product if self.active else None

    @property
    def change_number(self) -> int:
        return self.changes[-1].number if self.changes else 0

    def summary(self) -> dict[str, Any]:
        shown = self.model_dump(include={"active", "lot", "roll", "products"})
        return {**shown, "product": self.product}

    def but(self, **values: Any) -> "JobState":
        return self.model_copy(update=values)

    def marking(self, bundle_id: str, **values: Any) -> "JobState":
        marked = self.bundles[bundle_id].model_copy(update=values)
        return self.but(bundles={**self.bundles, bundle_id: marked})

    def activating(
        self, bundle_id: str, cause: Cause, after_mm: float = 0.0, detail: str = ""
    ) -> "JobState":
        change = Change(
            number=self.change_number + 1,
            time=datetime.now(timezone.utc),
            cause=cause,
            bundle_id=bundle_id,
            lot=self.lot,
            roll=self.roll,
            after_mm=after_mm,
            detail=detail,
        )
        kept = [
            old
            for old in self.changes
            if old.number > min(self.recorded, change.number - KEPT_CHANGES)
        ]
        return self.but(active=bundle_id, changes=(*kept, change))

    def holding(self, bundle_id: str) -> "JobState":
        """With this bundle as the one that its product's name stands for."""
        return self.but(products={**self.products, self.bundles[bundle_id].product: bundle_id})

    def fallback(self) -> str | None:
        """The bundle that a rollback of the active one returns to."""
        visited, bundle_id = set(), self.active
        while bundle_id is not None and bundle_id not in visited:
            visited.add(bundle_id)
            bundle_id = self.bundles[bundle_id].replaces
            if bundle_id and bundle_id != self.active and not self.bundles[bundle_id].rolled_back:
                product = self.bundles[bundle_id].product
                # Another product may have had a newer bundle since.
                return (
                    bundle_id if product == self.product else self.products.get(product, bundle_id)
                )
        return None


def state_path(station: StationFolder) -> Path:
    return station.root / "jobs.json"


def state_lock(station: StationFolder) -> AbstractContextManager[None]:
    return locked(station.root / ".jobs.lock")


def read_state(station: StationFolder) -> JobState:
    path = state_path(station)
    if not station.root.is_dir():
        raise InputError(f"there is no station at {station.root}; make one with: shadeline init")
    if not path.exists():
        return JobState()
    return parse(path.read_bytes(), JobState, str(path), "move it aside and flash again")


def update_state(station: StationFolder, change: Callable[[JobState], JobState]) -> JobState:
    """Read, change and write as one step. Keep `change` quick: others wait for it."""
    with state_lock(station):
        old = read_state(station)
        new = change(old)
        if new != old:
            replace_file(state_path(station), new.model_dump_json(indent=1).encode())
        return new
