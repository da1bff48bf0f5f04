"""The options that every training of a surface takes, and what it then says."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from edge.core.errors import InputError
from shadeline.output import note

if TYPE_CHECKING:
    from edge.inspector import Model
    from training.surface.teaching import SurfaceFit

M = TypeVar("M", bound="Model")

NoSurface = Annotated[bool, typer.Option("--no-surface", help="Leave the search for flaws out.")]
Flawed = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Pictures of flaws that must be found.")
]
Accepted = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Pictures whose marks are acceptable.")
]
MmPerPx = Annotated[
    float | None,
    typer.Option(min=1e-4, max=100, help="The pictures' scale, where no calibration gives one."),
]
_NAMED = 10


@dataclass(frozen=True)
class Ruled:
    """The pictures that a person has ruled on."""

    flawed: list[Path]
    accepted: list[Path]


def read_ruled(flawed: Path | None, accepted: Path | None, surface: bool = True) -> Ruled:
    from training.collection.samples import samples_to_learn

    if not surface and (flawed or accepted):
        raise InputError("--flawed and --accepted teach the surface check; leave out --no-surface")
    return Ruled(*(samples_to_learn(each) if each else [] for each in (flawed, accepted)))


def finish_surface(
    model: M, fit: "SurfaceFit | None", ruled: Ruled, seed: int
) -> tuple[M, dict[str, Any], list[str]]:
    """The model with what was ruled on taught on top; and what to tell of it."""
    from training.surface.limits import FALSE_ALARMS
    from training.surface.marks import teach_marks, with_marks

    if fit is None:
        return model, {"surface": None}, []
    smallest, scale = fit.smallest(), fit.mm_per_px
    values: dict[str, Any] = {
        "false_alarms": FALSE_ALARMS,
        "flawed": fit.flawed,
        "smallest_px": smallest.sizes_px,
        "smallest_mm": None,
        "held_out": smallest.held_out,
    }
    sizes, unit = smallest.sizes_px, "px"
    if math.isfinite(scale):
        sizes = {kind: px and round(px * scale, 2) for kind, px in sizes.items()}
        values["smallest_mm"], unit = sizes, "mm"
    found = ", ".join(f"{kind} {size:g} {unit}" for kind, size in sizes.items() if size)
    unsure = " or ".join(kind for kind, size in sizes.items() if not size)
    where = "held-out good parts" if smallest.held_out else "the good parts"
    lines = [
        f"The surface limit is set to hold back {FALSE_ALARMS:.1%} of parts like these.",
        f"The smallest flaws found when painted on {where}: {found or 'none'}.",
    ]
    if unsure:
        note(f"Warning: no faint {unsure} of any size was found every time on these goods.")
    if ruled.flawed or ruled.accepted:
        marks = teach_marks(model, fit, ruled.flawed, ruled.accepted, seed)
        model = with_marks(model, marks)
        counts = {name: count for name, count in vars(marks).items() if name != "marks"}
        values["marks"] = {**counts, "used": marks.marks is not None}
        lines.append(
            f"Of {marks.pictures} pictures the limit alone judges {marks.wrong_without} wrongly, "
            f"and with what they teach, held out, {marks.wrong_with}. "
            + ("It is used." if marks.marks else "It is not used; it learns from several alike.")
        )
    for name in fit.flawed[:_NAMED]:
        note(f"Warning: {name} has a flaw, or is unlike the others; that was not taught as good.")
    if len(fit.flawed) > _NAMED:
        note(f"The same for {len(fit.flawed) - _NAMED} more; --json names them all.")
    return model, {"surface": values}, lines
