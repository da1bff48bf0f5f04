"""Locking a GenICam camera's features and reading them back."""

import json
import re
from contextlib import suppress
from typing import Any

from edge.cameras.aravis import Aravis, AravisError
from edge.cameras.camera import CameraRefused, SettingValue, confirm
from edge.cameras.settings import CameraSettings

Wanted = dict[str, bool | int | float | str]

# Whatever would change a pixel by itself, or bend it. Each is set where the camera has it.
NEUTRAL: Wanted = {
    **dict.fromkeys(("ExposureAuto", "GainAuto", "BalanceWhiteAuto", "BlackLevelAuto"), "Off"),
    **dict.fromkeys(("LightSourcePreset", "BslLightSourcePreset", "LightSourceSelector"), "Off"),
    **dict.fromkeys(("ColorTransformationEnable", "LUTEnable", "ChunkModeActive"), False),
    "TestPattern": "Off",
    "ExposureMode": "Timed",
    "AcquisitionMode": "Continuous",
}
# Left as they are, but a calibration holds only while they stay so.
REMEMBERED = (
    "DeviceVendorName", "DeviceModelName", "DeviceSerialNumber", "DeviceID", "Width", "Height",
    "OffsetX", "OffsetY", "BinningHorizontal", "BinningVertical", "ReverseX", "ReverseY",
    "BlackLevel", "BlackLevelRaw", "DigitalShift",
)  # fmt: skip
ROUNDING_STEP = {"ExposureTime": 25.0, "ExposureTimeAbs": 25.0, "Gain": 0.2, "GainAbs": 0.2}
COLOUR_FORMAT = re.compile(r"Bayer(?P<order>RG|BG|GR|GB)(?P<bits>8|10|12|14|16)|RGB8(Packed)?")


def lock(camera: Any, settings: CameraSettings) -> dict[str, SettingValue]:
    """Set all that decides a pixel's value; return it as read back. Raises CameraRefused."""
    device = camera.get_device()
    # Twice, because features limit one another: binning the width, the width an offset.
    for _ in range(2):
        for name, value in (*settings.features.items(), *_wanted(camera, settings).items()):
            _write(device, name, value)
    locked = _lock_white_balance(device)
    _lock_trigger(camera, settings)
    for name, value in (*settings.features.items(), *_wanted(camera, settings).items()):
        locked[name] = _confirmed(device, name, value)
    return {**{name: _read(device, name) for name in REMEMBERED if _has(device, name)}, **locked}


def _wanted(camera: Any, settings: CameraSettings) -> Wanted:
    device = camera.get_device()
    wanted = {name: value for name, value in NEUTRAL.items() if _has(device, name)}
    wanted["PixelFormat"] = _pixel_format(camera, settings.pixel_format)
    for name, size_px in (("Width", settings.width_px), ("Height", settings.height_px)):
        if size_px is not None:
            wanted[name] = size_px
    if _has(device, "GammaEnable"):
        wanted["GammaEnable"] = False
    elif _has(device, "Gamma"):
        wanted["Gamma"] = 1.0
    wanted[_first(device, "ExposureTime", "ExposureTimeAbs")] = settings.exposure_us
    gain = _first(device, "Gain", "GainAbs", "GainRaw")
    least_gain = device.get_integer_feature_bounds(gain)[0] if gain == "GainRaw" else 0
    wanted[gain] = least_gain + settings.gain
    if settings.black_level is not None:
        wanted[_first(device, "BlackLevel", "BlackLevelRaw")] = settings.black_level
    return wanted


def _pixel_format(camera: Any, chosen: str | None) -> str:
    offered = camera.dup_available_pixel_formats_as_strings()
    depths = {
        name: int(match["bits"] or 0)
        for name in offered
        if (match := COLOUR_FORMAT.fullmatch(name))
    }
    if not depths:
        raise CameraRefused(
            f"the camera offers only {', '.join(offered)}; use a colour camera with Bayer or RGB8"
        )
    if chosen is not None and chosen not in depths:
        raise CameraRefused(
            f"the pixel format {chosen} cannot be used; choose from {', '.join(depths)}"
        )
    # Of equal depths the present one, since only its Bayer order is sure to be the sensor's.
    present = camera.get_pixel_format_as_string()
    return chosen or max(depths, key=lambda name: (depths[name], name[:7] == present[:7]))


def _lock_white_balance(device: Any) -> dict[str, SettingValue]:
    """Equal gains. Switching the automatic off would leave whatever it last chose."""
    locked: dict[str, SettingValue] = {}
    if _has(device, "BalanceRatioSelector"):
        ratio = _first(device, "BalanceRatio", "BalanceRatioAbs")
        selector = "BalanceRatioSelector"
        for channel in device.dup_available_enumeration_feature_values_as_strings(selector):
            device.set_string_feature_value(selector, channel)
            _write(device, ratio, 1.0)
            locked[f"{ratio}{channel}"] = _confirmed(device, ratio, 1.0)
    return locked


def _lock_trigger(camera: Any, settings: CameraSettings) -> None:
    device = camera.get_device()
    if not settings.triggered:
        camera.clear_triggers()
        camera.set_frame_rate(settings.frames_per_s)
        return
    sources = camera.dup_available_trigger_sources() if _has(device, "TriggerSource") else []
    inputs = [name for name in sources if name.startswith("Line")]
    source = settings.trigger or next(iter(inputs), "")
    if source not in inputs:
        raise CameraRefused(
            f"the camera has no trigger input {source}; "
            f"set trigger to one of: {', '.join([*inputs, 'off'])}"
        )
    camera.set_trigger(source)
    _confirmed(device, "TriggerMode", "On")
    _confirmed(device, "TriggerSource", source)
    if _has(device, "TriggerActivation"):
        _confirmed(device, "TriggerActivation", "RisingEdge")


def _has(device: Any, name: str) -> bool:
    return bool(device.is_feature_available(name))


def _first(device: Any, *names: str) -> str:
    """The name that this camera's generation uses."""
    return next((name for name in names if _has(device, name)), names[0])


def _read(device: Any, name: str) -> SettingValue:
    node = device.get_feature(name)
    if isinstance(node, (Aravis.GcEnumeration, Aravis.GcString)):
        return str(device.get_string_feature_value(name))
    if isinstance(node, (Aravis.GcInteger, Aravis.GcFloat, Aravis.GcBoolean)):
        return float(node.get_value())
    raise CameraRefused(f"the camera's {name} holds no value; remove it from features")


def _write(device: Any, name: str, value: bool | int | float | str) -> None:
    """A refusal is no fault yet: the feature may be fixed at that value. Reading back decides."""
    if _has(device, name) and _read(device, name) != value:
        text = value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
        with suppress(AravisError):
            device.get_feature(name).set_value_from_string(text)


def _confirmed(device: Any, name: str, value: bool | int | float | str) -> SettingValue:
    if not _has(device, name):
        raise CameraRefused(f"the camera has no feature {name}; check the name in its manual")
    found = _read(device, name)
    whole = isinstance(device.get_feature(name), Aravis.GcInteger)
    confirm(name, value, found, ROUNDING_STEP.get(name, 0.0), exact=whole)
    return found
