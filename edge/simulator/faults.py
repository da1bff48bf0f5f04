"""The faults that can be rehearsed by name."""

import difflib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any, Protocol

from edge.core.errors import InputError
from edge.simulator import spoiling
from edge.simulator.belt import RAMP_S, Belt, Load
from edge.simulator.board import Cable
from edge.simulator.optics import Conditions, Optics
from firmware_bridge.controller.firmware import Controller

SPOILT_ONE_IN = 4


class Rig(Protocol):
    """What of a rig the faults use, besides the switches that they set by name."""

    belt: Belt
    cable: Cable
    conditions: Conditions
    controller: Controller | None
    drive: float
    encoder_gain: float

    @property
    def optics(self) -> Optics: ...
    def now_ns(self) -> int: ...
    def power_on(self) -> None: ...
    def power_off(self) -> None: ...


@dataclass(frozen=True)
class Onset:
    """How far a fault has come. All is zero once it has been mended."""

    amount: float = 0.0
    age_s: float = 0.0
    grown: float = 0.0  # From 0 to 1


Act = Callable[[Rig, Onset], object]


@dataclass(frozen=True)
class Fault:
    words: str  # With {} for its amount, if it has one
    act: Act  # Called at every step while it lasts, and once when it is mended
    amount: float = 1.0
    cloth: bool = True  # It can befall continuous cloth too.
    of_light: bool = False


def _sets(path: str, value: Callable[[Onset], Any]) -> Act:
    owner, _, name = path.rpartition(".")
    return lambda rig, now: setattr(attrgetter(owner)(rig) if owner else rig, name, value(now))


def _light(name: str, value: Callable[[float], Any], grows: bool = True) -> Act:
    def act(rig: Rig, now: Onset) -> None:
        amount = value(now.amount * (now.grown if grows else 1))
        rig.conditions = replace(rig.conditions, **{name: amount})

    return act


def _loads(spoil: Callable[[Load, int, Rig, float], list[Load]]) -> Act:
    def act(rig: Rig, now: Onset) -> None:
        rig.belt.spoilers[str(id(spoil))] = lambda load, number: (
            spoil(load, number, rig, now.amount) if now.amount else [load]
        )

    return act


def _goods(spoil: spoiling.Spoil) -> Act:
    return _loads(
        lambda load, n, rig, x: [load] if n % SPOILT_ONE_IN else spoil(load, rig.optics, x)
    )


def _misses(load: Load, number: int, rig: Rig, percent: float) -> list[Load]:
    missed = math.floor(number * percent / 100) > math.floor((number - 1) * percent / 100)
    return spoiling.hidden(load, 0, 1) if missed else [load]


def _hole(load: Load, optics: Optics, mm: float) -> list[Load]:
    return spoiling.hidden(load, 0.5 - mm / 2 / load.extent_mm, 0.5 + mm / 2 / load.extent_mm)


def _notch(load: Load, optics: Optics, mm: float) -> list[Load]:
    return spoiling.hidden(load, 1 - mm / load.extent_mm, 1)


def _drive(share: Callable[[Onset], float], ramp_s: float = RAMP_S) -> Act:
    def act(rig: Rig, now: Onset) -> None:
        rig.drive = share(now) if now.amount else 1.0
        rig.belt.ramp_s = ramp_s if now.amount and not rig.drive else RAMP_S

    return act


def _dead_at_rest(rig: Rig, now: Onset) -> None:
    rig.drive = float(not now.amount or now.age_s > 2)
    rig.encoder_gain = float(now.age_s < 1)


def _resets(rig: Rig, now: Onset) -> None:
    powered = not now.amount or now.age_s % now.amount > 0.2
    if powered != (rig.controller is not None):
        rig.power_on() if powered else rig.power_off()


def _unplugged(rig: Rig, now: Onset) -> None:
    if now.amount:
        rig.cable.unplug()
    elif rig.controller is not None:
        rig.cable.plug()


def _piece(words: str, act: Act, amount: float = 1.0) -> Fault:
    return Fault(words, act, amount, cloth=False)


def _optical(words: str, act: Act, amount: float = 1.0) -> Fault:
    return Fault(words, act, amount, of_light=True)


def _on(now: Onset) -> bool:
    return bool(now.amount)


