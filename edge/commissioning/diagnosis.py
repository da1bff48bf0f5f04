"""What `doctor` says of one part of a station."""

from collections.abc import Callable, Iterator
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

    def __str__(self) -> str:
        remedy = f"\n{'':<21}-> {self.remedy}" if self.remedy else ""
        return f"{self.result:<8}{self.check:<13}{self.detail}{remedy}"

    @classmethod
    def failure(cls, check: str, fault: Exception | str, remedy: str) -> "Diagnosis":
        """The product's own errors read "cause; remedy". `remedy` is for those that name none."""
        cause, _, own = str(fault).partition("; ")
        return cls(check, "failed", cause, own or remedy)


Diagnoses = Iterator[Diagnosis]


def tried(check: str, diagnoses: Callable[[], Diagnoses], remedy: str) -> Diagnoses:
    try:
        yield from diagnoses()
    except Exception as fault:  # A driver's own errors too: the other checks must still run.
        yield Diagnosis.failure(check, fault, remedy)
