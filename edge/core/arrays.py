"""Array type names, and a quick median."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


def median(values: Array) -> Array:
    """Along the first axis. On a few hundred values, numpy's own spends its time on checks."""
    ordered = np.sort(values, axis=0)
    return np.asarray((ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2)
