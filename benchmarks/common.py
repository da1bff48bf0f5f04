"""What the benchmarks share. Run each from the checkout: python -m benchmarks.NAME"""

import os
import statistics
import time
from pathlib import Path

DATA = Path(os.environ.get("SHADELINE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def side_by_side(calls, repeats=15):
    """Median milliseconds of each call, taking turns so that both sides share the machine's mood."""
    times = {name: [] for name in calls}
    for call in calls.values():
        call()
    for _ in range(repeats):
        for name, call in calls.items():
            start = time.perf_counter()
            call()
            times[name].append(1e3 * (time.perf_counter() - start))
    return {name: statistics.median(values) for name, values in times.items()}
