"""`shadeline run` in a process of its own, and what its records then hold."""

import subprocess
import sys
import time
from contextlib import contextmanager

from edge.records.reader import RecordReader
from edge.station.liveness import read_status


@contextmanager
def running(station):
    command = [sys.executable, "-m", "shadeline", "run", station.config]
    with (station.root / "output.txt").open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()
    assert process.returncode == 0, (station.root / "output.txt").read_text()


def wait_for(station, process, wanted, limit_s=120):
    """The first status for which `wanted` holds."""
    deadline_s = time.monotonic() + limit_s
    while not wanted(status := read_status(station)):
        alive = process.poll() is None and time.monotonic() < deadline_s
        assert alive, f"{status}\n{(station.root / 'output.txt').read_text()[-2000:]}"
        time.sleep(0.05)
    return status


def wait_for_parts(station, process, bundle_id, parts):
    """Until this many more parts are done, with that bundle active."""
    done = wait_for(station, process, lambda status: status.active == bundle_id).counts.parts
    return wait_for(station, process, lambda status: status.counts.parts >= done + parts)


def recorded(station):
    """Parts, events and gaps."""
    with RecordReader(station.records) as reader:
        return list(reader.records()), [event for _, event in reader.events()], reader.gaps()
