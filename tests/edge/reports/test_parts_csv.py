import csv
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.files.csv_writer import as_text
from edge.records.record import JobName
from edge.records.rows import FIGURES
from edge.reports.parts import Parts, Words
from edge.reports.parts_csv import write_parts

NAN = st.just(np.nan)
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8)


@given(
    st.lists(
        st.tuples(
            st.integers(-(10**13), 10**13) | NAN,
            st.floats(-150, 150) | NAN,
            st.floats(0, 1e5) | NAN,
            TEXT,
        ),
        min_size=1,
    )
)
def test_the_csv_module_reads_back_every_value(tmp_path_factory, rows):
    position, dl, metre, text = zip(*rows, strict=True)
    figures, index = np.zeros(len(rows), FIGURES), np.arange(len(rows))
    figures["position_mm"], figures["dl"] = position, dl
    jobs = {2 * n + 1: JobName(lot=lot) for n, lot in enumerate(text)}
    wordings = [
        Words("pass", reason, None, None, None, "ok", "confirmed", 130.5, 0.4, 0) for reason in text
    ]
    parts = Parts(index + 9999, 1.8e9 + 47.0 * index, figures, 2 * index + 1, index, jobs, wordings)
    path = tmp_path_factory.getbasetemp() / "parts.csv"
    write_parts(path, parts, np.array(metre))
    with path.open(encoding="utf-8-sig", newline="") as file:
        read = list(csv.DictReader(file, strict=True))

    def numbers(name):
        return [float(row[name] or "nan") for row in read]

    assert numbers("record") == parts.id.tolist()
    assert np.array_equal(numbers("position_mm"), position, equal_nan=True)
    assert numbers("dl") == pytest.approx(dl, abs=0.0051, nan_ok=True)
    assert numbers("roll_m") == pytest.approx(metre, abs=0.0051, nan_ok=True)
    assert [datetime.fromisoformat(row["time"]).timestamp() for row in read] == list(parts.time_s)
    assert [(row["lot"], row["reason"]) for row in read] == [(as_text(t),) * 2 for t in text]
