"""Latency, memory and overload at 5 MP, with real threads on the real clock.

Parts are rendered beforehand, in even light, and pasted onto a frame of the belt where they lie.
The station runs in a fresh process, which it shares with the simulated belt and firmware, so their
time and memory count against it.
"""

import itertools
import pickle
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from edge.app.config import load_config
from edge.app.service import serve
from edge.app.station import Station
from edge.core.folder import StationFolder
from edge.imaging.frames import Exposure, PixelFormat
from edge.records.reader import RecordReader
from edge.simulator.items import centred
from edge.simulator.renderer import Renderer
from edge.simulator.rig import Rig
from edge.simulator.scoring import score_run
from edge.station.liveness import holding

PITCH_MM = 160
PAGE_PORT, PLC_PORT = 8791, 8792
ROWS, COLUMNS = slice(400, 1648), slice(470, 1978)  # Round a piece in the middle of the frame
# Lamps, frame gap in ms, and each stage's parts a second and seconds
CASES = {
    "three": (3, 25, [(5, 100)]),
    "watched": (3, 25, [(5, 100)]),  # By ten viewers and a PLC, with a broker that is away
    "one": (1, 15, [(20, 50)]),
    "overload": (1, 5, [(20, 5), (200, 10), (20, 10)]),
    "overload-three": (3, 25, [(5, 5), (50, 10), (5, 12)]),
}


def prepare(folder, case):
    from edge.simulator.optics import Optics
    from tests.edge.station.plant import commission, teach_shade
    from tests.edge.web.line import free_port

    lamps, gap_ms, stages = CASES[case]
    taught = teach_shade(
        folder, Optics(2448, 2048, vignetting=0, flicker=0), readings=20, lamps=lamps
    )
    speed_mm_s = stages[0][0] * PITCH_MM
    renderer, loads = Renderer(taught.optics), [taught.piece(0.2), taught.piece(5.0)]
    scenes = [[], *([centred(load.item)] for load in loads)]
    frames = [
        {lamp: each.pixels for lamp, each in renderer.sample(items).items()} for items in scenes
    ]
    frames[1:] = [
        {lamp: each[ROWS, COLUMNS].copy() for lamp, each in lit.items()} for lit in frames[1:]
    ]
    (folder / "frames").write_bytes(pickle.dumps((taught.optics, loads, frames)))
    tables = {"lamps": {"warm_up_s": 0, "frame_gap_ms": gap_ms}, "page": {"port": PAGE_PORT}}
    if case == "watched":
        tables["plc"] = {"tcp_host": "127.0.0.1", "tcp_port": PLC_PORT}
        tables["mqtt"] = {"host": "127.0.0.1", "port": free_port()}
    # Far enough for a verdict to be in time at any of these speeds, if the host has one.
    belt = {"camera_mm": 1500, "reject_mm": 4000, "min_gap_mm": 48, "sort_gates_mm": []}
    # A camera on a link of 10 Gb/s
    simulator = {"speed_mm_s": speed_mm_s, "transfer_ms": min(8, gap_ms - 1)}
    commission(folder / "station", taught, belt=belt, simulator=simulator, **tables)


def megabytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


class Paster:
    """Takes the renderer's place, at the cost of one copy of a frame."""

    def __init__(self, optics, loads, frames):
        self.optics, (self._belt, *parts), self._count = optics, frames, 0
        self._parts = {load.item: each for load, each in zip(loads, parts, strict=True)}
        self.size_mb = sum(each.nbytes for lit in frames for each in lit.values()) / 1e6

    def expose(self, items, lamp, position_mm, conditions):
        pixels, self._count = self._belt[lamp].copy(), self._count + 1
        pixels[0, :16] ^= (self._count >> np.arange(16) & 1).astype(np.uint16)
        for placed in items:
            part = self._parts[placed.item][lamp]
            down_px = (position_mm - placed.centre_mm) / self.optics.mm_per_px
            top = 2 * round((len(pixels) - len(part)) / 4 + down_px / 2)
            first, last = max(top, 0), min(top + len(part), len(pixels))
            if first < last:
                pixels[first:last, COLUMNS] = part[first - top : last - top]
        return Exposure(pixels, position_mm)


