"""Every rule of activation, lots, specifications and rollback: from one state to the next.

Nothing here reads or writes a file. `cause` is the words for the log: who did it, and how.
"""

from datetime import datetime, timezone
from itertools import dropwhile
from typing import Any, Literal

from edge.checks.specification import FirstSpecification, Specification
from edge.core.errors import InputError
from edge.products.state import Change, Installed, Order, Product, StationState

Way = Literal[
    "flash", "hold", "stick", "update"
]  # How a bundle arrives; `hold` is flash --no-switch.

KEPT_CHANGES = 200  # The records keep them all.
TRIAL_PARTS = 20
MAX_CRASHED_STARTS = 3


def installed(
    state: StationState, bundle_id: str, entry: Installed, first: FirstSpecification, cause: str
) -> StationState:
    """As its product's newest version. A product that is here already keeps its specification."""
    name, known = entry.product, state.products.get(entry.product)
    specification, older = first.specification, list[str]()
    if known is not None:
        # What a model of another kind cannot do without
        needed = first.specification.model_dump(
            include={"formula", "tolerance", "close_call", "routes"}
        )
        specification = Specification(**needed | known.specification.values())
        older = [version for version in known.versions if version != bundle_id]
    values = {"versions": (*older, bundle_id), "specification": specification}
    product = known.model_copy(update=values) if known else Product.model_validate(values)
    if product == known:
        return state
    is_new = bundle_id not in state.bundles
    state = state.but(
        bundles={**state.bundles, bundle_id: entry}, products={**state.products, name: product}
    )
    text = f"bundle {bundle_id}, product {name}" + ("" if known else f", {specification}")
    state = _logged(state, "installed", name, text, cause, bundle_id)
    if known is not None and is_new:
        # A tolerance means nothing apart from its formula, typed or not.
        typed = first.typed.model_copy(update={"formula": first.specification.formula})
        return _tightened(state, name, typed, cause)
    return state


def _tightened(state: StationState, name: str, typed: Specification, cause: str) -> StationState:
    """What tightens the product's own terms tightens its customers' too."""
    product = state.products[name]
    stricter = product.specification.stricter_part(typed)
    before, after = product.specification.values(), product.specification.changed(stricter).values()
    news = {
        term: value
        for term, value in stricter.values().items()
        if before.get(term) != after.get(term)
    }
    state = specified(state, name, stricter, cause)
    for customer, terms in product.customers.items():
        change = terms.stricter_part(Specification(formula=typed.formula, **news))
        state = specified(state, name, change.model_copy(update={"customer": customer}), cause)
    return state


def runs_already(state: StationState, product: str) -> bool:
    return product in map(state.product_of, state.orders)


def switches(state: StationState, product: str, way: Way) -> bool:
    """Nobody may have asked for what is on a stick, so it never changes the job's product."""
    if way == "stick":
        return not state.orders or runs_already(state, product)
    return way == "flash" or (way == "update" and runs_already(state, product))


def check_forwards(
    state: StationState, bundle_id: str, product: str, created: datetime, name: str
) -> None:
    """A stick or a folder may hold what was long forgotten, so neither ever goes back."""
    remedy = "only shadeline flash, of that one file, installs it"
    if bundle_id in state.bundles:
        held = product in state.products and bundle_id in state.products[product].versions
        why = "is installed already" if held else "was rolled back or removed"
        raise InputError(f"{name} {why}; {remedy}")
    for other_id, other in state.bundles.items():
        if other.product == product and created <= other.created:
            raise InputError(f"{name} is older than bundle {other_id} on this station; {remedy}")


def activated(state: StationState, bundle_id: str, cause: str) -> StationState:
    """A new version takes over its product's jobs. Another product begins with no lot or roll."""
    name = state.bundles[bundle_id].product
    if not runs_already(state, name):
        return _ordered(state, Order(number=0, bundle_id=bundle_id), cause)
    orders = tuple(
        order.model_copy(update={"bundle_id": bundle_id, "changeover": False})
        if state.product_of(order) == name and order.bundle_id != bundle_id
        else order
        for order in state.orders
    )
    if orders == state.orders:
        return state
    first = next(order for order in orders if order.bundle_id == bundle_id)
    return _logged_order(state.but(orders=orders), first, cause)


