"""Keep a running station on the jobs that its folder asks for, without making a part wait."""

import math
import queue
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from edge.core.durable import file_stamp
from edge.core.errors import InputError
from edge.core.events import Event
from edge.core.folder import StationFolder
from edge.core.settings import RunnerName
from edge.core.store import MANIFEST
from edge.inspector import Inspector
from edge.products import rules
from edge.products.changes import switch
from edge.products.job import Job, Schedule, Turn
from edge.products.loading import Loaded, check_alone, load_for_station
from edge.products.state import Order, Rule, StationState, read_state, update_state

RETRY_S = 2.0
RELOAD_S = 30.0  # If loading again did not help, the fault is elsewhere.
NO_BUNDLE = "no bundle is active; install one with: shadeline flash"


@dataclass(frozen=True, eq=False)
class _Attempt:
    """One try at loading a bundle."""

    sources: object  # The stamps of the files that it depends on
    loaded: Loaded | None
    problem: str | None
    again_at_s: float  # When a failure may lead to another


class JobWatcher:
    """The loader of what the state asks for into a schedule, which is all that the line reads."""

    def __init__(
        self,
        station: StationFolder,
        runner: RunnerName,
        on_event: Callable[[Event], None],
        position_mm: Callable[[], float | None],
        accept: Callable[[Inspector], None] = lambda inspector: None,
        clock_s: Callable[[], float] = time.monotonic,
    ) -> None:
        self.schedule = Schedule()
        self._station, self._runner = station, runner
        self._on_event, self._position_mm = on_event, position_mm
        self._accept, self._clock_s = accept, clock_s
        self._attempts: dict[str, _Attempt] = {}
        self._scheduled: object = None  # What the schedule was made from
        self._announced: Loaded | None = None
        self._restarted = True
        self._warned: str | None = None
        self._read: tuple[object, StationState] | None = None
        self._open: dict[Inspector, str] = {}  # With its bundle
        self._unused: queue.SimpleQueue[Inspector] = queue.SimpleQueue()

    def open_bundles(self) -> set[str]:
        """Those of parts that are on the belt or not yet recorded too. From any thread."""
        return set(self._open.copy().values())

    def begin(self) -> None:
        """Load the first job."""
        with suppress(InputError, OSError):  # The poll reports an unreadable state.
            for bundle_id in rules.keeps_crashing(self._note(rules.starting)):
                self._withdraw(bundle_id, "the station crashed with it at every start")
        self.poll()

    def close(self) -> None:
        """Call once no part is being inspected."""
        with suppress(InputError, OSError):
            self._note(rules.stopping)
        while self._open:
            self._open.popitem()[0].close()

    def poll(self) -> None:
        """Call about ten times a second. It may take minutes, and never raises."""
        try:
            while not self._unused.empty():
                if self._open.pop(inspector := self._unused.get(), None):
                    inspector.close()
            self._follow()
        except Exception as error:  # Such as an unreadable state: what runs, runs on.
            if self._scheduled is None:
                self.schedule.follow([Turn(-1, None, str(error))])
            self._warn(str(error))

    def _progress(self, position_mm: float | None, state: StationState) -> StationState:
        """What the line has done, as the state must remember it."""
        for bundle_id, attempt in self._attempts.items():
            state = rules.tried(state, bundle_id, attempt.loaded.parts if attempt.loaded else 0)
        state = rules.begun(state, self.schedule.present.number)
        return state if position_mm is None else rules.placed(state, position_mm, self._restarted)

    def _follow(self) -> None:
        position_mm = self._position_mm()  # Before loading, during which the belt moves on
        state = self._note(partial(self._progress, position_mm))
        self._restarted &= position_mm is None
        attempts = {bundle_id: self._attempt(state, bundle_id) for bundle_id in state.ordered}
        if self._state().orders != state.orders:  # Rolled back, or changed during a long load
            self._attempts |= attempts
            return self._follow()
        self._attempts = attempts
        made_from = state.orders, state.products, attempts
        if made_from != self._scheduled:
            turns = [self._turn(state, order) for order in state.orders]
            self.schedule.follow(turns or [Turn(-1, None, NO_BUNDLE)])
            self._scheduled = made_from
            problems = [turn.problem for turn in turns if turn.problem] if turns else [NO_BUNDLE]
            self._warn(problems[0] if problems else None)
        self._announce(state)

    def _turn(self, state: StationState, order: Order) -> Turn:
        attempt, name, job = self._attempts[order.bundle_id], state.product_of(order), None
        if attempt.loaded:
            specification = state.products[name].terms_for(order.customer)
            names = name, order.lot, order.roll, order.run
            job = Job(attempt.loaded, order.bundle_id, specification, *names)
        from_mm = math.inf if order.from_mm is None else order.from_mm
        return Turn(order.number, job, attempt.problem, from_mm)

    def _attempt(self, state: StationState, bundle_id: str) -> _Attempt:
        """The last one, unless its files have changed or it is time to try again."""
        last, now_s = self._attempts.get(bundle_id), self._clock_s()
        if last is None or last.sources != self._sources():
            return self._load(state, bundle_id, now_s)
        if last.loaded is None:
            return self._load(state, bundle_id, now_s) if now_s >= last.again_at_s else last
        failure = last.loaded.failure
        if failure is None or now_s < last.again_at_s or self._withdraw(bundle_id, failure):
            return last
        self._warn(f"bundle {bundle_id} keeps failing ({failure}); loading it again")
        return self._load(state, bundle_id, now_s + RELOAD_S)

    def _load(self, state: StationState, bundle_id: str, reload_at_s: float) -> _Attempt:
        sources = self._sources()
        try:
            loaded = load_for_station(self._station, bundle_id, self._runner)
            self._open[loaded.inspector] = bundle_id
            weakref.finalize(loaded, self._unused.put, loaded.inspector)
            self._accept(loaded.inspector)
        except Exception as error:  # However it fails, the station must stay up to say so.
            if sources != self._sources():  # Such as a calibration that was being saved
                return self._load(state, bundle_id, reload_at_s)
            problem = f"bundle {bundle_id} cannot run: {error}"
            if rules.may_be_withdrawn(state, bundle_id) and self._is_unsound(bundle_id):
                self._withdraw(bundle_id, str(error))
            return _Attempt(sources, None, problem, self._clock_s() + RETRY_S)
        return _Attempt(sources, loaded, None, reload_at_s)

    def _is_unsound(self, bundle_id: str) -> bool:
        """A sound bundle that no longer fits the calibration must not give way to an older one."""
        try:
            check_alone(self._station, self._station.bundles / bundle_id, self._runner)
        except Exception:
            return True
        return False

    def _withdraw(self, bundle_id: str, failure: str) -> bool:
        if not rules.may_be_withdrawn(self._state(), bundle_id):
            return False
        cause = f"by the station, as it failed: {failure}"
        try:
            switch(self._station, self._runner, lambda now: rules.withdrawn(now, bundle_id, cause))
        except (InputError, OSError):
            return False
        return True

    def _announce(self, state: StationState) -> None:
        """Each change once, also those made while the station was stopped; and each new load."""
        job = self.schedule.present.job
        if job is None:
            return
        changes = [change for change in state.changes if change.number > state.recorded]
        from_mm = {order.number: order.from_mm for order in state.orders}
        for change in changes:
            text = f"{change.text} at {change.time:%Y-%m-%d %H:%M:%S} UTC"
            if change.kind == "activated" and (
                attempt := self._attempts.get(change.bundle_id or "")
            ):
                text += _placement(attempt.loaded)
            self._on_event(Event(change.kind, text, change.bundle_id, from_mm.get(change.number)))
        told = any(each.kind == "activated" and each.bundle_id == job.bundle_id for each in changes)
        if (
            not told
            and job.loaded is not self._announced
            and job.bundle_id == state.orders[0].bundle_id
        ):
            why = "start" if self._announced is None else "loaded"
            text = f"{rules.in_words(state, state.orders[0])} ({why}){_placement(job.loaded)}"
            self._on_event(Event("activated", text, job.bundle_id))
        self._announced = job.loaded
        if changes:
            self._note(lambda now: now.but(recorded=min(state.change_number, now.change_number)))

    def _state(self) -> StationState:
        stamp = file_stamp(self._station.state)
        if self._read is None or self._read[0] != stamp:
            self._read = stamp, read_state(self._station)
        return self._read[1]

    def _note(self, rule: Rule) -> StationState:
        state = self._state()
        if (noted := rule(state)) != state:
            try:
                update_state(self._station, rule)
            except OSError:  # A full disk must not stop inspection, so remember it here.
                self._read = file_stamp(self._station.state), noted
        return self._state()

    def _sources(self) -> object:
        standards = self._station.standards.glob("[0-9a-f]*")  # A folder for each bundle
        return list(map(file_stamp, [self._station.calibration / MANIFEST, *sorted(standards)]))

    def _warn(self, text: str | None) -> None:
        if text not in (None, self._warned):
            self._on_event(Event("warning", str(text)))
        self._warned = text


def _placement(loaded: Loaded | None) -> str:
    if loaded is None:
        return ""
    calibration = f", calibration {loaded.calibration_id}" if loaded.calibration_id else ""
    return f"{calibration}, on {loaded.inspector.runner}"