def _share(now: Onset) -> float:
    return now.amount / 100


# fmt: off
FAULTS = {
    "sensor-misses": _piece("The part sensor misses {}% of the parts", _loads(_misses), 20),
    "sensor-dead": _piece("It sees nothing", _sets("sensor_dead", _on)),
    "sensor-stuck": _piece("It is blocked", _sets("sensor_stuck", _on)),
    "sensor-chatters": _piece("It chatters within {} mm of an edge", _sets("chatter_mm", attrgetter("amount")), 4),
    "hole-in-beam": _piece("It looks through a hole of {} mm", _goods(_hole), 25),
    "notch-in-beam": _piece("It misses a part's last {} mm", _goods(_notch), 40),
    "part-beside": _piece("A small part lies level with another, {}% along it", _goods(spoiling.part_beside), 10),
    "part-staggered": _piece("The same, {}% along it", _goods(spoiling.part_beside), 90),
    "parts-slide": _piece("Bad parts slide back {} mm after the camera", _sets("slide_mm", attrgetter("amount")), 30),
    "encoder-slips": Fault("The encoder counts {}% too few", _sets("encoder_gain", lambda now: 1 - _share(now)), 15),
    "encoder-overcounts": Fault("It counts {}% too many", _sets("encoder_gain", lambda now: 1 + _share(now)), 15),
    "encoder-dead": Fault("It stops counting", _sets("encoder_gain", lambda now: 1 - now.amount)),
    "encoder-dead-at-rest": Fault("It dies while the belt stands for 2 s", _dead_at_rest),
    "encoder-lifts": Fault("Its wheel lifts, and coasts for {} s", _sets("encoder_gain", lambda now: max(1 - now.age_s / (now.amount or 1), 0)), 0.3),
    "belt-reverses": Fault("The belt runs backwards for {} s", _drive(lambda now: -1 if now.age_s < now.amount else 1), 0.9),
    "belt-stops": Fault("It stands for {} s", _drive(lambda now: now.age_s > now.amount), 4),
    "belt-stutters": Fault("It stops every {} s", _drive(lambda now: now.age_s % now.amount < 0.6 * now.amount), 1.3),
    "emergency-stop": Fault("It stops in 20 ms, for {} s", _drive(lambda now: now.age_s > now.amount, 0.02), 2),
    "gate-stuck": _piece("The reject gate sticks at pass", _sets("gate_stuck", lambda now: False if now.amount else None)),
    "gate-jammed": _piece("It sticks at divert", _sets("gate_stuck", lambda now: True if now.amount else None)),
    "gate-slow": _piece("It takes {} ms longer to move", _sets("gate_late_ms", attrgetter("amount")), 50),
    "exit-sensor-dead": _piece("The exit sensor sees nothing", _sets("exit_dead", _on)),
    "exit-sensor-stuck": _piece("It is blocked", _sets("exit_stuck", _on)),
    "controller-resets": Fault("The controller loses power every {} s", _resets, 20),
    "link-unplugged": Fault("Its cable is pulled", _unplugged),
    "link-noise": Fault("{}% of its bytes are corrupted, lost or doubled", _sets("cable.noise", _share)),
    "link-loses": Fault("{}% of its messages are lost", _sets("cable.losses", _share), 30),
    "link-delays": Fault("They are up to {} s late, and out of order", _sets("cable.delay_s", attrgetter("amount")), 0.2),
    "link-repeats": Fault("Each comes again, up to {} s later", _sets("cable.echo_s", attrgetter("amount")), 3),
    "camera-misses": Fault("The camera misses {}% of its triggers", _sets("camera.missed_triggers", _share), 20),
    "camera-loses": Fault("It loses {}% of its frames", _sets("camera.lost_frames", _share), 20),
    "camera-late": Fault("Its frames are {} s late", _sets("camera.delay_s", attrgetter("amount")), 0.2),
    "camera-frozen": Fault("It repeats one frame", _sets("camera.frozen", _on)),
    "camera-unplugged": Fault("Its cable is pulled", _sets("camera.plugged", lambda now: not now.amount)),
    "lamp-dead": _optical("The first lamp does not light", _light("dead", lambda x: frozenset(["D65"] * bool(x)), False)),
    "lamps-dim": _optical("The lamps fade by {}%", _light("drift", lambda x: -x / 100), 20),
    "lamps-shift": _optical("Their spectra shift by {} nm", _light("shift_nm", float), 5),
    "stray-light": _optical("The belt gets {}% more light, and the references none", _light("stray", lambda x: x / 100), 8),
    "dusty-white": _optical("Dust takes {}% of the white reference's light", _light("white_dust", lambda x: x / 100), 10),
    "dusty-black": _optical("Dust adds {}% to the black one's reflectance", _light("black_dust", lambda x: x / 100), 0.5),
    "lens-smudge": _optical("A smudge on the lens takes {}% of the light", _light("smudge", lambda x: x / 100), 7),
    "oil-corner": Fault("Black oil covers {} mm of a corner", _goods(spoiling.oil_on_corner), 30),
    "oil-over": Fault("It covers {}% of the width", _goods(spoiling.oil_over), 70),
    "torn-corner": _piece("A corner of {} mm is missing", _goods(spoiling.torn_corner), 10),
    "edge-notch": Fault("An edge has a notch of {} mm", _goods(spoiling.notched), 8),
    "edge-stain": Fault("A stain {} mm wide runs down an edge", _goods(spoiling.stained_edge), 4),
    "dark-bar": Fault("A dark bar of {} mm runs across, with red behind it", _goods(spoiling.dark_bar), 10),
    "gap-across": Fault("A gap of {} mm runs across", _goods(spoiling.gap_across), 15),
    "shaded-end": Fault("The last quarter is {} dE00 off", _goods(spoiling.shaded_end), 2.9),
    "white-patch": Fault("A patch of {}% is so white that it clips", _goods(spoiling.white_patch), 10),
    "hole": Fault("It has a hole of {} mm", _goods(spoiling.hole), 3),
    "oil-spot": Fault("A spot of {} mm is a fifth darker", _goods(spoiling.oil_spot), 6),
    "streak": Fault("So is a streak {} mm wide", _goods(spoiling.streak), 1),
    "crack": Fault("A dark crack {} mm wide runs aslant", _goods(spoiling.crack), 0.7),
    "scrap": _piece("A scrap of {} mm comes in a part's place", _goods(spoiling.scrap), 25),
    "off-side": Fault("{}% of a part lies out of the side of the view", _goods(spoiling.off_the_side), 45),
}
# fmt: on