def job_changed(
    state: StationState,
    product: str | None,
    lot: str | None,
    roll: str | None,
    after_mm: float,
    cause: str,
    customer: str | None = None,
) -> StationState:
    """A new product clears the customer and the lot, and a new lot the roll: none may be stale."""
    before = state.orders[-1 if after_mm else 0] if state.orders else None
    if before is not None and product is None and before.after_mm > after_mm > 0:
        present = state.orders[0]
        if (before.bundle_id, before.lot, before.customer) != (
            present.bundle_id,
            present.lot,
            present.customer,
        ):
            raise InputError(
                f"a change to {in_words(state, before)} waits, and this may begin before it; "
                "name the product, lot and customer too, or wait for that change"
            )
    if before is not None and product is None:
        bundle_id = before.bundle_id
    else:
        bundle_id = state.named(product).versions[-1]
    changeover = before is not None and product not in (None, state.product_of(before))
    run = 0
    if before is not None and not changeover:
        run = before.run if roll is None and lot in (None, before.lot) else 0
        roll = before.roll if roll is None and lot in (None, before.lot) else roll
        lot = before.lot if lot is None else lot
        customer = before.customer if customer is None else customer
    if customer:
        name = state.bundles[bundle_id].product
        state.check_customer(name, customer := state.named(name).customer_called(customer))
    if before is not None and (customer or "") != before.customer:
        run = 0
    order = Order(
        number=0,
        bundle_id=bundle_id,
        lot=lot or "",
        roll=roll or "",
        customer=customer or "",
        run=run,
        after_mm=after_mm if before else 0.0,
        changeover=changeover,
    )
    if product is not None or after_mm or before is None:
        return _ordered(state, order, cause)
    # A new lot or roll must not leave the old product grading past the seam to the next.
    waiting = dropwhile(
        lambda each: state.product_of(each) == state.product_of(order), state.orders
    )
    return _ordered(state, order, cause, tuple(waiting))


def surprises(before: StationState, after: StationState) -> list[str]:
    """What a change of job did besides what was asked."""
    waiting = {order.number for order in after.orders}
    notes = [
        f"this cancels the waiting {in_words(before, order)}"
        for order in before.orders[1:]
        if order.number not in waiting
    ]
    customers = ", ".join(after.named(after.product).customers) if after.orders else ""
    if customers and not after.orders[-1].customer:
        notes.append(f"{after.product} runs to its own terms; --customer chooses {customers}")
    for bundle_id in after.ordered - before.ordered:
        if runs_already(before, name := after.bundles[bundle_id].product):
            notes.append(f"{name} changes to its stored version {bundle_id}; rollback undoes that")
    return notes


def placed(state: StationState, position_mm: float, restarted: bool) -> StationState:
    """Give each waiting job its belt position. It cancels those that were to begin after it."""
    orders = list(state.orders[:1])
    for order in state.orders[1:]:
        from_mm = position_mm + order.after_mm
        if order.from_mm is not None:
            # Positions run on across a restart, unless the records were taken away meanwhile.
            from_mm = min(from_mm, order.from_mm) if restarted else order.from_mm
        orders[1:] = [each for each in orders[1:] if (each.from_mm or 0) < from_mm]
        orders.append(order.model_copy(update={"from_mm": from_mm}))
    return state.but(orders=tuple(orders))


def begun(state: StationState, number: int) -> StationState:
    """The line has reached the job of this number, so those before it are over."""
    numbers = [order.number for order in state.orders]
    return state.but(orders=state.orders[numbers.index(number) :]) if number in numbers else state


