"""Keep a running station on the job that its folder asks for, without making a part wait."""

import math
import queue
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge.checks.check import Inspector
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.store import MANIFEST
from edge.products import health
from edge.products.announcing import activation_events
from edge.products.changes import withdraw
from edge.products.job import AT_ONCE, Job, JobEvent, Schedule
from edge.products.loading import check_alone, load_for_station
from edge.products.settings import ModelSettings
from edge.products.state import JobState, read_state, state_path, update_state
from edge.products.sticks import StickReader

POLL_S = 0.1
STICK_POLL_S = 1.0
RETRY_S = 2.0
RELOAD_S = 30.0  # If loading again did not help, the fault is elsewhere.
NO_BUNDLE = "no bundle is active; install one with: shadeline flash"


class JobWatcher:
    """`job_at` and `report` are for the line's threads. All slow work is on the watcher's own."""

    def __init__(
        self,
        station: StationFolder,
        settings: ModelSettings,
        on_event: Callable[[JobEvent], None],
        position_mm: Callable[[], float],
        accept: Callable[[Job], None] = lambda job: None,
        clock_s: Callable[[], float] = time.monotonic,
    ) -> None:
        self.busy = False
        self._station, self._runner = station, settings.runner
        self._on_event, self._position_mm = on_event, position_mm
        self._accept, self._clock_s = accept, clock_s
        self._sticks = StickReader(station, settings, on_event)
        self._schedule = Schedule()
        self._health = health.Health()
        self._newest: Job | None = None  # The last to be scheduled
        self._made_from: object = None  # What the newest was loaded from
        self._taken: int | None = None  # The number of the last change acted on
        self._announced = 0
        self._retry_at_s = 0.0
        self._reload_at_s: dict[str, float] = {}
        self._warned: str | None = None
        self._read: tuple[object, JobState] | None = None
        self._open: list[Inspector] = []
        self._unused: queue.SimpleQueue[Inspector] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=(work, period_s), name=name, daemon=True)
            for name, work, period_s in (
                ("jobs", self.poll, POLL_S),
                ("sticks", self._sticks.poll, STICK_POLL_S),
            )
        ]

    @property
    def problem(self) -> str | None:
        return self._schedule.problem

    def job_at(self, position_mm: float) -> Job | None:
        return self._schedule.job_at(position_mm)

    def report(self, job: Job, failure: str | None) -> None:
        """After each inspection: None if the model ran, else what went wrong."""
        newest = self._newest
        if newest is not None and job.inspector is newest.inspector:
            self._health.count(failure)

    def start(self) -> None:
        self.begin()
        for thread in self._threads:
            thread.start()

    def begin(self) -> None:
        """Load the first job, on the caller's thread."""
        self._note(health.starting)
        with suppress(InputError):  # The poll reports an unreadable state.
            if health.keeps_crashing(state := self._state()):
                self._withdraw(state, "the station crashed with it at every start")
        self.poll()

    def close(self) -> None:
        """Call once no part is being inspected."""
        self._stop.set()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(RETRY_S)  # An engine build is left behind; it is safe to kill.
        self._note(health.stopping)
        while self._open:
            self._open.pop().close()

    def poll(self) -> None:
        while not self._unused.empty():
            if (inspector := self._unused.get()) in self._open:
                self._open.remove(inspector)
                inspector.close()
        try:
            self._mind_health()
            while self._follow(self._state()):
                pass
        except (InputError, OSError) as error:  # The state is unreadable: what runs, runs on.
            if self._newest is None:
                self._schedule.renew(None, str(error))
            self._warn(str(error))

    def _repeat(self, work: Callable[[], None], period_s: float) -> None:
        while not self._stop.wait(period_s):
            try:
                work()
            except Exception as error:  # A dead watcher would ignore every later flash.
                self._warn(f"watching for a new job failed: {error!r}")

    def _mind_health(self) -> None:
        job, state = self._newest, self._state()
        if job is None:
            return
        if self._health.noted_in(state, job.bundle_id) != state:
            self._note(lambda now: self._health.noted_in(now, job.bundle_id))
        failure = self._health.failure
        due = self._clock_s() >= self._reload_at_s.get(job.bundle_id, -math.inf)
        if failure and job.bundle_id == state.active and due:
            self._made_from = None
            if not self._withdraw(state, failure):
                self._reload_at_s = {job.bundle_id: self._clock_s() + RELOAD_S}
                self._warn(f"bundle {job.bundle_id} keeps failing ({failure}); loading it again")

    def _follow(self, state: JobState) -> bool:
        """Schedule what `state` asks for. True if the folder changed meanwhile: look again."""
        sources = self._sources(state)
        retry = self._newest is None and self._clock_s() >= self._retry_at_s
        stale = sources != self._made_from or retry
        if not stale and state.change_number == self._taken:
            return False
        from_mm = self._from_mm(state)  # Before loading, during which the belt moves on
        job, problem = self._newest, self._warned
        if state.active is None:
            job, problem = None, NO_BUNDLE
        elif stale or job is None:
            job, problem = self._load(state, state.active)
            if self._sources(state) != sources:
                return True
            if (
                problem
                and self._is_at_fault(state, state.active)
                and self._withdraw(state, problem)
            ):
                return True
            self._health = health.Health()
        self._hand_over(
            state, job and replace(job, lot=state.lot, roll=state.roll), problem, from_mm
        )
        self._made_from, self._taken = sources, state.change_number
        return False

    def _from_mm(self, state: JobState) -> float | None:
        """Where a newly asked change of job begins. None: no such change was asked for."""
        if self._taken is None:
            return AT_ONCE  # Positions from before a start mean nothing after it.
        asked = [c for c in state.changes if c.number > self._taken and c.cause == "job"]
        if not asked:
            return None
        return self._position_mm() + asked[-1].after_mm if asked[-1].after_mm else AT_ONCE

    def _load(self, state: JobState, bundle_id: str) -> tuple[Job | None, str | None]:
        self.busy = True
        try:
            loaded = load_for_station(self._station, bundle_id, self._runner)
            self._open.append(loaded.inspector)
            weakref.finalize(loaded, self._unused.put, loaded.inspector)
            job = Job(
                loaded.inspector,
                bundle_id,
                loaded.calibration,
                loaded.standard_id,
                state.bundles[bundle_id].product,
                state.lot,
                state.roll,
                lease=loaded,
            )
            self._accept(job)
        except Exception as error:  # However it fails, the station must stay up to say so.
            return None, f"bundle {bundle_id} cannot run: {error}"
        finally:
            self.busy = False
        return job, None

    def _is_at_fault(self, state: JobState, bundle_id: str) -> bool:
        """A sound bundle that no longer fits the calibration must not give way to an older one."""
        if not state.bundles[bundle_id].on_trial or state.fallback() is None:
            return False
        try:
            check_alone(self._station, self._station.bundles / bundle_id, self._runner)
        except Exception:
            return True
        return False

    def _withdraw(self, state: JobState, failure: str) -> bool:
        if state.active is None or not state.bundles[state.active].on_trial:
            return False
        try:
            withdraw(self._station, state, self._runner, failure)
        except (InputError, OSError):
            return False
        return True

    def _hand_over(
        self, state: JobState, job: Job | None, problem: str | None, from_mm: float | None
    ) -> None:
        if from_mm is None:
            self._schedule.renew(job, problem)
        else:
            self._schedule.begin(from_mm, job, problem)
        self._newest = job
        if job is None:
            self._retry_at_s = self._clock_s() + RETRY_S
            self._warn(problem or NO_BUNDLE)
            return
        self._warned = None
        changes = [c for c in state.changes if c.number > max(state.recorded, self._announced)]
        position_mm = max(self._schedule.last_from_mm, self._position_mm())
        otherwise = "start" if self._taken is None else "loaded again"
        for event in activation_events(state, changes, job, position_mm, otherwise):
            self._on_event(event)
        self._announced = state.change_number
        self._note(lambda now: now.but(recorded=min(state.change_number, now.change_number)))

    def _state(self) -> JobState:
        stamp = _stamp(state_path(self._station))
        if self._read is None or self._read[0] != stamp:
            self._read = stamp, read_state(self._station)
        return self._read[1]

    def _sources(self, state: JobState) -> object:
        standards = self._station.standards.glob(f"{state.active}/[!.]*/*")
        files = [self._station.calibration / MANIFEST, *sorted(standards)]
        return state.active, [_stamp(path) for path in files]

    def _note(self, change: Callable[[JobState], JobState]) -> None:
        with suppress(InputError, OSError):  # A full disk must not stop inspection.
            update_state(self._station, change)

    def _warn(self, text: str) -> None:
        if text != self._warned:
            self._warned = text
            self._on_event(JobEvent("warning", text))


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
