"""Terms of a specification, from the way that people type them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from edge.checks.specification import OTHER_LIMITS, Span
from edge.core.errors import InputError

NONE = "none"


def typed_limits(texts: Sequence[str]) -> dict[str, Span | None] | None:
    """Each is NAME=MAX, NAME=MIN:MAX or NAME=none."""
    limits: dict[str, Span | None] = {}
    for text in texts:
        name, _, value = (each.strip().lower() for each in text.partition("="))
        name = name.removesuffix("*")
        numbers = _numbers(value)
        if value != NONE and len(numbers) not in (1, 2):
            raise InputError(f"cannot read the limit {text}; write it like dl=0.5 or dl=-0.3:0.6")
        if name in limits:
            raise InputError(f"the limit {name} is given twice; give it once, as {name}=MIN:MAX")
        if len(numbers) == 1:
            numbers.insert(0, 0 if name in OTHER_LIMITS else -numbers[0])
        limits[name] = (numbers[0], numbers[1]) if numbers else None
    return limits or None


def typed_illuminants(text: str | None) -> tuple[str, ...] | None:
    if text is None:
        return None
    return () if text.strip().lower() == NONE else tuple(re.findall(r"[^\s,;/|]+", text))


def typed_tones(texts: Sequence[str]) -> dict[str, Any] | None:
    """Each is CLASS=MIN:MAX, CLASS=MIN:MAX:GATE or CLASS=none."""
    tones: dict[str, list[dict[str, float]]] = {}
    for text in texts:
        name, _, value = text.rpartition("=")
        numbers = _numbers(value)
        if not name or (value.lower() != NONE and len(numbers) not in (2, 3)):
            raise InputError(f"cannot read the tone {text}; write it like A=70:76, or A=70:76:2")
        groups = tones.setdefault(unicodedata.normalize("NFC", name), [])
        groups += [dict(zip(("low", "high", "gate"), numbers, strict=False))] if numbers else []
    return tones or None


def _numbers(text: str) -> list[float]:
    """None, unless all are numbers."""
    try:
        return [float(each.replace("\u2212", "-").replace(",", ".")) for each in text.split(":")]
    except ValueError:
        return []
