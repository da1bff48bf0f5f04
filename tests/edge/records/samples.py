"""Records for tests and benchmarks."""

import numpy as np

from edge.checks.verdict import Verdict, Zone
from edge.records.record import JobName, Record

JOB = JobName("fabric", "b1", "c1", None, "navy", "L1", "R1", checks="shade")
STANDARD = (30.0, 4.0, -22.0)


def fabric_verdict(outcome="pass", dl=0.25, side_dl=0.0, reason="within tolerance"):
    lab = (STANDARD[0] + dl, *STANDARD[1:])
    zones = tuple(
        Zone(name, (lab[0] + offset, *lab[1:]), abs(dl + offset))
        for name, offset in (("left", side_dl), ("centre", 0.0), ("right", 0.0))
    )
    code = "ok" if outcome == "pass" else "off_shade"
    return Verdict(
        outcome, reason, code, drift={"D65": 0.002},
        lab=lab, standard_lab=STANDARD, de00=abs(dl),
        cmc=abs(dl) / 2, score=max(zone.score for zone in zones), grade=1, tolerance=1.0,
        decided_by="de00", dl=dl, dc=0.0, dh=0.0, illuminants={"A": 0.5}, zones=zones,
    )  # fmt: skip


def record(part, outcome="pass", job=JOB, boot_id=7, verdict=None, position_mm=None):
    position_mm = 500.0 * part if position_mm is None else position_mm
    return Record(
        boot_id, part, job, verdict or fabric_verdict(outcome), position_mm, 500.0,
        (("D65", position_mm + 10), ("A", position_mm + 14)), 0, "accepted", 3.5,
    )  # fmt: skip


def measurement(size=1000):
    return {"grid": np.arange(size, dtype=np.float32)}


def picture():
    return np.full((24, 32, 3), (40, 50, 120), np.uint8)
