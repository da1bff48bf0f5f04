"""A picture of cloth, with its worst zone outlined."""

import cv2
import numpy as np

from edge.checks.shade.cloth import Cloth
from edge.checks.shade.meter import Meter
from edge.core.arrays import Array

_ZOOM = 6
_RED, _WHITE = (235, 20, 20), (255, 255, 255)


def worst_zone(cloth: Cloth, meter: Meter, across: list[float], along: list[float]) -> Array:
    """The cloth moves down the picture, so its first quarter is the lowest."""
    picture = cv2.resize(meter.picture(cloth.view.channels[0]), None, fx=_ZOOM, fy=_ZOOM)
    left, top, width, height = (
        _ZOOM * each for each in cv2.boundingRect(cloth.part.astype(np.uint8))
    )
    if max(along, default=0) > max(across):
        height //= len(along)
        top += height * int(np.argmax(along[::-1]))
    else:
        width //= len(across)
        left += width * int(np.argmax(across))
    for colour, thickness in ((_WHITE, 5), (_RED, 2)):  # One of them shows on any cloth.
        cv2.rectangle(picture, (left, top), (left + width, top + height), colour, thickness)
    return np.asarray(picture)
