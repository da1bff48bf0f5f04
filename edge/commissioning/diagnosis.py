"""What `doctor` says of one part of a station."""

from dataclasses import dataclass
from typing import Literal

Result = Literal["ok", "warning", "failed", "skipped"]


@dataclass(frozen=True)
class Diagnosis:
    check: str
    result: Result
    detail: str
    remedy: str | None = None
    top_speed_mm_s: float | None = None

    @classmethod
    def failure(cls, check: str, fault: Exception | str, remedy: str) -> "Diagnosis":
        """The product's own errors read "cause; remedy". `remedy` is for those that name none."""
        cause, _, own = str(fault).partition("; ")
        return cls(check, "failed", cause, own or remedy)
