"""The page of a running line whose present lot already has a million records, in Chromium."""

import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.report import fill
from edge.products.changes import change_job
from edge.simulator.optics import Optics
from tests.browser import chromium
from tests.edge.station.plant import teach_shade
from tests.edge.web.line import PIN, Person, ask, running, until

PATHS = (
    *("/", "/held", "/held?review", "/held?before=2000", "/parts/500000", "/job", "/teach"),
    *("/station", "/terms", "/ticket?product=shade&lot=L0&roll=R500"),
    "/certificate?product=shade&lot=L0&roll=R500",
)


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main():
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "station")
        taught = teach_shade(Path(scratch), Optics(640, 512))
        fill(root / "records/records.sqlite", 1000, "shade")
        with (
            running(root, taught, lambda n: taught.piece(5.0 * (n % 5 == 0))) as line,
            chromium(lambda *_: None) as browser,
        ):
            change_job(line.folder, lot="L0")
            until(lambda: line.station.status().lot == "L0")
            time.sleep(0.6)
            print(f"counting the lot: {timed(lambda: ask(line.url, '/')):.2f} s")
            person = Person(browser, line.url, "tablet")
            for path in PATHS:
                seconds = [timed(lambda path=path: person.open(path)) for _ in range(3)]
                print(f"{path}: {np.median(seconds):.2f} s, at most {max(seconds):.2f}")

            made, delays = {}, []
            line.station.reporter.listeners.append(
                lambda record, _: made.setdefault(record.number, time.monotonic())
            )
            person.open("/")
            seen = None
            while len(delays) < 15:
                number = person.run("return +document.querySelector('#banner').dataset.held")
                if number != seen and number in made:
                    delays.append(time.monotonic() - made[number])
                seen = number
                time.sleep(0.02)
            print(f"a reject on the page: {np.median(delays):.2f} s, at most {max(delays):.2f}")

            line.usual = lambda number: taught.piece(seed=number)
            time.sleep(6)
            for action, fields in (
                ("teach", {"name": "new", "count": "3", "tolerance": "1", "pin": PIN}),
                ("job", {"product": "shade"}),
                ("job", {"lot": "next"}),
            ):
                start, said = time.perf_counter(), ask(line.url, f"/do/{action}", fields)
                print(f"{action}: {time.perf_counter() - start:.1f} s, {said}")
            status = Path(f"/proc/{line.station.page.feed.child.pid}/status").read_text()
            print("the page's process:", *(each for each in status.splitlines() if "VmHWM" in each))


if __name__ == "__main__":
    main()
