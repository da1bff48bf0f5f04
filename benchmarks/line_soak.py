"""200,000 parts in simulated time, with faults and changes of lot: are memory and files flat?"""

import itertools
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.line_realtime import megabytes
from edge.products.changes import change_job
from tests.edge.station.faults import FAULTS
from tests.edge.station.plant import Plant, teach_shade

SAMPLES = 40
SETTLED_AFTER = 4  # Samples; caches and SQLite's pages fill first.


def main(parts=200_000):
    tally, memory, files = Counter(), [], []
    faults = itertools.cycle(name for name in FAULTS if not name.startswith("host"))
    with tempfile.TemporaryDirectory() as scratch:
        taught = teach_shade(Path(scratch), lamps=1)
        loads = itertools.islice(itertools.cycle(taught.prerendered(32)), parts)
        tables = {
            "simulator": {"speed_mm_s": 3200},  # 20 parts a second
            "belt": {"min_gap_mm": 48, "sort_gates_mm": []},
            "records": {"size_cap_mb": 500},
        }
        view = taught.optics.pixel_format
        with Plant(Path(scratch, "station"), taught, loads, view, **tables) as plant:
            plant.rig.belt.on_passed = lambda p: tally.update([(p.load.should_pass, p.fate)])
            for sample in range(1, SAMPLES + 1):
                due = sample * parts // SAMPLES
                plant.wait(lambda due=due: tally.total() >= due, limit_s=30 + parts / SAMPLES / 10)
                plant.station.records.flush()
                memory.append(
                    megabytes("RssAnon")
                )  # The kernel drops and reloads libraries' pages.
                files.append(len(list(Path("/proc/self/fd").iterdir())))
                print(f"{tally.total()} parts: {memory[-1]:.1f} MB, {files[-1]} files", flush=True)
                change_job(plant.folder, lot=f"lot {sample}")
                with FAULTS[next(faults)](plant):
                    plant.run_for(2)
                plant.station.jobs.poll()
    memory, files = memory[SETTLED_AFTER - 1 :], files[SETTLED_AFTER - 1 :]
    print(f"memory {min(memory):.1f} to {max(memory):.1f} MB: {max(memory) / min(memory) - 1:.1%}")
    print(f"open files {min(files)} to {max(files)}")
    print(f"(should pass, fate): {dict(tally)}")
    print(f"{len(plant.records)} records, {plant.score.unaccounted} parts unaccounted for")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
