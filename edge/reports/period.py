"""From the times that a person types to a span of Unix time."""

import math
import re
from datetime import datetime, time, timedelta

from edge.core.errors import InputError

_CLOCK_TIME = re.compile(r"\d?\d:\d\d")
_DATE_LENGTH = len("2027-01-31")


def period_s(
    since: str | None, until: str | None, shift: str | None, hours: float, now: datetime
) -> tuple[float, float]:
    """Local times, unless they state an offset. A date alone as `until` includes that day."""
    if shift is not None:
        if since or until:
            raise InputError("--shift sets both ends; leave out --since and --until")
        start_s = _moment(shift, now).timestamp()
        return start_s, start_s + 3600 * hours
    start = _moment(since, now) if since else None
    end = _moment(until, now, after=start) if until else None
    if end and until and len(until.strip()) == _DATE_LENGTH:
        end += timedelta(days=1)
    span_s = start.timestamp() if start else -math.inf, end.timestamp() if end else math.inf
    if span_s[0] >= span_s[1]:
        raise InputError("--until is not after --since; swap them")
    return span_s


def around_s(text: str, now: datetime) -> tuple[float, float]:
    """Half an hour on each side of a time, or all of a date."""
    if len(text.strip()) == _DATE_LENGTH:
        return period_s(text, text, None, 0, now)
    moment_s = _moment(text, now).timestamp()
    return moment_s - 1800, moment_s + 1800


def _moment(text: str, now: datetime, after: datetime | None = None) -> datetime:
    """A clock time alone is its first occurrence after `after`, or else its latest."""
    text = text.strip()
    try:
        if not _CLOCK_TIME.fullmatch(text):
            return datetime.fromisoformat(text.replace("Z", "+00:00"))
        clock = time.fromisoformat(text.zfill(5))
    except ValueError as error:
        raise InputError(
            f"'{text}' is not a time; write it as 2027-01-31, '2027-01-31 06:00' or 06:00"
        ) from error
    if after:
        moment = datetime.combine(after.date(), clock, after.tzinfo)
        return moment if moment > after else moment + timedelta(days=1)
    moment = datetime.combine(now.date(), clock)
    return moment if moment <= now else moment - timedelta(days=1)
