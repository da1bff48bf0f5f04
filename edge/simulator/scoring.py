"""Scores a station from outside: the parts' truth and the gates' moves, against its records."""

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
    wrongly_passed: int  # Bad, and not wholly taken off
    wrongly_rejected: int  # Good, and held back
    wrongly_sorted: int  # Passed, but into another lane than its own
    missed_actuations: int  # The gates did not do what the record says, once and from edge to edge
    fired_twice: int
    unaccounted: int  # Sensed, but with no record and in no gap, or with more than one


def score_run(
    passages: Sequence[Passage],
    sensed: Mapping[int, int],
    records: Sequence[Record],
    gaps: Sequence[Gap],
) -> Score:
    actions = {(record.boot_id, record.part): record.action for record in records}
    held = [passage.fate in ("rejected", "clipped") for passage in passages]
    good = [passage.load.should_pass is True for passage in passages]
    bad = [passage for passage in passages if passage.load.should_pass is False]
    return Score(
        parts=len(passages),
        good=sum(good),
        bad=len(bad),
        wrongly_passed=sum(passage.fate != "rejected" for passage in bad),
        wrongly_rejected=sum(map(all, zip(good, held, strict=True))),
        wrongly_sorted=sum(
            is_good and not is_held and passage.fate != _lane(passage.load.gate)
            for passage, is_good, is_held in zip(passages, good, held, strict=True)
        ),
        missed_actuations=sum(misactuated(passage, actions) for passage in passages),
        fired_twice=sum(max(passage.firings.values(), default=0) > 1 for passage in passages),
        unaccounted=unaccounted(sensed, ((r.boot_id, r.part) for r in records), gaps),
    )


def _lane(gate: int | None) -> str:
    return f"gate {gate}" if gate else "through"


def misactuated(passage: Passage, actions: Mapping[tuple[int, int], str | None]) -> bool:
    """Where the records make no claim, only a second firing counts."""
    action = actions.get(passage.sensed_as[-1]) if passage.sensed_as else None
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
