"""Each photograph of cotton as the standard in turn, replayed through `shadeline run`."""

import io
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np

from benchmarks.common import DATA
from shadeline import cli
from tests.shadeline.cotton import replay

OTHER_SHADES = 5


def command(*arguments):
    sys.argv = ["shadeline", *map(str, arguments)]
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        try:
            cli.main()
        except SystemExit as stop:
            assert not stop.code, err.getvalue()
    return out.getvalue()


def main():
    photos = sorted((DATA / "cotton-photos").glob("*.jpg"))
    table, link, belt, errors = Counter(), Counter(), Counter(), []
    for index, photo in enumerate(photos):
        others = (photos[index + 1 :] + photos[:index])[:OTHER_SHADES]
        with tempfile.TemporaryDirectory() as scratch:
            parts, last = replay(command, Path(scratch), photo, others, index)
        belt.update(last["simulated_belt"])
        for kind, truth, record in parts:
            band = "under 0.7" if truth <= 0.7 else "over 1.3" if truth >= 1.3 else "between"
            table[kind, band, record["outcome"]] += 1
            link[record["acknowledgement"], record["action"]] += 1
            if kind != "other shade" and record["score"] is not None:
                errors.append(abs(record["score"] - truth))
            if band != "between" and (record["outcome"] == "pass") != (band == "under 0.7"):
                print(f"{photo.name}, {kind}, {truth:.2f}: {record['reason']}")
    for key, count in sorted(table.items()):
        print(*key, count, sep=" | ")
    print(f"controller: {dict(link)}; simulated belt: {dict(belt)}")
    print(f"score against plain sRGB: mean {np.mean(errors):.3f}, worst {max(errors):.2f} dE00")


if __name__ == "__main__":
    main()
