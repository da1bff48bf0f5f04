"""Which columns of a table hold its colour, going by their names."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise

from edge.colour.spectra import Viewing, covers_the_visible
from edge.files.table_cells import name_key
from edge.files.table_conditions import GLOSS_WORDS, Stated

FEWEST_BANDS = 10  # A few dyes named by number are no spectrum.

_LAB = re.compile(
    r"(?:cielab|cie|lab)?([lab])(?:star|value)?(?:(?:d\d\d|f\d\d?|tl84|cwf|[ac](?=2|10))\d*(?:deg)?)?"
)
_BRACKETS = re.compile(r"\(.*\)|\[.*\]")
_WAVELENGTH = re.compile(
    r"(?:r|refl|reflectance|spec|spectral|spectrum|wl|λ)?(?:pct|dec)?(?:nm)?([3-8]\d\d)(?:nm)?"
)


def lab_coordinate(name: str) -> str | None:
    """The letter l, a or b, for names such as L*, LAB_A, Hunter L and b (D65/10)."""
    found = _LAB.fullmatch(_key(_BRACKETS.sub("", name)).replace("hunter", ""))
    return found[1] if found else None


def is_hunter(name: str) -> bool:
    return "hunter" in name.casefold()


def wavelength_nm(name: str) -> int | None:
    """For names such as 400, R400, nm400, 400 nm and SPECTRAL_NM_400."""
    if re.fullmatch(r"\d(\.\d+)?[eE]\+?0*2", name):
        name = f"{float(name):g}"
    found = _WAVELENGTH.fullmatch(_key(re.sub(r"(?<=\d)[.,]0+\b", "", name)))
    return int(found[1]) if found else None


def is_colour_name(name: str) -> bool:
    return lab_coordinate(name) is not None or wavelength_nm(name) is not None


def lab_columns(names: Sequence[str], viewing: Viewing) -> tuple[int, ...]:
    """The indices of L, a and b, or nothing. Raises ValueError if several sets are as good."""
    axes = [lab_coordinate(name) for name in names]
    found = [[index for index, axis in enumerate(axes) if axis == each] for each in "lab"]
    if not all(found):
        return ()
    preferences: tuple[Callable[[str], bool], ...] = (
        lambda name: Stated.in_names([name]).allows(viewing),
        lambda name: not is_hunter(name),
    )
    for prefers in preferences:
        if all(kept := [[i for i in each if prefers(names[i])] for each in found]):
            found = kept
    # L* or LAB_L outranks a bare letter, which may be a dye; and then neighbours count.
    found = [[i for i in each if len(names[i]) > 1] or each for each in found]
    if all(len(each) == 1 for each in found):
        return tuple(each[0] for each in found)
    runs = [(i, i + 1, i + 2) for i in found[0] if i + 1 in found[1] and i + 2 in found[2]]
    if len(runs) != 1:
        raise ValueError(
            "more than one column that could be L, a or b; "
            "call the colour's L*, a* and b*, and rename the others"
        )
    return runs[0]


def spectral_columns(names: Sequence[str]) -> dict[int, int]:
    """Wavelengths by column index, or nothing. Raises ValueError if there are two spectra.

    A pigment called R706 is told from a wavelength by its company: the columns of a spectrum are
    spelt alike, and as a rule they stand together at even steps.
    """
    found = {index: nm for index, name in enumerate(names) if (nm := wavelength_nm(name))}
    spelling = {index: re.sub(r"[\d.,]+", "", _key(names[index])) for index in found}

    def step(pair: tuple[int, int]) -> tuple[int, int, bool]:
        left, right = pair
        return right - left, found[right] - found[left], spelling[left] == spelling[right]

    runs = [
        {index: found[index] for pair in pairs for index in pair}
        for (_, _, alike), pairs in groupby(pairwise(found), step)
        if alike
    ]
    whole = [run for run in runs if covers_the_visible([*run.values()])]
    if len(whole) > 1:
        first, second = (names[min(run)] for run in whole[:2])
        raise ValueError(f"two spectra in a row, from {first!r} and from {second!r}; keep one")
    if whole:
        return whole[0]
    usual = [each for each, _ in Counter(spelling.values()).most_common(1)]
    alike = {index: nm for index, nm in found.items() if spelling[index] in usual}
    # Even steps over too short a range are a spectrum too, and the user must hear of its fault.
    is_even = max(map(len, runs), default=0) >= FEWEST_BANDS
    return alike if is_even or covers_the_visible([*alike.values()]) else {}


def _key(name: str) -> str:
    for words in GLOSS_WORDS.values():
        name = words.sub("", name)
    return name_key(name)
