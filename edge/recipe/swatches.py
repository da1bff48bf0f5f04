"""Predicted colours, to look at."""

import numpy as np

from edge.colour.spaces import lab_to_linear_srgb, srgb_bytes
from edge.core.arrays import Array

CARD_SWATCHES, CARD_COLUMNS, SWATCH_PX = 200, 10, 96


def shade_card(lab: Array) -> Array:
    """An sRGB picture of the first CARD_SWATCHES colours, numbered from 1."""
    import cv2  # Slow to import, and only a card needs it.

    lab = lab[:CARD_SWATCHES]
    rows, columns = -(-len(lab) // CARD_COLUMNS), min(len(lab), CARD_COLUMNS)
    card = np.full((rows * SWATCH_PX, columns * SWATCH_PX, 3), 255, np.uint8)
    for index, rgb in enumerate(srgb_bytes(lab_to_linear_srgb(lab))):
        top, left = (SWATCH_PX * each + 3 for each in divmod(index, CARD_COLUMNS))
        card[top : top + SWATCH_PX - 6, left : left + SWATCH_PX - 6] = rgb
        ink = (0, 0, 0) if lab[index, 0] > 55 else (255, 255, 255)
        corner = (left + 5, top + 18)
        cv2.putText(
            card, str(index + 1), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, ink, 1, cv2.LINE_AA
        )
    return card
