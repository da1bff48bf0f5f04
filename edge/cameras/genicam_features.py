"""Locking a GenICam camera's features and reading them back."""

import json
from contextlib import suppress
from typing import Any

from edge.cameras.aravis import Aravis, AravisError
from edge.cameras.camera import CameraRefused, SettingValue, confirm
from edge.cameras.pixel_formats import Transport, choose_transport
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
# The same, under makers' own names. A calibration keeps no copy, so it may be older than this list.
MAKERS_NEUTRAL: Wanted = {
    **dict.fromkeys(("BslColorSpace", "TestImageSelector", "SharpnessMode"), "Off"),
    **dict.fromkeys(("SaturationMode", "NoiseReductionMode", "pgrExposureCompensationAuto"), "Off"),
    **dict.fromkeys(("GammaEnabled", "IspEnable", "OnBoardColorProcessEnabled"), False),
    **dict.fromkeys(("SharpeningEnable", "SharpnessEnable", "SharpnessEnabled"), False),
    **dict.fromkeys(("SaturationEnable", "SaturationEnabled", "HueEnable", "HueEnabled"), False),
    "BslColorSpaceMode": "RGB",
}
# Set where the camera offers the value, unless `features` gives another
PREFERRED = {"AdcBitDepth": "Bit12", "ADCBitDepth": "Bits_12", "TriggerOverlap": "ReadOut"}
# Left as they are, but a calibration holds only while they stay so.
REMEMBERED = (
    "DeviceVendorName", "DeviceModelName", "DeviceSerialNumber", "DeviceID", "Width", "Height",
    "OffsetX", "OffsetY", "BinningHorizontal", "BinningVertical", "ReverseX", "ReverseY",
    "BlackLevel", "BlackLevelRaw", "DigitalShift",
)  # fmt: skip
ROUNDING_STEP = {"ExposureTime": 25.0, "ExposureTimeAbs": 25.0, "Gain": 0.2, "GainAbs": 0.2}
HIKROBOT_UNITY = 1024


def lock(camera: Any, settings: CameraSettings) -> tuple[dict[str, SettingValue], Transport]:
    """Set all that decides a pixel's value; return it as read back. Raises CameraRefused."""
    device = camera.get_device()
    # Twice, because features limit one another: binning the width, the width an offset.
    for _ in range(2):
        _prefer(device, settings)
        for name, value in _settings(camera, settings):
            _write(device, name, value)
    locked = _lock_white_balance(device)
    _lock_trigger(camera, settings)
    _prefer(device, settings)
    for name, value in _settings(camera, settings):
        found = _confirmed(device, name, value)
        if name not in MAKERS_NEUTRAL or name in settings.features:
            locked[name] = found
    transport = _transport(camera, settings)
    locked["PixelFormat"] = transport.delivered.name
    remembered = {name: read(device, name) for name in REMEMBERED if has(device, name)}
    return {**remembered, **locked}, transport


def has(device: Any, name: str) -> bool:
    """Makers describe a whole family in one file, and mark what a model does not implement."""
    node = device.get_feature(name)
    return node is not None and bool(node.is_implemented() and node.is_available())


def read(device: Any, name: str) -> SettingValue:
    node = device.get_feature(name)
    if isinstance(node, (Aravis.GcEnumeration, Aravis.GcString)):
        return str(device.get_string_feature_value(name))
    if isinstance(node, (Aravis.GcInteger, Aravis.GcFloat, Aravis.GcBoolean)):
        return float(node.get_value())
    raise CameraRefused(f"the camera's {name} holds no value; remove it from features")


def _settings(camera: Any, settings: CameraSettings) -> list[tuple[str, bool | int | float | str]]:
    """The user's features come first, so that one which contradicts the rest is refused."""
    device = camera.get_device()
    wanted = {name: v for name, v in (NEUTRAL | MAKERS_NEUTRAL).items() if has(device, name)}
    wanted["PixelFormat"] = _transport(camera, settings).sent.name
    for name, size_px in (("Width", settings.width_px), ("Height", settings.height_px)):
        if size_px is not None:
            wanted[name] = size_px
    if has(device, "GammaEnable"):
        wanted["GammaEnable"] = False
    elif has(device, "Gamma") and not has(device, "GammaEnabled"):
        wanted["Gamma"] = 1.0
    wanted[_first(device, "ExposureTime", "ExposureTimeAbs")] = settings.exposure_us
    gain = _first(device, "Gain", "GainAbs", "GainRaw")
    least_gain = device.get_integer_feature_bounds(gain)[0] if gain == "GainRaw" else 0
    wanted[gain] = least_gain + settings.gain
    if settings.black_level is not None:
        wanted[_first(device, "BlackLevel", "BlackLevelRaw")] = settings.black_level
    return [*settings.features.items(), *wanted.items()]