def parse_fault(text: str) -> tuple[str, float]:
    """NAME, or NAME=AMOUNT."""
    name, given, number = (word.strip() for word in text.lower().partition("="))
    if name not in FAULTS:
        like = difflib.get_close_matches(name, FAULTS, 1)
        remedy = f"write {like[0]}" if like else "see shadeline demo --fault list"
        raise InputError(f"there is no fault {name!r}; {remedy}")
    if not given:
        return name, FAULTS[name].amount
    if "{}" not in FAULTS[name].words:
        raise InputError(f"the fault {name} takes no amount; name it alone")
    if not number.replace(".", "", 1).isdecimal() or not 0 < float(number) <= 100:
        raise InputError(f"the amount of {name} must be a number above 0, up to 100")
    return name, float(number)


class Rehearsal:
    """The faults that are on a rig, or will be."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._planned: dict[str, tuple[float, float, float]] = {}  # Amount, from and ramp in mm
        self._began_ns: dict[str, int] = {}

    def begin(self, text: str, from_mm: float = -math.inf, ramp_mm: float = 0.0) -> None:
        name, amount = parse_fault(text)
        self._planned[name] = amount, from_mm, ramp_mm

    def mend(self) -> None:
        for name in self._began_ns:
            FAULTS[name].act(self._rig, Onset())
        self._planned, self._began_ns = {}, {}

    def step(self) -> None:
        rig = self._rig
        for name, (amount, from_mm, ramp_mm) in list(self._planned.items()):
            run_mm = rig.belt.position_mm - from_mm
            if run_mm >= 0 or name in self._began_ns:
                age_s = (rig.now_ns() - self._began_ns.setdefault(name, rig.now_ns())) / 1e9
                grown = min(max(run_mm / ramp_mm, 0), 1) if ramp_mm else 1.0
                FAULTS[name].act(rig, Onset(amount, age_s, grown))
