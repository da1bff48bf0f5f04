"""What a person can do on the page. Most of it is a `shadeline` command, run for them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from edge.checks.specification import OTHER_LIMITS, SIGNED_LIMITS
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.workers import run_command
from edge.products.state import read_state
from edge.records import corrections
from edge.records.reader import RecordReader
from edge.station.permit import NOT_AGREED
from edge.web.lot import open_alarms


class ConsentNeededError(InputError):
    """It would start the belt, so the page asks first."""


@dataclass(frozen=True)
class Asked:
    """One form, as someone sent it."""

    station: StationFolder
    who: str
    fields: Mapping[str, str]

    def __getitem__(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def number(self, name: str, words: str) -> float:
        try:
            return float(self[name].replace(",", "."))
        except ValueError:
            raise InputError(f"{words} must be a number, not {self[name]!r}") from None

    def run(self, words: list[str], *names: str, may_start_belt: bool = False) -> tuple[int, str]:
        consent = ["--start-belt"] if may_start_belt and self["start_belt"] else []
        try:
            return run_command(self.station.root, self.who, [*words, *consent], *names)
        except InputError as error:
            raise ConsentNeededError(error) if str(error) == NOT_AGREED else error from None

    def done(self, text: str) -> str:
        """For a command that does not itself say who asked."""
        corrections.add_event(self.station, "page", f"{text} (by {self.who})")
        return text


def choose_job(asked: Asked) -> str:
    """The form sends only what was changed, since naming a roll begins it anew."""
    names = [name for name in ("product", "customer", "lot", "roll") if name in asked.fields]
    if not names:
        raise InputError("nothing was changed; choose a product, or give a lot or a roll")
    asked.run(["job", *(f"--{name}={asked[name]}" for name in names)])
    return "It decides the next part"


def next_roll(asked: Asked) -> str:
    if not asked["roll"]:
        raise InputError("give the next roll's name")
    metres = asked.number("metres", "the distance") if asked["metres"] else 0.0
    if not 0 <= metres < 1e6:
        raise InputError("the distance cannot be negative; give the metres to the seam")
    if any(order.roll == asked["roll"] for order in read_state(asked.station).orders[:1]):
        raise InputError(f"roll {asked['roll']} is running; give the next one another name")
    asked.run(["job", f"--roll={asked['roll']}", f"--after-mm={1e3 * metres}"])
    return f"Roll {asked['roll']} begins " + (f"in {metres:g} m" if metres else "now")


def acknowledge(asked: Asked) -> str:
    with RecordReader(asked.station.records) as reader:
        alarms = open_alarms(reader)
    if alarms and str(alarms[0][0]) != asked["alarm"]:
        raise InputError("another alarm has come; read it first")
    if alarms:
        corrections.add_event(
            asked.station, "acknowledged", f"{alarms[0][2].text} (by {asked.who})"
        )
    return "Acknowledged"


def resume(asked: Asked) -> str:
    asked.run(["resume"], may_start_belt=True)
    return asked.done("The belt may run again")


def verify(asked: Asked) -> str:
    failed, words = asked.run(["verify", "--laid"])
    asked.done(words)
    if failed:
        raise InputError(words)
    return words


def set_mode(asked: Asked) -> str:
    return asked.done(asked.run(["mode"], asked["mode"], may_start_belt=True)[1])


def rule(asked: Asked) -> str:
    rulings: dict[str, corrections.Ruling] = {"release": "released", "scrap": "scrapped"}
    ruling, label = rulings.get(asked["ruling"]), asked["label"] or None
    if not (asked["part"].isdecimal() and (ruling or label)):
        raise InputError("release the part, scrap it or choose its class")
    return corrections.rule(asked.station, int(asked["part"]), ruling, label, f"by {asked.who}")


def teach(asked: Asked) -> str:
    if not asked["name"]:
        raise InputError("give the new shade a name")
    tolerance = asked.number("tolerance", "the tolerance")
    options = ["teach", f"--count={asked['count']}", f"--tolerance={tolerance}"]
    return asked.run(options, asked["name"], may_start_belt=True)[1]


def set_terms(asked: Asked) -> str:
    options = [f"--customer={asked['customer']}"]
    if "tolerance" in asked.fields:
        options.append(f"--tolerance={asked.number('tolerance', 'the tolerance')}")
    for name in (*SIGNED_LIMITS, *OTHER_LIMITS):
        ends = [end for end in (f"{name}_min", f"{name}_max") if end in asked.fields]
        filled = [str(asked.number(end, f"the limit on {name}")) for end in ends if asked[end]]
        if 0 < len(filled) < len(ends):
            raise InputError(f"give both limits on {name}, or neither")
        options += [f"--limit={name}={':'.join(filled) or 'none'}"] if ends else []
    for field, route in asked.fields.items():
        if route and (label := field.removeprefix("route:")) != field:
            named = route in ("pass", "reject")
            options.append(f"--{route}={label}" if named else f"--gate={label}={route}")
    asked.run(["product", "set", *options], asked["product"])
    return "Saved. It decides the next part"


ACTIONS: dict[str, Callable[[Asked], str]] = {
    "job": choose_job,
    "roll": next_roll,
    "acknowledge": acknowledge,
    "resume": resume,
    "verify": verify,
    "mode": set_mode,
    "rule": rule,
    "teach": teach,
    "terms": set_terms,
}


def needs_supervisor(action: str, fields: Mapping[str, str]) -> bool:
    """At the station itself. From anywhere else, everything does."""
    if action == "mode":
        return fields.get("mode", "").strip() != "inspect"
    if action == "rule":
        return fields.get("ruling", "").strip() == "release"
    return action in ("teach", "terms")
