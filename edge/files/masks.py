"""Telling the masks that come with a collection from its samples."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge.core.errors import InputError
from edge.files.decoding import decode

_WORDS = "masks?|gt|ground[-_ ]?truths?|labels?|annotations?|seg|segmentations?"
_MARK = re.compile(rf"^(?:{_WORDS})[-_. ]|[-_. ](?:{_WORDS})(?:[-_]?\d+)?$")
_FOLDER = re.compile(rf"{_WORDS}|.*[-_ ](?:masks|ground[-_ ]?truths?)")
_LEVELS, _SHARE = 8, 0.95


def is_mask_folder(name: str) -> bool:
    return bool(_FOLDER.fullmatch(name.casefold()))


def masks_among(images: Sequence[Path]) -> set[Path]:
    """Of one folder. `7_mask.png` beside `7.jpg` is a mask by its name. Where the name only hints,
    as `7_mask.png` alone or `7.png` beside `7.jpg`, its pixels decide."""
    stems = [image.stem.casefold() for image in images]
    counts, masks = Counter(stems), set()
    for image, stem in zip(images, stems, strict=True):
        bare = _MARK.sub("", stem)
        if (bare != stem and bare in counts) or (
            (bare != stem or counts[stem] > 1) and _looks_drawn(image)
        ):
            masks.add(image)
    return masks


def _looks_drawn(path: Path) -> bool:
    """A few flat levels, black among them."""
    try:
        pixels = np.atleast_3d(decode(path).pixels)[::2, ::2, :3].max(axis=2)
    except InputError:  # It stays a sample, and is refused by name when it is read.
        return False
    counts = np.bincount(pixels.ravel())
    return bool(counts[0] and np.sort(counts)[-_LEVELS:].sum() >= _SHARE * pixels.size)
