"""What a station logs and records besides its parts."""

from dataclasses import dataclass

LINE_LIMIT = 1000


@dataclass(frozen=True)
class Event:
    kind: str  # "activated", "rolled_back", "specification", "refused", "fault", "alarm"...
    text: str
    bundle: str | None = None
    position_mm: float | None = None  # None: where the belt is now


def one_line(text: str) -> str:
    """Line breaks and terminal controls are shown as escapes, so no name can forge a line."""
    text = text[:LINE_LIMIT]
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
