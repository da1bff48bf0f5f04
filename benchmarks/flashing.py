"""From a folder of new images to the new model deciding on a running simulated line.

The line runs against the wall clock on the same cores as the training, and replays the marble
photographs. It starts with a model that knows two of the three grades from ten images.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import DATA
from edge.core.folder import StationFolder
from edge.files.images import image_files, read_image, write_image
from tests.edge.products.running import recorded, running, wait_for, wait_for_parts

MARBLE = DATA / "marble-grades"
TARGET_S = 180
CONFIG = """devices = "simulator"
[models]
sticks = []
[page]
enabled = false
[alarms]
reject_run = 10000
[simulator]
clock = "real"
replay = "parts"
speed_mm_s = {speed_mm_s}
"""


def shadeline(*arguments):
    command = [sys.executable, "-m", "shadeline", *map(str, arguments), "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def retrain(images, work, station):
    """The three commands. Returns the new bundle's id, and the seconds that each took."""
    commands = {
        "train": ("train", "stone", images, "-o", work / "marble"),
        "export": ("export", work / "marble", "-o", work / "marble.bundle"),
        "flash": ("flash", work / "marble.bundle", "--station", station.root),
    }
    seconds = {}
    for name, command in commands.items():
        start_s = time.monotonic()
        result = shadeline(*command)
        seconds[name] = time.monotonic() - start_s
    return result["active"], seconds


def prepare(work, station):
    """The old images are altered copies, so that none of their cached features serves again."""
    for grade in "AB":
        for path in image_files(MARBLE / grade)[:40:8]:
            pixels = read_image(path).pixels
            write_image(work / "old" / grade / f"{path.stem}.png", pixels[::-1] // 2 * 2)
    shadeline("init", station.root)
    (station.root / "parts").mkdir()
    photographs = zip(*(image_files(MARBLE / grade) for grade in "ABC"), strict=False)
    for number, path in enumerate(islice(cycle(sum(photographs, ())), 3000)):
        (station.root / "parts" / f"{number:04}{path.suffix}").symlink_to(path.resolve())
    retrain(work / "old", work, station)


def measure(work, station):
    with running(station) as line:
        wait_for(station, line, lambda status: status.counts.parts >= 1)
        start_s = time.time()
        new_id, seconds = retrain(MARBLE, work, station)
        wait_for_parts(station, line, new_id, 8)
    stored, _, gaps = recorded(station)
    first = next(each for each in stored if each.record.job.bundle == new_id)
    during = [each.record for each in stored if start_s <= each.time_s and each.id <= first.id]
    numbers = [each.record.part for each in stored]
    total_s = first.time_s - start_s

    print(", ".join(f"{name} {taken:.1f} s" for name, taken in seconds.items()))
    print(f"To the first record of the new model: {total_s:.1f} s (target {TARGET_S})")
    print(f"Its verdict: {first.record.verdict.outcome}, {first.record.verdict.reason}")
    print(f"Meanwhile {len(during)} parts, {60 * len(during) / total_s:.0f} a minute")
    missed = Counter(
        part.verdict.reason for part in during if part.verdict.outcome == "uninspected"
    )
    print(f"Uninspected meanwhile: {sum(missed.values())} {dict(missed) or ''}")
    lost = numbers[-1] - numbers[0] + 1 - len(set(numbers))
    print(f"Lost from the records: {lost} parts, {len(gaps)} gaps")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed-mm-s", type=float, default=200)
    parser.add_argument("--work", type=Path, help="a folder that --prepare has filled, or will")
    parser.add_argument("--prepare", action="store_true", help="stop before the timed part")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).resolve()
        # The downloaded weights stay where they are; features and keys start afresh.
        hub = os.environ.get("HF_HOME", Path.home() / ".cache" / "huggingface")
        os.environ.update(
            HF_HOME=str(hub),
            XDG_CACHE_HOME=str(work / "cache"),
            XDG_CONFIG_HOME=str(work / "config"),
        )
        station = StationFolder(work / "station")
        if not station.root.exists():
            prepare(work, station)
        station.config.write_text(CONFIG.format(speed_mm_s=options.speed_mm_s))
        if not options.prepare:
            measure(work, station)


if __name__ == "__main__":
    main()
