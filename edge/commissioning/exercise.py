"""Fire each gate and lamp, and watch each sensor, with a technician looking on."""

from collections.abc import Callable

from edge.commissioning.bench import Bench, Prop
from edge.commissioning.diagnosis import Diagnoses, Diagnosis
from edge.imaging.frames import LAMPS
from firmware_bridge.events import ControllerState

QUESTION = "This moves each gate and flashes each lamp. Is everyone clear of them?"
GATE_S = 1.5
FLASHES = 8
PATIENCE_S = 30.0
ENOUGH_MM = 30.0


def exercise(bench: Bench) -> Diagnoses:
    belt, technician = bench.config.belt, bench.technician
    if not technician.agrees(QUESTION):
        yield Diagnosis("exercise", "skipped", "nobody agreed to it", "answer y")
        return
    bench.connect()
    if bench.link.state and bench.link.state.speed_mm_s:
        remedy = "wire the line permit, GP14, into the drive's run circuit"
        yield Diagnosis("permit", "failed", "the belt runs without a permit", remedy)
        return
    for number in range(1 + (0 if belt.cloth_length_mm else len(belt.sort_gates_mm))):
        name, what = (f"gate {number}", "act") if number else ("reject gate", "open to pass")
        bench.connect()
        bench.link.exercise(number)
        bench.wait(GATE_S)
        saw = technician.saw(name, f"  Did {name if number else 'the ' + name} {what}, and return?")
        yield _seen(name, saw, f"check its air, its driver and its wire from GP{10 + number}")
    for lamp in bench.config.lamps.fitted:
        bench.flash(lamp, FLASHES)
        saw = technician.saw(f"lamp {lamp}", f"  Did lamp {lamp} flash, and no other?")
        yield _seen(f"{lamp} wire", saw, f"check its wire from GP{6 + LAMPS.index(lamp)}")
    if not belt.cloth_length_mm:
        yield _sensor(bench, "part sensor", "card_at_sensor", lambda state: state.at_sensor, 4)
    if belt.exit_mm:
        yield _sensor(bench, "exit sensor", "card_at_exit", lambda state: state.at_exit, 5)
    yield _encoder(bench)


def _seen(name: str, saw: bool, remedy: str) -> Diagnosis:
    if saw:
        return Diagnosis(name, "ok", "it was seen to work")
    return Diagnosis(name, "failed", "it was not seen to work", remedy)


def _sensor(
    bench: Bench, name: str, card: Prop, is_blocked: Callable[[ControllerState], bool], pin: int
) -> Diagnosis:
    if bench.watch(is_blocked, 0.2):
        remedy = f"clear its beam; GP{pin} must be low with nothing there, and a cut wire is high"
        return Diagnosis(name, "failed", "it sees a part where there should be none", remedy)
    bench.technician.send(card, f"  Hold a card in the beam of the {name}.")
    if not bench.watch(is_blocked, PATIENCE_S):
        return Diagnosis(name, "failed", "it did not see the card", f"check its wire to GP{pin}")
    bench.technician.send("no_card", "  Take the card away.")
    if not bench.watch(lambda state: not is_blocked(state), PATIENCE_S):
        return Diagnosis(name, "failed", "it still sees the card", "align it, or lower its gain")
    return Diagnosis(name, "ok", "it saw the card come and go")


def _encoder(bench: Bench) -> Diagnosis:
    bench.connect()
    start_mm = bench.link.last_known_mm
    bench.technician.send("push", "  Move the belt, or the encoder's wheel, forwards by hand.")
    if not bench.watch(lambda state: abs(state.position_mm - start_mm) > ENOUGH_MM, PATIENCE_S):
        remedy = "check its power, its wires to GP2 and GP3, and belt.ticks_per_mm"
        return Diagnosis("encoder", "failed", f"it did not count {ENOUGH_MM:g} mm", remedy)
    if bench.link.last_known_mm < start_mm:
        return Diagnosis("encoder", "failed", "it counts backwards", "swap its wires A and B")
    return Diagnosis("encoder", "ok", "it counts forwards")
