"""Faults in random mixes, one mix after another, with an operator who mends each."""

from collections import defaultdict
from contextlib import ExitStack, suppress

from edge.simulator import faults
from edge.simulator.scoring import wrongly_passed, wrongly_recorded
from tests.edge.station.faults import FAULTS as EARLIER

# Those of the earlier faults that have no name in the simulator
OF_HOST = [
    *("wrong lamp", "dirty reference", "inference slow", "inference NaN", "inference raises"),
    *("inference passes a NaN", "disk full", "host killed", "host restarted"),
]
OF_GATE = {"gate-stuck"}
# Two faults that set the same switch cannot be mixed.
_SHARED = (
    ("encoder-", "belt-", "emergency"),
    ("gate-",),
    ("link-unplugged", "controller"),
    ("host", "disk"),
)


def choose(rng, names):
    """One fault, or two at once."""
    mix = [str(name) for name in rng.choice(names, rng.integers(1, 3), replace=False)]
    clash = len(mix) == 2 and any(all(name.startswith(group) for name in mix) for group in _SHARED)
    return mix[:1] if clash else mix


def names_for(goods):
    # These small frames cannot show what is so narrow. Faint stains are lost in granite.
    left_out = {"edge-stain", "streak", "crack"}
    left_out |= {"hole", "oil-spot"} if goods.name == "tiles" else set()
    return [
        name
        for name, fault in faults.FAULTS.items()
        if name not in left_out and (fault.cloth or goods.name != "cloth")
    ]


def resume(folder):
    with suppress(FileNotFoundError):
        folder.stop.unlink()


def campaign(plant, goods, rng):
    """Returns each mix, with the belt's position when it began."""
    rig, names, mixes = plant.rig, [*names_for(goods), *OF_HOST], []
    plant.run_to(1500)
    while not rig.belt.finished:
        mix = choose(rng, names)
        mixes.append((rig.belt.position_mm, mix))
        with ExitStack() as stack:
            for name in mix:
                if name in EARLIER:
                    stack.enter_context(EARLIER[name](plant))
                else:
                    rig.rehearsal.begin(name, rig.belt.position_mm, rng.uniform(500, 2000))
            plant.run_for(rng.uniform(0.1, 5))
            rig.rehearsal.mend()
        until_mm = rig.belt.position_mm + rng.uniform(1500, 4000)
        for waited_s in range(600):
            plant.station.jobs.poll()
            plant.station.housekeep()
            resume(plant.folder)
            # The operator inches the belt on, so that the camera sees what was hidden.
            rig.obeys_permit = waited_s < 6 or bool(plant.status.stop)
            plant.run_for(0.5)
            if rig.belt.finished or (rig.belt.position_mm > until_mm and plant.status.permit):
                break
        else:
            raise AssertionError(f"after {mix}, the line never ran again: {plant.status.reason}")
        rig.obeys_permit = True
    plant.run_for(1)
    return mixes


def blame(passages, records, mixes, belt):
    """Wrong passes and wrong records, by the last mix to begin before each part left."""
    by_number = {(record.boot_id, record.part): record for record in records}
    cloth, found = bool(belt.cloth_length_mm), defaultdict(list)
    for passage in passages:
        told = [by_number[key] for key in passage.sensed_as if key in by_number]
        for what, wrong in (("passed", wrongly_passed), ("recorded", wrongly_recorded)):
            if wrong(passage, told, cloth):
                left_mm = passage.trail_mm + belt.reject_mm + 120
                at_mm, mix = max((each for each in mixes if each[0] < left_mm), default=(0, []))
                found[what, " + ".join(sorted(mix)), round(at_mm)].append(story(passage, told))
    return dict(found)


def story(passage, records):
    """Housekeeping follows the real clock, so a seed seldom repeats a rare failure."""
    load, gates = passage.load, (sorted(passage.acted_on), sorted(passage.spared_by))
    said = [(r.position_mm, r.verdict.reason, r.gate, r.action, r.confirmation) for r in records]
    return load.note, load.true_score, round(passage.lead_mm), passage.fate, *gates, said
