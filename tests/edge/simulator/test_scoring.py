"""The score must be able to fail."""

import pytest

from edge.checks.verdict import Verdict
from edge.records.record import Gap, JobName, Record
from edge.simulator.belt import Belt, Load, Shown
from edge.simulator.scoring import score_run, unaccounted
from edge.station.settings import BeltSettings

LEAD_MM = 110 + 800  # Where the one part, 100 mm long, meets the reject gate


def score(should_pass, action, *firings_mm):
    belt = Belt(BeltSettings(sort_gates_mm=()), [Load(Shown(dict), should_pass)], 1000)
    passages = []
    belt.on_passed = passages.append
    while not belt.finished:
        belt.move(0.001, True)
        acting = any(begin <= belt.position_mm - LEAD_MM <= end for begin, end in firings_mm)
        belt.watch_gates([acting, False, False, False])
    passages[0].sensed_as.append((1, 0))
    found = score_run(
        passages, {1: 1}, [Record(1, 0, JobName(), Verdict("pass", ""), action=action)], []
    )
    return found.wrongly_passed, found.wrongly_rejected, found.missed_actuations, found.fired_twice


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ((False, "rejected", (-5, 105)), (0, 0, 0, 0)),
        ((True, "through"), (0, 0, 0, 0)),
        ((False, "through"), (1, 0, 0, 0)),
        ((False, "rejected"), (1, 0, 1, 0)),
        ((False, "rejected", (5, 105)), (1, 0, 1, 0)),
        ((False, "rejected", (-12, -8), (-5, 105)), (0, 0, 1, 1)),
        ((True, "through", (90, 200)), (0, 1, 1, 0)),
    ],
)
def test_the_gate_must_act_once_from_edge_to_edge(case, expected):
    assert score(*case) == expected


def test_each_sensed_part_must_be_mentioned_exactly_once():
    recorded, gap = [(7, 0), (7, 1)], Gap("", 2, 7, first_part=2)
    assert unaccounted({7: 4}, recorded, [gap]) == 0
    assert unaccounted({7: 5}, recorded, [gap]) == 1
    assert unaccounted({7: 4}, [*recorded, (7, 2)], [gap]) == 1
    assert unaccounted({7: 9}, recorded, [Gap("", None, 7, first_part=2)]) == 0
