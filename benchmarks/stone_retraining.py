"""Command to model on the marble grades: with nothing cached but the weights, then with 5 added."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from huggingface_hub.constants import HF_HOME

from benchmarks.stone_common import MARBLE

ADDED = 5


def train(work):
    command = [sys.executable, "-m", "shadeline", "train", "stone", work / "tiles", "--json"]
    caches = {"XDG_CACHE_HOME": str(work / "cache"), "HF_HOME": HF_HOME}
    start = time.perf_counter()
    printed = subprocess.check_output([*command, "-o", work / "model"], env=os.environ | caches)
    print(
        f"{json.loads(printed)['images']} images: {time.perf_counter() - start:.1f} s", flush=True
    )


def main():
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for path in (MARBLE / "groups.csv", *MARBLE.glob("*/*.jpg")):
            copy = work / "tiles" / path.relative_to(MARBLE)
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(path, copy)
        train(work)
        # Taking their features out of the cache makes five images new again.
        for features in sorted((work / "cache").rglob("*.npy"))[:ADDED]:
            features.unlink()
        train(work)


if __name__ == "__main__":
    main()
