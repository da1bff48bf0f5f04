"""Faults to inject into a Plant. Each lasts for its `with` block."""

from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import numpy as np

from edge.checks.shade.check import ShadeCheck
from edge.checks.verdict import OK, Finding
from edge.simulator.optics import Conditions


def switch(owner, name, value):
    def fault(plant):
        target = plant
        for step in owner.split():
            target = getattr(target, step)
        return patch.object(target, name, value)

    return fault


@contextmanager
def between(begin, end, plant):
    begin(plant)
    yield
    end(plant)


def reset_controller(plant):
    plant.rig.power_off()
    plant.run_for(0.2)
    plant.rig.power_on()


def not_a_number(_plant):
    measure = ShadeCheck.measure

    def spoilt(self, part):
        arrays = measure(self, part)
        return {**arrays, "mean": np.full_like(arrays["mean"], np.nan)}

    return patch.object(ShadeCheck, "measure", spoilt)


def passes_not_a_number(_plant):
    return patch.object(
        ShadeCheck, "judge", return_value=Finding("pass", OK, "", {"score": np.nan})
    )


def crash(_plant):
    return patch.object(ShadeCheck, "measure", side_effect=RuntimeError("out of memory"))


def lights(**conditions):
    return switch("rig", "conditions", Conditions(**conditions))


FAULTS = {
    "serial noise, 0.2% of bytes": switch("rig cable", "noise", 0.002),
    "serial noise, 3% of bytes": switch("rig cable", "noise", 0.03),
    "link unplugged": partial(
        between, lambda plant: plant.rig.cable.unplug(), lambda plant: plant.rig.cable.plug()
    ),
    "controller reset": partial(between, lambda plant: None, reset_controller),
    "controller unpowered": partial(
        between, lambda plant: plant.rig.power_off(), lambda plant: plant.rig.power_on()
    ),
    "camera stalled": switch("rig camera", "missed_triggers", 1.0),
    "camera misses triggers": switch("rig camera", "missed_triggers", 0.2),
    "camera loses frames": switch("rig camera", "lost_frames", 0.2),
    "camera buffers frames": switch("rig camera", "delay_s", 0.2),
    "camera frozen": switch("rig camera", "frozen", True),
    "camera unplugged": switch("rig camera", "plugged", False),
    "lamp dead": lights(dead=frozenset({"D50"})),
    "wrong lamp": lights(miswired={"D65": "A"}),
    "dirty reference": lights(dirt=0.3),
    "inference slow": switch("", "inspecting", False),
    "inference NaN": not_a_number,
    "inference passes a NaN": passes_not_a_number,
    "inference raises": crash,
    "disk full": switch("", "disk_full", True),
    "host killed": partial(between, lambda plant: plant.kill_host(), lambda p: p.start_host()),
    "host restarted": partial(between, lambda plant: plant.stop_host(), lambda p: p.start_host()),
}


def seconds_to_resume(plant):
    """Until a part that reached the sensor after now has been graded, and has reached the gate."""
    tracker, boot_id = plant.rig.controller.tracker, plant.rig.controller.boot_id
    first = tracker.count

    def graded():
        last = plant.station.reporter.last
        fresh = last and last.boot_id == boot_id and last.part >= first
        return plant.rig.belt.finished or (fresh and last.verdict.outcome != "uninspected")

    return plant.wait(graded)


def campaign(plant, rng, calm_s=(1, 8), fault_s=(0.1, 4)):
    """Every fault in random order until the lot has run out. Returns each one's times to resume."""
    plant.run_to(1)
    plant.rig.obeys_permit = False  # The worst case: parts keep coming.
    resumed = defaultdict(list)
    while not plant.rig.belt.finished:
        for name in map(str, rng.permutation(list(FAULTS))):
            plant.run_for(rng.uniform(*calm_s))
            if plant.rig.belt.finished:
                break
            with FAULTS[name](plant):
                plant.run_for(rng.uniform(*fault_s))
                if name == "disk full":
                    plant.station.records.flush()
            plant.station.jobs.poll()
            resumed[name].append(seconds_to_resume(plant))
    plant.run_for(1)
    return resumed
