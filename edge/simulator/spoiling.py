"""What can be wrong with the goods. Each function spoils one load, whatever it is made of."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from edge.colour.spectra import WAVELENGTHS_NM
from edge.core.arrays import Array
from edge.simulator.belt import Load
from edge.simulator.dyeing import depth_of, dyeing_error, reflectance_of
from edge.simulator.fabric import Piece
from edge.simulator.items import Film, Mark, Sheet, grey
from edge.simulator.optics import Optics
from edge.simulator.renderer import BELT_WEAVE

Spoil = Callable[[Load, Optics, float], list[Load]]

OIL = grey(0.012)
RED = np.where(WAVELENGTHS_NM > 590, 0.6, 0.05)
SMALL_PART_MM = 26.0


def marked(load: Load, *marks: Mark) -> list[Load]:
    return [replace(load, marks=(*load.marks, *marks), should_pass=False)]


def _size(load: Load) -> tuple[float, float]:
    return load.item.length_mm, load.item.width_mm


def _gap(optics: Optics, length_mm: float, width_mm: float) -> Sheet:
    return Sheet(optics.belt, length_mm, width_mm, BELT_WEAVE)


def other_shade(load: Load, de00: float, length_mm: float, width_mm: float) -> Sheet:
    """Its own colour, dyed wrong; on stone, a rust stain."""
    if not isinstance(load.item, Piece):
        return Sheet(np.asarray(0.5 * RED), length_mm, width_mm)
    own: Array = load.item.reflectance()
    error = dyeing_error(own, de00, np.random.default_rng(load.item.mottle_seed))
    return Sheet(reflectance_of(depth_of(own) + error), length_mm, width_mm, load.item.weave)


def oil_on_corner(load: Load, optics: Optics, side_mm: float) -> list[Load]:
    length_mm, width_mm = _size(load)
    where = (width_mm - side_mm) / 2, (length_mm - side_mm) / 2
    return marked(load, Mark(Sheet(OIL, side_mm, side_mm), *where))


def oil_over(load: Load, optics: Optics, percent: float) -> list[Load]:
    length_mm, width_mm = _size(load)
    oiled_mm = width_mm * percent / 100
    return marked(load, Mark(Sheet(OIL, length_mm, oiled_mm), (width_mm - oiled_mm) / 2, 0))


def torn_corner(load: Load, optics: Optics, side_mm: float) -> list[Load]:
    """A triangle, this long along each edge."""
    length_mm, width_mm = _size(load)
    gap = _gap(optics, side_mm * math.sqrt(2), side_mm * math.sqrt(2))
    return marked(load, Mark(gap, width_mm / 2, length_mm / 2, 45))


def notched(load: Load, optics: Optics, side_mm: float) -> list[Load]:
    length_mm, width_mm = _size(load)
    return marked(load, Mark(_gap(optics, side_mm, 2 * side_mm), -width_mm / 2, length_mm / 5))


def stained_edge(load: Load, optics: Optics, wide_mm: float) -> list[Load]:
    length_mm, width_mm = _size(load)
    stain = other_shade(load, 15, length_mm / 2, wide_mm)
    return marked(load, Mark(stain, (width_mm - wide_mm) / 2, 0))


def dark_bar(load: Load, optics: Optics, bar_mm: float) -> list[Load]:
    """Right across, with red cloth behind it."""
    length_mm, width_mm = _size(load)
    red_mm = length_mm / 4
    bar = Mark(_gap(optics, bar_mm, width_mm), 0, red_mm + (bar_mm - length_mm) / 2)
    return marked(load, Mark(Sheet(RED, red_mm, width_mm), 0, (red_mm - length_mm) / 2), bar)


def gap_across(load: Load, optics: Optics, gap_mm: float) -> list[Load]:
    return marked(load, Mark(_gap(optics, gap_mm, load.item.width_mm), 0, 0))


def shaded_end(load: Load, optics: Optics, de00: float) -> list[Load]:
    length_mm, width_mm = _size(load)
    end = other_shade(load, de00, length_mm / 4, width_mm)
    return marked(load, Mark(end, 0, -3 * length_mm / 8))


def white_patch(load: Load, optics: Optics, percent: float) -> list[Load]:
    """So bright that it clips."""
    side_mm = math.sqrt(math.prod(_size(load)) * percent / 100)
    return marked(load, Mark(Sheet(grey(3.0), side_mm, side_mm), 0, 0))


def _somewhere(load: Load, sheet: Sheet | Film, angle_deg: float = 0.0) -> list[Load]:
    """At a place of its own, clear of the edge."""
    rng = np.random.default_rng(round(1e3 * load.gap_mm))
    room_mm = np.maximum(np.subtract(_size(load), max(sheet.length_mm, sheet.width_mm) + 16), 0)
    ahead_mm, right_mm = room_mm * rng.uniform(-0.5, 0.5, 2)
    return marked(load, Mark(sheet, right_mm, ahead_mm, angle_deg))


def hole(load: Load, optics: Optics, side_mm: float) -> list[Load]:
    return _somewhere(load, _gap(optics, side_mm, side_mm), 30)


def oil_spot(load: Load, optics: Optics, side_mm: float) -> list[Load]:
    return _somewhere(load, Film(0.8, side_mm, side_mm), 45)


def streak(load: Load, optics: Optics, wide_mm: float) -> list[Load]:
    return _somewhere(load, Film(0.8, load.item.length_mm / 2, wide_mm))


def crack(load: Load, optics: Optics, wide_mm: float) -> list[Load]:
    return _somewhere(load, _gap(optics, min(_size(load)) / 2, wide_mm), 55)


def with_flaws(
    loads: Iterable[Load], optics: Optics, flaws: Sequence[tuple[Spoil, float]]
) -> Iterator[Load]:
    """Every twelfth gets the next of these, at its size in mm."""
    turns = itertools.cycle(flaws)
    for number, load in enumerate(loads):
        if number % 12 == 4:
            spoil, size_mm = next(turns)
            [load] = spoil(load, optics, size_mm)
        yield load


def scrap(load: Load, optics: Optics, side_mm: float) -> list[Load]:
    item = replace(load.item, length_mm=side_mm, width_mm=side_mm)  # type: ignore[type-var]
    return marked(replace(load, item=item, marks=()))  # They would lie beside it, in the air.


def off_the_side(load: Load, optics: Optics, percent: float) -> list[Load]:
    """This much of it lies out of the view."""
    across_mm = optics.view_width_mm / 2 + load.item.width_mm * (percent / 100 - 0.5)
    return marked(replace(load, across_mm=across_mm))


def part_beside(load: Load, optics: Optics, behind_percent: float) -> list[Load]:
    """A small part of another colour, off the beam, its lead this far along its neighbour."""
    room_mm = optics.view_width_mm / 2 - 4
    length_mm, width_mm = _size(load)
    small = Load(Sheet(RED, 40, SMALL_PART_MM), False, across_mm=room_mm - SMALL_PART_MM / 2)
    aside_mm = max(width_mm / 2 - room_mm, -15)
    return [
        replace(load, across_mm=aside_mm, angle_deg=0, should_pass=load.should_pass and None),
        replace(small, beside_mm=length_mm * behind_percent / 100),
    ]


def hidden(load: Load, start: float, end: float) -> list[Load]:
    """From the part sensor, between these shares of its length. Holding it back is no error."""
    return [replace(load, unsensed=((start, end),), should_pass=load.should_pass and None)]
