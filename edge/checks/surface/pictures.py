"""Pictures of flaws: an overview that is marked, and a crop at the camera's own resolution."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.checks.part import Part
from edge.checks.verdict import Flaw
from edge.colour.spaces import srgb_bytes
from edge.core.arrays import Array, Arrays
from edge.files.images import encode_image
from edge.imaging.sampling import Outline, decode_table

OVERVIEW, CROP = "surface_overview", "surface_crop"

_OVERVIEW_PX = 640
_CROP_PX = (96, 256)  # The least side and the most
_RED, _WHITE = (235, 20, 20), (255, 255, 255)


def flaw_pictures(part: Part, worst: Array) -> Arrays:
    """`worst` is a box. The overview is kept as a JPEG file, which is a tenth the size."""
    size = np.array(part.frames[0].pixels.shape[1::-1])
    sides = np.minimum(np.clip(2 * np.array(worst[2:]), *_CROP_PX), size)
    corner = np.clip(worst[:2] + (worst[2:] - sides) // 2, 0, size - sides)
    overview = encode_image(_picture(part, np.zeros(2, int), size, _OVERVIEW_PX), ".jpg")
    return {
        OVERVIEW: np.frombuffer(overview, np.uint8),
        CROP: _picture(part, corner, sides, sides.max()),
        "surface_frame_width": size[0],
    }


def small_picture(part: Part) -> Array:
    return srgb_bytes(part.frames[0].grid.mean)


def marked(measurement: Arrays, flaws: Sequence[Flaw]) -> Array:
    """Each flaw boxed, with the worst one's crop beside the frame."""
    picture = np.asarray(cv2.imdecode(measurement[OVERVIEW], cv2.IMREAD_COLOR))[..., ::-1].copy()
    scale = picture.shape[1] / int(measurement["surface_frame_width"])
    for flaw in flaws:
        x, y, width, height = (scale * np.array(flaw.box)).round().astype(int).tolist()
        for colour, thickness in ((_WHITE, 4), (_RED, 2)):  # One of them shows on any cloth.
            corners = (x - 6, y - 6), (x + width + 6, y + height + 6)
            cv2.rectangle(picture, *corners, colour, thickness)
    crop = measurement[CROP]
    beside = np.full((max(len(picture), len(crop)), crop.shape[1] + 4, 3), 255, np.uint8)
    beside[: len(crop), 4:] = crop
    return np.hstack([np.pad(picture, ((0, len(beside) - len(picture)), (0, 0), (0, 0))), beside])


def _picture(part: Part, corner: Array, sides: Array, most_px: int) -> Array:
    frame, (width, height) = part.frames[0], sides.tolist()
    size = np.maximum(np.rint(sides * min(1, most_px / sides.max())), 1).astype(int).tolist()
    if not part.grey:
        box = Outline(corner.astype(float), np.array([width, 0.0]), np.array([0.0, height]))
        return frame.sample(box, (size[1], size[0]), part.location.correction)
    pixels = frame.pixels[corner[1] : corner[1] + height, corner[0] : corner[0] + width]
    form = part.pixel_format
    levels = srgb_bytes(decode_table(form.encoding, form.full_scale(pixels), pixels.itemsize))
    small: Array = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(levels[small], cv2.COLOR_GRAY2RGB)
