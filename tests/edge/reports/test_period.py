from datetime import datetime, timezone

import pytest

from edge.core.errors import InputError
from edge.reports.period import period_s

NOW = datetime(2027, 1, 5, 7, 30)


def at(day, hour, zone=None):
    return datetime(2027, 1, day, hour, tzinfo=zone).timestamp()


@pytest.mark.parametrize(
    ("since", "until", "shift", "expected"),
    [
        (None, None, "6:00", (at(5, 6), at(5, 14))),
        (None, None, "22:00", (at(4, 22), at(5, 6))),
        ("2027-01-02 22:00", "06:00", None, (at(2, 22), at(3, 6))),
        ("2027-01-02", "2027-01-02", None, (at(2, 0), at(3, 0))),
        ("2027-01-02T05:00Z", None, None, (at(2, 5, timezone.utc), float("inf"))),
    ],
)
def test_periods(since, until, shift, expected):
    assert period_s(since, until, shift, 8, NOW) == expected


@pytest.mark.parametrize(
    "times",
    [("02/01/2027", None, None), ("2027-01-03", "2027-01-01", None), ("6:00", None, "6:00")],
)
def test_unclear_periods_are_refused(times):
    with pytest.raises(InputError):
        period_s(*times, 8, NOW)