def specified(state: StationState, name: str, change: Specification, cause: str) -> StationState:
    """A customer who is new to the product begins with its own terms."""
    product = state.named(name)
    customer = change.customer and product.customer_called(change.customer)
    old = product.customers.get(customer or "", product.specification)
    new = old.changed(change.model_copy(update={"customer": customer}))
    if new == old:
        return state
    update = (
        {"customers": {**product.customers, customer: new}} if customer else {"specification": new}
    )
    before, after = old.terms(), new.terms()
    differences = [
        f"{term} from {before.get(term, 'none')} to {after.get(term, 'none')}"
        for term in after | before
        if before.get(term) != after.get(term) and term != "customer"
    ]
    state = state.but(products={**state.products, name: product.model_copy(update=update)})
    whose = f"product {name}" + (f", customer {customer}" if customer else "")
    text = f"{whose}: {', '.join(differences) or 'the same terms'}"
    return _logged(state, "specification", name, text, cause)


def customer_removed(state: StationState, name: str, customer: str, cause: str) -> StationState:
    state.check_customer(name, customer := state.named(name).customer_called(customer))
    if any((state.product_of(each), each.customer) == (name, customer) for each in state.orders):
        raise InputError(
            f"{customer} is the job's customer; choose another with shadeline job first"
        )
    product = state.products[name]
    customers = {other: terms for other, terms in product.customers.items() if other != customer}
    state = state.but(
        products={**state.products, name: product.model_copy(update={"customers": customers})}
    )
    return _logged(state, "removed", name, f"product {name}: customer {customer}", cause)


def removed(state: StationState, name: str, cause: str) -> StationState:
    state.named(name)
    if runs_already(state, name):
        raise InputError(f"{name} is the job's product; choose another with shadeline job first")
    state = state.but(
        products={other: product for other, product in state.products.items() if other != name},
        earlier_products=tuple(other for other in state.earlier_products if other != name),
    )
    return _logged(state, "removed", name, f"product {name}", cause)


def earlier_version(state: StationState, bundle_id: str) -> str | None:
    product = state.products.get(state.bundles[bundle_id].product)
    versions = product.versions if product else ()
    return versions[versions.index(bundle_id) - 1] if bundle_id in versions[1:] else None


def withdrawn(state: StationState, bundle_id: str, cause: str) -> StationState:
    """Its product goes back to the version before. The lot and roll run on."""
    name, earlier = state.bundles[bundle_id].product, earlier_version(state, bundle_id)
    if earlier is None:
        raise InputError(f"{name} has no earlier bundle to roll back to; flash the one to run")
    state = _logged(state, "rolled_back", name, f"bundle {bundle_id}", cause, bundle_id)
    if bundle_id in state.ordered:
        state = activated(state, earlier, "the version before")
    return without_versions(state, {bundle_id})


def rolled_back(state: StationState, product: str | None, cause: str) -> StationState:
    """By hand. From a product's only version it returns to the product that ran before."""
    if product is not None:
        running = [o.bundle_id for o in state.orders if state.product_of(o) == product]
        return withdrawn(state, (running or state.named(product).versions)[-1], cause)
    if not state.orders:
        raise InputError("there is no earlier bundle to roll back to; flash the one to run")
    last, present = state.orders[-1], state.product_of(state.orders[0])
    if present != state.product:
        raise InputError(
            f"{present} runs, and a change to {state.product} waits; name the one to roll back "
            f'with --product, or cancel the change with shadeline job --product "{present}"'
        )
    if earlier_version(state, last.bundle_id) is None and state.earlier_products:
        *still_earlier, name = state.earlier_products
        earlier = state.named(name)
        customer = earlier.last_customer if earlier.last_customer in earlier.customers else None
        state = job_changed(state, name, None, None, 0.0, cause, customer)
        order = state.orders[0].model_copy(update={"changeover": False})
        return state.but(orders=(order,), earlier_products=tuple(still_earlier))
    if last.changeover and state.earlier_products:
        undo = f'shadeline job --product "{state.earlier_products[-1]}"'
        withdraw = f'shadeline rollback --product "{state.product}"'
        raise InputError(f"to undo the changeover, run {undo}; to withdraw a version, {withdraw}")
    return withdrawn(state, last.bundle_id, cause)


