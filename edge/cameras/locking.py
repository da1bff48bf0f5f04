"""Comparing camera settings: those asked for, those read back, and those of a calibration."""

import math

from edge.cameras.camera import CameraRefused, LockedSettings, SettingValue

# A sensor rounds a request to its own steps: whole rows of exposure, a tenth or so of a dB.
ROUNDING_SHARE = 0.02
# Between two connections the same request must give the same value.
REPEAT_SHARE = 1e-4


def confirm(
    name: str, wanted: SettingValue, found: SettingValue, step: float = 0.0, exact: bool = False
) -> None:
    """Raise CameraRefused unless the camera reads back what was set, within its rounding."""
    if not _same(wanted, found, 0.0 if exact else ROUNDING_SHARE, step):
        raise CameraRefused(
            f"the camera's {name} is {_words(found)} after being set to {_words(wanted)}; "
            "choose a value that it supports under [camera]"
        )


def difference(expected: LockedSettings, found: LockedSettings) -> str | None:
    """The first setting that is not as expected, in words; None if all agree."""
    for name in sorted({*expected, *found}):
        before, now = expected.get(name, "absent"), found.get(name, "absent")
        if not _same(before, now, REPEAT_SHARE, 0.0):
            return f"the camera's {name} was {_words(before)} and is now {_words(now)}"
    return None


def _same(first: SettingValue, second: SettingValue, share: float, step: float) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        return first == second
    return math.isclose(first, second, rel_tol=share, abs_tol=step)


def _words(value: SettingValue) -> str:
    return value if isinstance(value, str) else f"{value:g}"
