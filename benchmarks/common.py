"""What the benchmarks share. Run each from the checkout: python -m benchmarks.NAME"""

import os
from pathlib import Path

from training.speed.timing import side_by_side

__all__ = ["DATA", "side_by_side"]

DATA = Path(os.environ.get("SHADELINE_DATA", Path(__file__).parents[2] / "shared" / "data"))
