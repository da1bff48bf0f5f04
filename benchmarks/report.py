"""`shadeline report` over a million records, beside the csv module writing the same lines."""

import csv
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge.records.database import Batch, Database
from edge.records.rows import FIGURES, encode
from tests.edge.records.samples import JOB, STANDARD, record

RECORDS, PER_ROLL = 1_000_000, 1_000
CODES = {"pass": "ok", "review": "borderline", "reject": "off_shade"}


def fill(path, rolls_in_a_lot=20, product=JOB.product):
    """Made-up continuous cloth: 1,000 rolls of 500 m. Every figure and most reasons vary."""
    rng, database = np.random.default_rng(0), Database(path)
    template = encode(0.0, record(0))
    for roll in range(RECORDS // PER_ROLL):
        job = replace(JOB, product=product, lot=f"L{roll // rolls_in_a_lot}")
        job = replace(job, roll=f"R{roll}", continuous=True)
        one = replace(template.record, job=job)
        parts = roll * PER_ROLL + np.arange(PER_ROLL)
        figures = np.frombuffer(template.summary[5] * PER_ROLL, FIGURES).copy()
        offset = rng.normal(0, 0.25, 3) + rng.normal(0, 0.1, (PER_ROLL, 3))
        zones = offset[:, None] + rng.normal(0, 0.05, (PER_ROLL, 3, 3))
        figures["part"], figures["position_mm"] = parts, 500.0 * parts
        figures["lab"], figures["zone_lab"] = STANDARD + offset, STANDARD + zones
        figures["dl"], figures["dc"], figures["dh"] = offset.T
        figures["de00"] = figures["cmc"] = np.linalg.norm(offset, axis=1)
        figures["zone_score"] = np.linalg.norm(zones, axis=2)
        figures["score"] = figures["zone_score"].max(axis=1)
        rows = []
        for part, score, packed in zip(parts, figures["score"], figures, strict=True):
            outcome = "pass" if score < 0.85 else "review" if score < 1.15 else "reject"
            reason = f"the worst zone is {score:.2f} dE00 off, within 1"
            summary = outcome, reason, None, "accepted", "through", packed.tobytes(), CODES[outcome]
            summary += template.summary[len(summary) :]
            rows.append(replace(template, time_s=1.7e9 + part / 5, record=one, summary=summary))
        database.append(Batch(rows))
    database.close()


def plain_csv_s(path, output, share=0.1):
    """Timed on a tenth of the records and scaled up; it writes no page."""
    start = time.perf_counter()
    query = "SELECT * FROM parts JOIN jobs ON jobs.id = job LIMIT ?"
    with output.open("w", newline="") as file:
        writer = csv.writer(file)
        for row in sqlite3.connect(path).execute(query, (int(share * RECORDS),)):
            numbers = np.frombuffer(row[8], "<f4", 20, 24).tolist()
            writer.writerow([*row[:8], *row[11:], *(round(value, 2) for value in numbers)])
    return (time.perf_counter() - start) / share


def main(station):
    path = station / "records" / "records.sqlite"
    if not path.exists():
        fill(path)
    command = [sys.executable, "-m", "shadeline", "report", "--station", station]
    for name, options in (
        ("all", []),
        ("one lot", ["--lot", "L7"]),
        ("one roll", ["--roll", "R7"]),
    ):
        times_s = []
        for _ in range(3):
            start = time.perf_counter()
            done = subprocess.run(
                [*command, "-o", station / name, *options], check=True, capture_output=True
            )
            times_s.append(time.perf_counter() - start)
        size_mb = sum(file.stat().st_size for file in (station / name).iterdir()) / 1e6
        print(
            f"{name}: {np.median(times_s):.2f} s, {size_mb:.1f} MB. {done.stdout.decode().strip()}"
        )
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e3:.0f} MB")
    print(f"plain csv.writer, no page: {plain_csv_s(path, station / 'plain.csv'):.1f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
