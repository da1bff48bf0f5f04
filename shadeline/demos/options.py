"""What the user asked of a demo."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class DemoOptions:
    output: Path  # A folder that exists
    parts: int | None = None  # None: the demo's own number
    seed: int = 0
    as_json: bool = False
    source: Path | None = None  # The user's images, in place of simulated ones
    faults: tuple[str, ...] = ()
    cloth: bool = False
    pattern: str | None = None
    live: bool = False  # It runs on, with its page.
