"""Whether the status page slows inspection: 5 MP frames at 20 a second, with and without it."""

import multiprocessing
import os
import time
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

from edge.checks.verdict import decide
from edge.records.record import JobName, Record
from edge.station.status import Status
from edge.web.page import PageSettings, StatusPage
from training.fabric.train import train_fabric

ROUNDS, PARTS, VISITORS = 5, 40, 4


def visit(url, visiting, served):
    os.nice(19)  # Real visitors have processors of their own.
    while visiting.wait():
        connection = HTTPConnection(urlsplit(url).netloc)
        connection.request("GET", "/")
        connection.getresponse().read()
        served.value += 1


def inspect_for_a_while(inspector, frame, page):
    for part in range(PARTS):
        start = time.perf_counter()
        measurement = inspector.measure(frame)
        record = Record(1, part, JobName("fabric"), decide(inspector.judge(measurement)))
        if page:
            page.add(record, partial(inspector.picture, measurement))
        taken_s = time.perf_counter() - start
        yield 1e3 * taken_s
        time.sleep(max(0, 0.05 - taken_s))


def main():
    frame = np.random.default_rng(0).integers(100, 104, (2048, 2448, 3), dtype=np.uint8)
    inspector = train_fabric(frame).inspector()
    page = StatusPage(
        PageSettings(port=0), lambda: Status("running", stepped_s=time.monotonic()), print
    )
    while not page.url:
        time.sleep(0.1)
    spawn = multiprocessing.get_context("spawn")
    visiting, served = spawn.Event(), spawn.Value("i")
    for _ in range(VISITORS):
        spawn.Process(target=visit, args=(page.url, visiting, served), daemon=True).start()
    time.sleep(5)
    times_ms = {"nothing shown": [], "no visitors": [], "visitors without pause": []}
    for _ in range(ROUNDS):
        for name, values in times_ms.items():
            (visiting.set if name == "visitors without pause" else visiting.clear)()
            values.extend(inspect_for_a_while(inspector, frame, name != "nothing shown" and page))
    visiting.clear()
    time.sleep(1)
    for name, values in times_ms.items():
        print(f"{name}: median {np.median(values):.1f} ms, 99% {np.percentile(values, 99):.1f} ms")
    print(f"{served.value / (ROUNDS * PARTS * 0.05):.0f} pages a second were served")
    status = Path(f"/proc/{page._server.pid}/status").read_text()
    print("the page's process:", *(line for line in status.splitlines() if "VmHWM" in line))
    page.close()


if __name__ == "__main__":
    main()
