"""100,000 parts under random mixes of faults, scored from the belt's side.

Most run in simulated time. `threads` runs a lot of each kind on real threads and the real clock.
"""

import logging
import queue
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np

from edge.app.service import serve
from edge.app.station import Station
from edge.core.folder import StationFolder
from edge.records.reader import RecordReader
from edge.simulator.rig import Rig
from edge.simulator.scoring import score_run
from edge.station.liveness import holding
from tests.edge.station import goods as kinds
from tests.edge.station.campaign import OF_GATE, blame, campaign, choose, names_for, resume
from tests.edge.station.plant import Plant, commission

LOT = 2500
KINDS = ("pieces", "tiles", "pieces", "cloth")
SPEEDS_MM_S = (400, 640)  # The default, and the most that `doctor` allows
SENSED_BEFORE = 65_500  # So that part numbers wrap in the first boot


def settings(goods, seed):
    speed_mm_s = np.random.default_rng(seed).uniform(*SPEEDS_MM_S)
    return {"belt": goods.belt, "simulator": {"speed_mm_s": speed_mm_s, "seed": seed}}


def simulated(seed, parts=LOT):
    logging.disable(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        goods = getattr(kinds, KINDS[seed % len(KINDS)])(Path(scratch))
        loads = goods.lot(parts, seed)
        with Plant(Path(scratch, "station"), goods.taught, loads, **settings(goods, seed)) as plant:
            plant.rig.controller.tracker.count = SENSED_BEFORE
            mixes = campaign(plant, goods, np.random.default_rng(seed))
    return (
        goods.name,
        seed,
        plant.score,
        mixes,
        blame(plant.scored, plant.records, mixes, plant.config.belt),
    )


def on_threads(seed, parts):
    logging.disable(logging.ERROR)
    rng, passages, mixes, orders = np.random.default_rng(seed), [], [], queue.SimpleQueue()

    def obey():  # On the rig's own thread
        while not orders.empty():
            orders.get()()
        step()

    def conduct():
        while not rig.belt.finished:
            until_mm, since_s = rig.belt.position_mm + 2000, time.monotonic()
            while rig.belt.position_mm < until_mm and not rig.belt.finished:
                resume(folder)
                rig.obeys_permit = time.monotonic() < since_s + 6
                time.sleep(0.2)
            rig.obeys_permit = True
            mixes.append((rig.belt.position_mm, mix := choose(rng, names_for(goods))))
            for name in mix:
                orders.put(lambda name=name: rig.rehearsal.begin(name, rig.belt.position_mm, 1000))
            time.sleep(rng.uniform(0.1, 3))
            orders.put(rig.rehearsal.mend)

    with tempfile.TemporaryDirectory() as scratch:
        goods = getattr(kinds, KINDS[seed % len(KINDS)])(Path(scratch))
        folder = StationFolder(Path(scratch, "station"))
        config = commission(folder.root, goods.taught, **settings(goods, seed))
        rig = Rig(config, config.simulator, goods.taught.optics, list(goods.lot(parts, seed)))
        rig.belt.on_passed, step, rig.rehearsal.step = passages.append, rig.rehearsal.step, obey
        with holding(folder.devices_lock), closing(rig):
            rig.use_real_clock()
            threading.Thread(target=conduct, daemon=True).start()
            with closing(rig.hardware()) as hardware:
                serve(Station(folder.config, config, hardware), config, rig, threading.Event())
        with RecordReader(folder.records) as reader:
            records = [stored.record for stored in reader.records()]
            score = score_run(passages, rig.sensed, records, reader.gaps())
    return goods.name, seed, score, mixes, blame(passages, records, mixes, config.belt)


def summarise(results):
    total, at_gate = Counter(), []
    for name, seed, score, mixes, wrong in results:
        total.update({**asdict(score), name: score.parts, "mixes": len(mixes)})
        total["stuck gates"] += sum(bool(OF_GATE & set(mix)) for _, mix in mixes)
        for (what, mix, at_mm), loads in wrong.items():
            at_stuck_gate = what == "passed" and OF_GATE & set(mix.split(" + "))
            if at_stuck_gate:
                at_gate.append(len(loads))
            if not at_stuck_gate or len(loads) > 1:
                print(f"{name}, seed {seed}, at {at_mm} mm, wrongly {what}: {mix}: {loads}")
        print(dict(total), flush=True)
    print(f"passed at a stuck gate: {sum(at_gate)}, at most {max(at_gate, default=0)} at a time")


def main(how="simulated", parts=100_000, first_seed=1000):
    if how == "threads":
        return summarise(
            on_threads(seed, parts // 3) for seed in (first_seed, first_seed + 1, first_seed + 3)
        )
    with ProcessPoolExecutor(2) as pool:
        summarise(pool.map(simulated, range(first_seed, first_seed + parts // LOT)))


if __name__ == "__main__":
    main(*sys.argv[1:2], *map(int, sys.argv[2:]))
