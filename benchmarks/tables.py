"""Reading tables of spectra, beside the bare parser that each format needs."""

import csv
import tempfile
import time
from pathlib import Path

import numpy as np
import openpyxl

from benchmarks.common import side_by_side
from edge.colour.spectra import WAVELENGTHS_NM
from edge.core.errors import InputError
from edge.files.csv_writer import write_csv
from edge.files.table_cells import MAX_ROWS
from edge.files.table_values import read_spectra
from edge.files.tables import read_table

HEADER = [f"R{nm}" for nm in WAVELENGTHS_NM]


def bare(path):
    if path.suffix == ".xlsx":
        return np.array(list(openpyxl.load_workbook(path, read_only=True).active.values)[1:])
    with path.open() as file:
        return np.array([list(map(float, row)) for row in list(csv.reader(file))[1:]])


def save(path, rows):
    values = np.random.default_rng(0).random((rows, len(HEADER))).round(4).tolist()
    if path.suffix == ".csv":
        return write_csv(path, HEADER, values)
    book = openpyxl.Workbook()
    for row in [HEADER, *values]:
        book.active.append(row)
    book.save(path)


def main(folder):
    for name, rows in [("a.csv", 120), ("a.csv", 10_000), ("a.xlsx", 120), ("a.xlsx", 2_000)]:
        path = folder / name
        save(path, rows)
        calls = {"ours": lambda p=path: read_spectra(read_table(p)), "bare": lambda p=path: bare(p)}
        times = side_by_side(calls, repeats=3)
        print(f"{path.suffix}, {rows} rows: {times['ours']:.1f} ms; bare {times['bare']:.1f} ms")
    (folder / "long.csv").write_text("L,a,b\n" + "50,1,2\n" * (10 * MAX_ROWS))
    start = time.perf_counter()
    try:
        read_table(folder / "long.csv")
    except InputError:
        print(f"{10 * MAX_ROWS:,} rows refused in {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
