"""One named fault on one lot, scored from the belt's side."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from edge.simulator.scoring import Score
from tests.edge.station.plant import Plant

FROM_MM = 2500.0
STOOD_S = 4.5  # Longer than any stop from which the line recovers by itself


@dataclass(frozen=True)
class Rehearsed:
    score: Score
    named: list  # Seconds from the fault's start, state and reason, at each change
    plant: Plant

    def first(self, words):
        return next((seconds for seconds, _, reason in self.named if words in reason), None)


def rehearse(goods, fault, parts=60, seed=0, ramp_m=8.0, **tables):
    """Until the lot has run out, or the belt stands for good."""
    from_mm = FROM_MM + 37 * seed % 160
    settings = {"faults": [fault] if fault else [], "faults_from_m": from_mm / 1e3, "seed": seed}
    tables["simulator"] = {**settings, "faults_ramp_m": ramp_m, **tables.get("simulator", {})}
    tables["belt"] = {**goods.belt, **tables.get("belt", {})}
    with (
        tempfile.TemporaryDirectory() as scratch,
        Plant(Path(scratch), goods.taught, goods.lot(parts, seed), **tables) as plant,
    ):
        plant.run_to(from_mm)
        rig, named = plant.rig, []
        began_ns = moved_ns = rig.now_ns()
        while not rig.belt.finished and rig.now_ns() - moved_ns < STOOD_S * 1e9:
            plant.step()
            status = plant.status
            in_lot = not goods.belt or rig.belt.near(plant.config.belt.camera_mm, 0)  # A roll ends.
            if in_lot and (not named or named[-1][1:] != (status.state, status.reason)):
                named.append(((rig.now_ns() - began_ns) / 1e9, status.state, status.reason))
            moved_ns = rig.now_ns() if status.permit else moved_ns
    return Rehearsed(plant.score, named, plant)
