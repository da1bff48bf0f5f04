"""What a plant accepts of a product. It is typed, where a model is learnt."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from edge.colour.difference import Formula
from edge.core import store
from edge.core.documents import Document
from edge.core.errors import InputError
from edge.core.settings import Settings

REVIEW_BAND = 0.15  # Either side of the tolerance
LEAST_FLAW_LIMIT = 0.7  # As a share of the one that was taught
OF_OUTLINE, OF_SURFACE = {"shape", "edge_mm"}, {"flaw_limit", "smallest_flaw_mm", "max_points"}
FILE_NAME = "specification.json"

Route = Literal["pass", "reject"] | Annotated[int, Field(ge=1, le=3)]


class Specification(Settings):
    """A product's limits. Those that none of its checks read are None, as are all in a change."""

    formula: Formula | None = None
    tolerance: float | None = Field(default=None, gt=REVIEW_BAND, le=20)
    # The least lead of the best class's score over the next
    close_call: float | None = Field(default=None, ge=0, le=1)
    shape: Literal["taught", "any"] | None = None  # Of the outline. None: taught
    edge_mm: float | None = Field(default=None, gt=0, le=100)  # None: as the good samples showed
    flaw_limit: float | None = Field(default=None, ge=LEAST_FLAW_LIMIT, le=100)  # None: 1
    smallest_flaw_mm: float | None = Field(default=None, ge=0, le=1000)  # None: every flaw counts.
    max_points: float | None = Field(default=None, ge=0, le=10_000)  # In 100 m2 of a roll
    routes: dict[str, Route] | None = None  # A class that has none is held for review.

    def values(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)

    def shade_limits(self) -> tuple[Formula, float]:
        if self.formula is None or self.tolerance is None:
            raise InputError("the specification has no tolerance; flash the product again")
        return self.formula, self.tolerance

    def check_classes(self, classes: Sequence[str]) -> None:
        for name in (self.routes or {}).keys() - classes:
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
        return Specification(**values)

    def terms(self) -> dict[str, str]:
        """Each limit in words, by its name in words."""
        terms = {name.replace("_", " "): str(value) for name, value in self.values().items()}
        terms.pop("routes", None)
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
