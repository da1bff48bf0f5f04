"""What a plant accepts of a product. It is typed, where a model is learnt."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from edge.colour.difference import Formula, parse_formula
from edge.colour.spectra import DAYLIGHT, ILLUMINANTS, usual_name
from edge.core import store
from edge.core.documents import Document, Name
from edge.core.errors import InputError
from edge.core.settings import Settings

REVIEW_BAND = 0.15  # Either side of a limit, where no uncertainty has been measured
LEAST_FLAW_LIMIT = 0.7  # As a share of the one that was taught
OF_OUTLINE, OF_SURFACE = {"shape", "edge_mm"}, {"flaw_limit", "smallest_flaw_mm", "max_points"}
OF_SHADE = {"limits", "illuminants"}
SIGNED_LIMITS, OTHER_LIMITS = ("dl", "da", "db", "dc", "dh"), ("side", "end", "metamerism")
FILE_NAME = "specification.json"

Route = Literal["pass", "reject"] | Annotated[int, Field(ge=1, le=3)]


Span = tuple[float, float]


class ToneGroup(Settings):
    """A span of L* that is wanted of a class of stone."""

    low: float = Field(ge=0, le=120)
    high: float = Field(ge=0, le=120)
    gate: int | None = Field(default=None, ge=1, le=3)  # None: the class's own route

    def __str__(self) -> str:
        return f"{self.low:g}:{self.high:g}" + (f":{self.gate}" if self.gate else "")


def _checked_limits(limits: dict[str, Span | None]) -> dict[str, Span | None]:
    for name, span in limits.items():
        if name not in (*SIGNED_LIMITS, *OTHER_LIMITS):
            raise ValueError(f"{name} is not one of {', '.join(SIGNED_LIMITS + OTHER_LIMITS)}")
        if span and name in OTHER_LIMITS and (span[0] != 0 or span[1] <= 0):
            raise ValueError(f"{name} takes one number, over 0")
        if span and not -100 <= span[0] < span[1] <= 100:
            raise ValueError(f"{name} needs the lower limit first, and both within 100")
    return limits


def _checked_illuminants(names: tuple[str, ...]) -> tuple[str, ...]:
    for unknown in (name for name in names if usual_name(name) not in ILLUMINANTS):
        raise ValueError(f"{unknown} is not one of {', '.join(ILLUMINANTS)}")
    return tuple(dict.fromkeys(map(usual_name, names)))


def _checked_groups(groups: tuple[ToneGroup, ...]) -> tuple[ToneGroup, ...]:
    ordered = tuple(sorted(groups, key=lambda group: group.low))
    ends = [end for group in ordered for end in (group.low, group.high)]
    if ends != sorted(ends) or any(group.low == group.high for group in ordered):
        raise ValueError("give each tone its lower L* first, and let no two overlap")
    return ordered


class Specification(Settings):
    """A product's limits. Those that none of its checks read are None, as are all in a change."""

    customer: Name | None = None  # Whose terms these are. None: the product's own
    formula: Annotated[Formula, AfterValidator(parse_formula)] | None = None
    tolerance: float | None = Field(default=None, gt=REVIEW_BAND, le=20)
    # In a change, None takes one away.
    limits: Annotated[dict[str, Span | None], AfterValidator(_checked_limits)] | None = None
    # The tolerance holds under each, and all else under the first. None or empty: the model's
    illuminants: Annotated[tuple[str, ...], AfterValidator(_checked_illuminants)] | None = None
    # The least lead of the best class's score over the next
    close_call: float | None = Field(default=None, ge=0, le=1)
    shape: Literal["taught", "any"] | None = None  # Of the outline. None: taught
    edge_mm: float | None = Field(default=None, gt=0, le=100)  # None: as the good samples showed
    flaw_limit: float | None = Field(default=None, ge=LEAST_FLAW_LIMIT, le=100)  # None: 1
    smallest_flaw_mm: float | None = Field(default=None, ge=0, le=1000)  # None: every flaw counts.
    max_points: float | None = Field(default=None, ge=0, le=10_000)  # In 100 m2 of a roll
    routes: dict[str, Route] | None = None  # A class that has none is held for review.
    tones: dict[str, Annotated[tuple[ToneGroup, ...], AfterValidator(_checked_groups)]] | None = (
        None
    )

    def values(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)

    def shade_limits(self) -> tuple[Formula, float]:
        if self.formula is None or self.tolerance is None:
            raise InputError("the specification has no tolerance; flash the product again")
        return self.formula, self.tolerance

    def set_limits(self) -> dict[str, Span]:
        return {name: span for name, span in (self.limits or {}).items() if span}

    def check_classes(self, classes: Sequence[str]) -> None:
        for name in {*(self.routes or ()), *(self.tones or ())} - {*classes}:
            raise InputError(f"there is no class {name}; give one of {', '.join(classes)}")

    def check_surface(self, mm_per_px: float | None) -> None:
        """`mm_per_px` is NaN where the scale is not known, and None with no surface check."""
        for name in OF_SURFACE & self.values().keys() if mm_per_px is None else ():
            raise InputError(f"the {name.replace('_', ' ')} needs the surface check; train with it")
        if self.smallest_flaw_mm and math.isnan(mm_per_px or 0):
            raise InputError(
                "the smallest flaw needs a scale; train with --mm-per-px or --calibration"
            )

    def changed(self, change: "Specification") -> "Specification":
        values = self.values() | change.values()
        if self.routes and change.routes is not None:
            values["routes"] = self.routes | change.routes
        for name in ("limits", "tones"):
            merged = self.values().get(name, {}) | change.values().get(name, {})
            values[name] = {key: value for key, value in merged.items() if value} or None
        return Specification(**values | {"illuminants": values.get("illuminants") or None})

    def terms(self) -> dict[str, str]:
        """Each limit in words, by its name in words."""
        terms = {name.replace("_", " "): str(value) for name, value in self.values().items()}
        for whole in ("routes", "limits", "tones", "illuminants"):
            terms.pop(whole, None)
        if self.illuminants:
            terms["illuminants"] = " ".join(self.illuminants)
        for name, (low, high) in self.set_limits().items():
            terms[name] = f"{low:+g} to {high:+g}" if name in SIGNED_LIMITS else f"{high:g}"
        for name, groups in (self.tones or {}).items():
            terms[f"tones of {name}"] = " ".join(map(str, groups))
        for name, route in (self.routes or {}).items():
            terms[f"class {name}"] = route if isinstance(route, str) else f"gate {route}"
        return terms

    def __str__(self) -> str:
        return ", ".join(f"{name}: {value}" for name, value in self.terms().items())

    def stricter_part(self, change: "Specification") -> "Specification":
        """What of a change lets nothing more through, or routes a class that has no route."""
        stricter: dict[str, Any] = {}
        same_formula = change.formula in (None, self.formula)
        if change.tolerance and self.tolerance and same_formula:
            stricter["tolerance"] = min(change.tolerance, self.tolerance)
        if change.close_call is not None and self.close_call is not None:
            stricter["close_call"] = max(change.close_call, self.close_call)
        for name, usual in (("flaw_limit", 1), ("smallest_flaw_mm", 0), ("max_points", math.inf)):
            if change.values().get(name, math.inf) < self.values().get(name, usual):
                stricter[name] = getattr(change, name)
        if change.limits and self.tolerance and same_formula:
            own = self.set_limits()
            spans = {
                name: (max(low, own.get(name, (low,))[0]), min(high, own.get(name, (high,))[-1]))
                for name, (low, high) in change.set_limits().items()
            }
            stricter["limits"] = {name: span for name, span in spans.items() if span[0] < span[1]}
        if change.illuminants and self.tolerance:
            first, *others = self.illuminants or (DAYLIGHT.illuminant,)
            if first == change.illuminants[0]:
                stricter["illuminants"] = (first, *others, *change.illuminants[1:])
        if change.tones and self.routes is not None:
            stricter["tones"] = {
                n: g for n, g in change.tones.items() if n not in (self.tones or ())
            }
        if change.routes and self.routes is not None:
            stricter["routes"] = {
                name: route
                for name, route in change.routes.items()
                if route == "reject" or name not in self.routes
            }
        return Specification(**stricter)


