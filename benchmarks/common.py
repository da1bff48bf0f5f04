"""What the benchmarks share. Run each from the checkout: python -m benchmarks.NAME"""

import os
import subprocess
import sys
import time
from pathlib import Path

from training.speed.timing import side_by_side

__all__ = ["DATA", "cost_of", "side_by_side"]

DATA = Path(os.environ.get("SHADELINE_DATA", Path(__file__).parents[2] / "shared" / "data"))


def cost_of(*arguments, **options):
    """A `shadeline` command's seconds from start to exit, CPU seconds and peak megabytes."""
    command, start = [sys.executable, "-m", "shadeline", *map(str, arguments)], time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