def without_versions(state: StationState, bundle_ids: set[str]) -> StationState:
    products = {
        name: product.model_copy(
            update={"versions": tuple(each for each in product.versions if each not in bundle_ids)}
        )
        for name, product in state.products.items()
    }
    return state.but(products=products)


def in_use(state: StationState) -> set[str]:
    """Each product's newest version and each job's, with the version that a rollback needs."""
    present = state.ordered | {product.versions[-1] for product in state.products.values()}
    return present | {earlier_version(state, each) or each for each in present}


def starting(state: StationState) -> StationState:
    """A bundle that kills the process cannot report it, so count first and forgive afterwards."""
    for bundle_id in state.ordered:
        if (entry := state.bundles[bundle_id]).on_trial:
            state = _marked(state, bundle_id, crashed_starts=entry.crashed_starts + 1)
    return state


def stopping(state: StationState) -> StationState:
    for bundle_id in state.ordered:
        state = _marked(state, bundle_id, crashed_starts=0)
    return state


def tried(state: StationState, bundle_id: str, parts: int) -> StationState:
    """After its trial, a bundle is no longer the likely cause of a failure."""
    if not parts or bundle_id not in state.bundles:
        return state
    on_trial = state.bundles[bundle_id].on_trial and parts < TRIAL_PARTS
    return _marked(state, bundle_id, on_trial=on_trial, crashed_starts=0)


def keeps_crashing(state: StationState) -> list[str]:
    counts = {each: state.bundles[each].crashed_starts for each in state.ordered}
    return [bundle_id for bundle_id, count in counts.items() if count > MAX_CRASHED_STARTS]


def may_be_withdrawn(state: StationState, bundle_id: str) -> bool:
    """By the station itself, which never leaves the product: that would grade the wrong goods."""
    return state.bundles[bundle_id].on_trial and earlier_version(state, bundle_id) is not None


def _ordered(
    state: StationState, order: Order, cause: str, kept: tuple[Order, ...] = ()
) -> StationState:
    """An order that begins at once cancels those that wait, but for the `kept`."""
    number = state.change_number + 1
    order = order.model_copy(update={"number": number, "run": order.run or number})
    name, earlier = state.product_of(order), state.earlier_products
    if (present := state.product) and present != name and not kept:
        last = {"last_customer": state.orders[-1].customer}
        left = state.products[present].model_copy(update=last)
        state = state.but(products={**state.products, present: left})
        earlier = (*(each for each in earlier if each not in (name, present)), present)
    orders = (*state.orders, order) if order.after_mm else (order, *kept)
    for cancelled in (each for each in state.orders[1:] if each not in orders):
        cause += f"; it cancels the waiting {in_words(state, cancelled)}"
    return _logged_order(state.but(orders=orders, earlier_products=earlier), order, cause)


def _marked(state: StationState, bundle_id: str, **values: Any) -> StationState:
    marked = state.bundles[bundle_id].model_copy(update=values)
    return state.but(bundles={**state.bundles, bundle_id: marked})


def in_words(state: StationState, order: Order) -> str:
    names = order.bundle_id, state.product_of(order), order.customer, order.lot, order.roll
    named = zip(("bundle", "product", "customer", "lot", "roll"), names, strict=True)
    return ", ".join(f"{what} {name}" for what, name in named if name)


def _logged_order(state: StationState, order: Order, cause: str) -> StationState:
    text = in_words(state, order)
    if order is not state.orders[0]:
        text += f", after {order.after_mm:g} mm"
    return _logged(state, "activated", state.product_of(order), text, cause, order.bundle_id)


def _logged(
    state: StationState,
    kind: str,
    product: str,
    text: str,
    cause: str,
    bundle_id: str | None = None,
) -> StationState:
    number, now = state.change_number + 1, datetime.now(timezone.utc)
    change = Change(
        number=number,
        time=now,
        kind=kind,
        product=product,
        bundle_id=bundle_id,
        text=f"{text} ({cause})",
    )
    oldest = min(state.recorded, number - KEPT_CHANGES)
    return state.but(changes=(*(each for each in state.changes if each.number > oldest), change))
