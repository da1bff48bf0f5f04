"""A technician's commands: restoring 100,000 records, and 40 products on five stations over ssh."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from edge.core.folder import StationFolder
from edge.products.state import read_state
from edge.records.cap import RecordSettings
from edge.records.writer import RecordWriter
from export.packing import export_bundle
from tests.edge.products.making import make_station
from tests.edge.products.running import running, wait_for
from tests.edge.records.samples import measurement, picture, record
from tests.edge.station.plant import commission, teach_shade
from tests.export.test_remote import LOGIN, serving

RECORDS, PRODUCTS, STATIONS = 100_000, 40, 5


def shadeline(*words):
    start_s = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "shadeline", *map(str, words)], stdout=-1)
    done.check_returncode()
    return time.perf_counter() - start_s, done.stdout.splitlines()


def restoring(folder, taught):
    old, new, file = StationFolder(folder / "old"), StationFolder(folder / "new"), folder / "backup"
    commission(old.root, taught, lamps={}, simulator={"clock": "real"})
    writer, arrays = RecordWriter(old.records, RecordSettings(), print), measurement(65_000)
    for part in range(RECORDS):  # One in fifty is rejected, and keeps 260 kB that cannot be packed.
        kept = {"grid": arrays["grid"] * (1 + part / 7) ** 0.5}, picture
        writer.add(record(part, "pass" if part % 50 else "reject"), *kept)
        if part % 200 == 0:
            writer.flush()
    writer.close()
    seconds, [line] = shadeline("backup", "--station", old.root, "-o", file)
    print(f"backup: {seconds:.1f} s; {line.decode()}")
    start_s = time.perf_counter()
    print(f"restore: {shadeline('restore', file, '--station', new.root)[0]:.1f} s")
    with running(new) as process:
        wait_for(new, process, lambda status: status.counts.passed)
        print(f"from the command to the first passed part: {time.perf_counter() - start_s:.1f} s")


def flashing(folder):
    (folder / "bundles").mkdir()
    for number in range(PRODUCTS):
        export_bundle(folder / "shade", folder / f"bundles/{number}.bundle", product=str(number))
    stations = [make_station(folder / f"line-{number}") for number in range(STATIONS)]
    with serving(folder) as ssh:
        where = [f"--station={LOGIN}:{each.root}" for each in stations]
        seconds, lines = shadeline("flash", folder / "bundles", *where, "--ssh", ssh)
    held = [len(read_state(each).products) for each in stations]
    print(f"one flash: {seconds:.1f} s, {len(lines)} lines; the stations hold {held} products")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        restoring(Path(scratch), teach_shade(Path(scratch)))
        flashing(Path(scratch))