def measure(root, case):
    folder, stages = StationFolder(root / "station"), CASES[case][2]
    optics, (good, bad), frames = pickle.loads((root / "frames").read_bytes())
    config, paster = load_config(folder.config), Paster(optics, (good, bad), frames)
    loads, frames_mb = [good] * 4 + [bad], paster.size_mb
    stop, stations, passages, marks, queued = threading.Event(), [], [], [], [0]

    def conduct():
        while not rig.board.permit:
            time.sleep(0.01)
        rig.obeys_permit = False
        for rate, seconds in stages:
            rig.belt.set_speed_mm_s = rate * PITCH_MM
            marks.append(rig.belt.position_mm)
            for _ in range(20 * seconds):
                time.sleep(0.05)
                queued.append(stations[0].line.inspection.queued)
        rig.belt.carry([])

    rig = Rig(
        config,
        config.simulator,
        PixelFormat(bayer="RGGB", encoding="linear", bits=12),
        itertools.cycle(loads),
    )
    rig.renderer = paster
    with holding(folder.devices_lock), closing(rig):
        rig.belt.on_passed = passages.append
        rig.use_real_clock()
        threading.Thread(target=conduct, daemon=True).start()
        with closing(rig.hardware()) as hardware:
            stations.append(Station(folder.config, config, hardware))
            serve(stations[0], config, rig, stop)
    peak_mb = megabytes("VmHWM")
    with RecordReader(folder.records) as reader:
        records = [stored.record for stored in reader.records()]
        print(score_run(passages, rig.sensed, records, reader.gaps()))
    for (rate, _), begin_mm, end_mm in zip(stages, marks, [*marks[1:], np.inf], strict=True):
        describe(rate, [record for record in records if begin_mm <= record.position_mm < end_mm])
    print(f"most queued {max(queued)}; peak memory {peak_mb:.0f} MB, of which {frames_mb:.0f} MB")
    print("are the simulator's stock of frames")


def describe(rate, records):
    latencies = [record.latency_ms for record in records if record.latency_ms is not None]
    print(f"{rate} parts/s: {dict(Counter(record.verdict.outcome for record in records))}")
    lost = [index for index, r in enumerate(records) if r.verdict.outcome == "uninspected"]
    if lost:
        reasons = Counter(records[index].verdict.reason[:40] for index in lost)
        print(f"  the last uninspected was part {lost[-1] + 1} of {len(records)}; {dict(reasons)}")
    if latencies:
        median, high, worst = np.percentile(latencies, [50, 99, 100])
        print(f"  latency in ms: median {median:.1f}, p99 {high:.1f}, worst {worst:.1f}")


def watch(done, asked):
    """Ten browsers' requests, and a PLC's twenty a second."""
    from tests.edge.web.line import ask

    def view():
        while not done.wait(0.3):
            with suppress(OSError):
                for path in ("/live?line", "/frame"):
                    asked[ask(f"http://127.0.0.1:{PAGE_PORT}", path)[0]] += 1

    def poll():
        while not done.wait(1):
            with suppress(OSError), socket.create_connection(("127.0.0.1", PLC_PORT)) as plc:
                while not done.wait(0.05):
                    plc.sendall(bytes.fromhex("000100000006010400000018"))
                    asked["plc"] += bool(plc.recv(99))

    for work in (poll, *[view] * 10):
        threading.Thread(target=work).start()


if __name__ == "__main__":
    if sys.argv[1:2] in (["prepare"], ["measure"]):
        globals()[sys.argv[1]](Path(sys.argv[2]), sys.argv[3])
    else:
        for name in sys.argv[1:] or CASES:
            print(name, flush=True)
            with tempfile.TemporaryDirectory() as scratch:
                prepare(Path(scratch), name)
                done, asked = threading.Event(), Counter()
                if name == "watched":
                    watch(done, asked)
                subprocess.run([sys.executable, "-m", __spec__.name, "measure", scratch, name])
                done.set()
                print(f"answered: {dict(asked)}", flush=True)
