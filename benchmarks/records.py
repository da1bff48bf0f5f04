"""The record writer: what a call costs the line, how soon a record is synced, and a long run."""

import resource
import sqlite3
import tempfile
import time
from pathlib import Path

import numpy as np

from edge.core.store import pack_arrays
from edge.records.cap import RecordSettings
from edge.records.database import Database
from edge.records.reader import RecordReader, Selection
from edge.records.rows import encode
from edge.records.writer import RecordWriter
from tests.edge.records.samples import measurement, picture, record

ARRAYS = measurement(65_000)  # 260 kB, as three lamps' grids at 5 MP
PACED_PARTS, SOAK_PARTS, CAP_MB = 200, 200_000, 150


def at_rated_speed(folder):
    """20 parts a second, all rejected, so that each keeps its picture."""
    delays_s = []

    class Timed(Database):
        def append(self, batch):
            super().append(batch)
            delays_s.extend(time.time() - row.time_s for row in batch.rows)

    writer = RecordWriter(folder, RecordSettings(), print, database=Timed)
    plain = sqlite3.connect(folder / "plain.sqlite")
    plain.executescript("PRAGMA journal_mode = WAL; CREATE TABLE parts (record, arrays)")
    calls_ms = {"writer.add": [], "a synced INSERT": []}
    for part in range(PACED_PARTS):
        one, start = record(part, "reject"), time.perf_counter()
        writer.add(one, ARRAYS, picture)
        middle = time.perf_counter()
        with plain:
            values = encode(0, one).details, pack_arrays(ARRAYS)
            plain.execute("INSERT INTO parts VALUES (?, ?)", values)
        calls_ms["writer.add"].append(1e3 * (middle - start))
        calls_ms["a synced INSERT"].append(1e3 * (time.perf_counter() - middle))
        time.sleep(0.05)
    writer.close()
    for name, values in calls_ms.items():
        print(f"{name}: median {np.median(values):.3f} ms, 99% {np.percentile(values, 99):.3f} ms")
    print(f"from add to synced: at most {max(delays_s):.2f} s")


def footprint():
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * resource.getpagesize() / 1e6, len(list(Path("/proc/self/fd").iterdir()))


def soak(folder):
    """As fast as it goes, through the size cap."""
    writer, samples = RecordWriter(folder, RecordSettings(size_cap_mb=CAP_MB), print), []
    start = time.perf_counter()
    for part in range(SOAK_PARTS):
        writer.add(record(part, "pass" if part % 100 else "reject"), ARRAYS, picture)
        if part % 200 == 199:
            writer.flush()
            samples.append((*footprint(), sum(file.stat().st_size for file in folder.iterdir())))
    writer.close()
    rate = SOAK_PARTS / (time.perf_counter() - start)
    tenths = np.array(samples).reshape(10, -1, 3).max(axis=1)
    with RecordReader(folder) as reader:
        (kept,) = reader.select("count(*)", Selection()).fetchone()
        in_gaps = sum(gap.parts for gap in reader.gaps())
    print(f"{rate:,.0f} records a second; {kept:,} kept + {in_gaps:,} in gaps of {SOAK_PARTS:,}")
    print(f"memory {tenths[1, 0]:.1f} -> {tenths[-1, 0]:.1f} MB (second tenth, last tenth)")
    print(f"open files {tenths[1, 1]:.0f} -> {tenths[-1, 1]:.0f}")
    print(f"on disk at most {tenths[:, 2].max() / 1e6:.0f} MB under a cap of {CAP_MB}")


if __name__ == "__main__":
    for measure in (at_rated_speed, soak):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch))