USUAL_SHADE_LIMITS = Specification(formula="de00", tolerance=1.0)
USUAL_CLOSE_CALL = 0.1


class FirstSpecification(Document):
    """The file beside a model, for `inspect` and for a station to which the product is new."""

    specification: Specification
    typed: Specification = Specification()  # What this training's own options said

    def file(self) -> dict[str, bytes]:
        return {FILE_NAME: self.model_dump_json(indent=2, exclude_none=True).encode()}


def read_first_specification(model_folder: Path) -> FirstSpecification:
    header = store.read_document(model_folder, store.Header)
    if header.format_version > 1:
        return store.read_document(model_folder, FirstSpecification, FILE_NAME)
    # Format 1 kept the limits in the manifest, and a class passed unless it was named.
    old = store.read_document(model_folder, _FormatOne)
    whole = Specification(
        formula=old.job.get("formula"),
        tolerance=old.job.get("tolerance"),
        close_call=old.close_call,
        routes=old.classes,
    )
    named = {name: route for name, route in (old.classes or {}).items() if route != "pass"}
    typed = whole.model_copy(update={"routes": named or None})
    return FirstSpecification(specification=whole, typed=typed)


class _FormatOne(Document, extra="ignore"):
    job: dict[str, Any] = Field(default_factory=dict)
    classes: dict[str, Route] | None = None
    close_call: float | None = None


def earlier_specification(output: Path, kind: str) -> Specification | None:
    """Of the model that training into this folder will replace."""
    store.check_replaceable(output, kind)
    if not (output / store.MANIFEST).is_file():
        return None
    return read_first_specification(output).specification
