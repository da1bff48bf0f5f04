"""What a station holds and should run. Replacing this one file is the switch."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AwareDatetime, Field, StringConstraints, model_validator

from edge.checks.specification import Specification
from edge.core.documents import Document, Name, parse, stored_version
from edge.core.durable import replace_file
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.locks import locked
from edge.core.settings import Settings
from edge.products.format_one import FormatOne, upgraded

BundleId = Annotated[str, StringConstraints(pattern="^[0-9a-f]{16}$")]


class Installed(Settings):
    """A bundle that this station has had, also if it was since rolled back or pruned."""

    product: Name
    created: AwareDatetime
    on_trial: bool = True  # Until it has inspected some parts here
    crashed_starts: int = 0  # In a row, each before any verdict


class Product(Settings):
    versions: tuple[BundleId, ...] = Field(min_length=1)  # Oldest first
    specification: Specification
    customers: dict[Name, Specification] = Field(default_factory=dict)  # Each one's whole terms
    last_customer: Name = ""  # When another product took over, for a rollback

    def customer_called(self, typed: str) -> str:
        """As it is spelt here, in whichever case it was typed."""
        return next((each for each in self.customers if each.casefold() == typed.casefold()), typed)

    def terms_for(self, customer: str) -> Specification:
        return self.customers[customer] if customer else self.specification


class Order(Settings):
    """A job, as it was asked for."""

    number: int  # Of the change that asked
    bundle_id: BundleId
    lot: Name = ""
    roll: Name = ""
    customer: Name = ""
    run: int = 0  # The number of the order that began this roll
    after_mm: float = 0.0
    from_mm: float | None = None  # Where that is, once a running station has seen it
    changeover: bool = False  # `job` chose it in place of another product.


class Change(Settings):
    """A line of the log, kept here until a running station has recorded it, and a while after."""

    number: int
    time: AwareDatetime
    kind: str  # The event's
    product: Name
    bundle_id: BundleId | None = None
    text: str


class StationState(Document):
    format_version: int = 2
    orders: tuple[Order, ...] = ()  # The one in force, then those that wait for the belt
    products: dict[Name, Product] = Field(default_factory=dict)
    bundles: dict[BundleId, Installed] = Field(default_factory=dict)
    earlier_products: tuple[Name, ...] = ()  # That ran before, the latest last
    changes: tuple[Change, ...] = ()
    recorded: int = 0  # The number of the last change that a running station recorded

    @model_validator(mode="after")
    def _names_installed_bundles(self) -> "StationState":
        versions = {each for product in self.products.values() for each in product.versions}
        if not self.ordered <= versions <= self.bundles.keys():
            raise ValueError("it names a bundle that is not installed")
        return self

    @property
    def ordered(self) -> set[str]:
        return {order.bundle_id for order in self.orders}

    @property
    def active(self) -> str | None:
        """The bundle that was last asked for."""
        return self.orders[-1].bundle_id if self.orders else None

    @property
    def product(self) -> str | None:
        return self.product_of(self.orders[-1]) if self.orders else None

    @property
    def change_number(self) -> int:
        return self.changes[-1].number if self.changes else 0

    def product_of(self, order: Order) -> str:
        return self.bundles[order.bundle_id].product

    def named(self, name: str | None) -> Product:
        if name in self.products:
            return self.products[name]
        if not self.products:
            raise InputError("this station holds no product yet; flash a bundle first")
        held = ", ".join(f'"{each}"' for each in sorted(self.products))
        cause = "no product is chosen" if name is None else f'there is no product "{name}"'
        raise InputError(f"{cause}; name one of {held}")

    def check_customer(self, name: str, customer: str) -> None:
        if customer not in (known := self.named(name).customers):
            remedy = f"name one of {', '.join(known)}" if known else "give them with product set"
            raise InputError(f'{name} has no terms for customer "{customer}"; {remedy}')

    def summary(self) -> dict[str, Any]:
        """The job that was last asked for, and under `before` those that run until it begins."""
        jobs: list[dict[str, Any]] = [
            {"active": o.bundle_id, "product": self.product_of(o), "lot": o.lot, "roll": o.roll}
            | ({"customer": o.customer} if o.customer else {})
            for o in self.orders
        ]
        *before, last = jobs or [{"active": None, "product": None, "lot": "", "roll": ""}]
        products = {name: product.versions[-1] for name, product in self.products.items()}
        return {**last, "before": before, "products": products}

    def but(self, **values: Any) -> "StationState":
        return self.model_copy(update=values)


Rule = Callable[[StationState], StationState]


def read_state(station: StationFolder) -> StationState:
    if not station.state.exists():
        return StationState()
    data, remedy = station.state.read_bytes(), "move it aside and flash again"
    if stored_version(data) == 1:
        data = upgraded(parse(data, FormatOne, station.state, remedy), station.bundles)
    return parse(data, StationState, station.state, remedy)


def update_state(station: StationFolder, rule: Rule) -> StationState:
    """Read, change and write as one step. Keep `rule` quick: others wait for it."""
    with locked(station.state_lock):
        old = read_state(station)
        new = rule(old)
        if new != old:
            replace_file(station.state, new.model_dump_json(indent=1, exclude_none=True).encode())
        return new
