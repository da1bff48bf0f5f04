"""Work that is too heavy or too risky for the station's own process."""

import os
import subprocess
import sys
from collections.abc import Callable

LIMIT_S = 1800
_NICENESS = 10  # The line comes first.
_TOLD_LINES = 3


def run_module(module: str, *arguments: str) -> str | None:
    """Run a module that calls `serve`. Returns None, or why it failed."""
    try:
        done = subprocess.run(
            [sys.executable, "-m", module, *arguments],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=LIMIT_S,
        )
    except subprocess.TimeoutExpired:
        return f"no result in {LIMIT_S // 60} minutes"
    if done.returncode == 0:
        return None
    # A library logs its own reason just before the exception that follows from it.
    told = " ".join(done.stderr.strip().splitlines()[-_TOLD_LINES:])
    return told or f"its process ended with status {done.returncode}"


def serve(work: Callable[..., None]) -> None:
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    try:
        work(*sys.argv[1:])
    except Exception as error:
        sys.exit(str(error) or repr(error))