def _prefer(device: Any, settings: CameraSettings) -> None:
    for name, value in PREFERRED.items():
        if name not in settings.features and value in _choices(device, name):
            _write(device, name, value)


def _transport(camera: Any, settings: CameraSettings) -> Transport:
    # Point Grey's GigE cameras send 16 bits in either byte order, whatever they say of it.
    swaps = "Point Grey" in camera.get_vendor_name() and not camera.is_uv_device()
    offered = _choices(camera.get_device(), "PixelFormat")
    present = camera.get_pixel_format_as_string()
    return choose_transport(offered, settings.pixel_format, present, 16 if swaps else None)


def _lock_white_balance(device: Any) -> dict[str, SettingValue]:
    """Equal gains. Switching the automatic off would leave whatever it last chose."""
    selector, ratio = "BalanceRatioSelector", _first(device, "BalanceRatio", "BalanceRatioAbs")
    channels, unity = _choices(device, selector), 1.0
    if not channels or not has(device, ratio):
        return {}
    if not isinstance(device.get_feature(ratio), Aravis.GcFloat):  # It counts in the maker's steps.
        device.set_string_feature_value(selector, "Green" if "Green" in channels else channels[0])
        is_hikrobot = "hik" in str(read(device, "DeviceVendorName")).lower()
        unity = HIKROBOT_UNITY if is_hikrobot else float(read(device, ratio))
    locked: dict[str, SettingValue] = {}
    for channel in channels:
        device.set_string_feature_value(selector, channel)
        _write(device, ratio, unity)
        locked[f"{ratio}{channel}"] = _confirmed(device, ratio, unity)
    return locked


def _lock_trigger(camera: Any, settings: CameraSettings) -> None:
    device = camera.get_device()
    if not settings.triggered:
        camera.clear_triggers()
        camera.set_frame_rate(settings.frames_per_s)
        return
    inputs = [name for name in _choices(device, "TriggerSource") if name.startswith("Line")]
    source = settings.trigger or next(iter(inputs), "")
    if source not in inputs:
        raise CameraRefused(
            f"the camera has no trigger input {source}; "
            f"set trigger to one of: {', '.join([*inputs, 'off'])}"
        )
    camera.set_trigger(source)
    # A frame rate that was left on would make the camera ignore triggers.
    _write(
        device, _first(device, "AcquisitionFrameRateEnable", "AcquisitionFrameRateEnabled"), False
    )
    _write(device, "AcquisitionFrameRateMode", "Off")
    _confirmed(device, "TriggerMode", "On")
    _confirmed(device, "TriggerSource", source)
    if has(device, "TriggerActivation"):
        _confirmed(device, "TriggerActivation", "RisingEdge")


def _choices(device: Any, name: str) -> list[str]:
    if not has(device, name):
        return []
    return list(device.dup_available_enumeration_feature_values_as_strings(name))


def _first(device: Any, *names: str) -> str:
    """The name that this camera's generation uses."""
    return next((name for name in names if has(device, name)), names[0])


def _write(device: Any, name: str, value: bool | int | float | str) -> None:
    """A refusal is no fault yet: the feature may be fixed at that value. Reading back decides."""
    if has(device, name) and read(device, name) != value:
        text = value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
        with suppress(AravisError):
            device.get_feature(name).set_value_from_string(text)


def _confirmed(device: Any, name: str, value: bool | int | float | str) -> SettingValue:
    if not has(device, name):
        raise CameraRefused(f"the camera has no feature {name}; check the name in its manual")
    found = read(device, name)
    whole = not isinstance(device.get_feature(name), Aravis.GcFloat)
    confirm(name, value, found, ROUNDING_STEP.get(name, 0.0), exact=whole)
    return found
