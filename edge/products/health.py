"""How the running bundle is faring, and the trial that a new one is on."""

from edge.products.state import JobState

FAILURES_IN_A_ROW = 3
TRIAL_PARTS = 20
MAX_BARREN_STARTS = 3


class Health:
    """Counted on the inspection thread and read on the watcher's, so it does no I/O."""

    def __init__(self) -> None:
        self.successes = 0
        self.failure: str | None = None
        self._failures = 0

    def count(self, failure: str | None) -> None:
        if failure is None:
            self.successes += 1
            self._failures = 0
            return
        self._failures += 1
        if self._failures >= FAILURES_IN_A_ROW:
            self.failure = failure

    def noted_in(self, state: JobState, bundle_id: str) -> JobState:
        """After its trial a bundle is no longer the likely cause of a failure."""
        if not self.successes or bundle_id not in state.bundles:
            return state
        on_trial = state.bundles[bundle_id].on_trial and self.successes < TRIAL_PARTS
        return state.marking(bundle_id, on_trial=on_trial, barren_starts=0)


def starting(state: JobState) -> JobState:
    """A bundle that kills the process cannot report it, so count first and forgive afterwards."""
    if state.active is None or not state.bundles[state.active].on_trial:
        return state
    return state.marking(state.active, barren_starts=state.bundles[state.active].barren_starts + 1)


def stopping(state: JobState) -> JobState:
    return state.marking(state.active, barren_starts=0) if state.active else state


def keeps_crashing(state: JobState) -> bool:
    return (
        state.active is not None and state.bundles[state.active].barren_starts > MAX_BARREN_STARTS
    )
