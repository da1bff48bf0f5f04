"""Scores a station from outside: the parts' truth and the gates' moves, against its records."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from edge.records.record import Gap, Record
from edge.simulator.belt import Passage

TAKEN_OFF = ("rejected", "marked")


@dataclass(frozen=True)
class Score:
    parts: int
    good: int  # Clearly within every limit
    bad: int  # Clearly outside one
    wrongly_passed: int  # Bad or never measured, and not wholly taken off
    wrongly_rejected: int  # Good, and held back
    wrongly_sorted: int  # Passed, but into another lane than its own
    missed_actuations: int  # The gates did not do what the record says, once and from edge to edge
    fired_twice: int
    unaccounted: int  # Sensed, but with no record and in no gap, or with more than one
    wrongly_recorded: int  # A record says that it went another way than it did.


def score_run(
    passages: Sequence[Passage],
    sensed: Mapping[int, int],
    records: Sequence[Record],
    gaps: Sequence[Gap],
) -> Score:
    by_number = {(record.boot_id, record.part): record for record in records}
    cloth = any(record.job.continuous for record in records)
    told = {p: [by_number[key] for key in p.sensed_as if key in by_number] for p in passages}
    good = [passage for passage in passages if passage.load.should_pass is True]
    # A marker overlaps its neighbours on purpose.
    held = {p for p in passages if (p.middle_hit if cloth else 0 in p.acted_on)}
    return Score(
        parts=len(passages),
        good=len(good),
        bad=sum(passage.load.should_pass is False for passage in passages),
        wrongly_passed=sum(wrongly_passed(passage, told[passage], cloth) for passage in passages),
        wrongly_rejected=len(held.intersection(good)),
        wrongly_sorted=sum(
            p.finished and p not in held and not cloth and p.fate != _lane(p.load.gate)
            for p in good
        ),
        missed_actuations=0 if cloth else sum(misactuated(p, told[p]) for p in passages),
        fired_twice=sum(max(passage.firings.values(), default=0) > 1 for passage in passages),
        unaccounted=unaccounted(sensed, ((r.boot_id, r.part) for r in records), gaps),
        wrongly_recorded=sum(wrongly_recorded(p, told[p], cloth) for p in passages),
    )


def _lane(gate: int | None) -> str:
    return f"gate {gate}" if gate else "through"


def wrongly_passed(passage: Passage, records: Sequence[Record], cloth: bool) -> bool:
    """A part with no record is unmeasured, unless a crash took the record: it has a number then."""
    if cloth:  # Its lengths are counted from wherever the controller began.
        return passage.load.should_pass is False and not passage.flaw_hit
    if passage.fate == "rejected" or passage.load.should_pass is False:
        return passage.fate != "rejected"
    unpassed = any(
        (record.judged or record.verdict.outcome) != "pass" and record.job.mode == "inspect"
        for record in records
    )
    return passage.fate != "clipped" and (unpassed or not passage.sensed_as)


def wrongly_recorded(passage: Passage, records: Sequence[Record], cloth: bool) -> bool:
    """A record of `unknown` makes no claim."""
    claims = {record.action for record in records} - {"unknown"}
    if cloth:  # The record is of the length whose middle lies on it.
        return "marked" in claims and not passage.acted_on
    taken_off = passage.fate == "rejected"
    if any((claim in TAKEN_OFF) != taken_off for claim in claims):
        return True
    # A tile that a sorting gate only clipped may have gone either way.
    taken_at = min(passage.acted_on - passage.spared_by, default=None)
    lanes = {_lane(gate) for gate in passage.acted_on if 0 < gate < (taken_at or math.inf)}
    return passage.finished and not taken_off and bool(claims - lanes - {_lane(taken_at)})


def misactuated(passage: Passage, records: Sequence[Record]) -> bool:
    """Where the records make no claim, only a second firing counts."""
    action = records[-1].action if records and passage.finished else None
    claimed = "rejected" if action in TAKEN_OFF else action
    return (
        claimed not in (None, "unknown", passage.fate)
        or max(passage.firings.values(), default=0) > 1
    )


def unaccounted(
    sensed: Mapping[int, int], recorded: Iterable[tuple[int, int]], gaps: Iterable[Gap]
) -> int:
    """A gap with no count stands for all of its boot from its first part on."""
    mentions: dict[int, Counter[int]] = defaultdict(Counter)
    for boot_id, part in recorded:
        mentions[boot_id][part] += 1
    for gap in gaps:
        if gap.boot_id in sensed and gap.first_part is not None:
            assert gap.boot_id is not None
            end = sensed[gap.boot_id] if gap.parts is None else gap.first_part + gap.parts
            mentions[gap.boot_id].update(range(gap.first_part, end))
    return sum(mentions[boot][part] != 1 for boot, count in sensed.items() for part in range(count))
