"""How soon a GenICam camera can take its next trigger."""

from typing import Any

from edge.cameras.genicam_features import has, read

GIGABIT_BYTES_S, USB3_BYTES_S = 125e6, 350e6
# Of each GigE packet: the IP, UDP and GVSP headers, which its size counts, and Ethernet's own
HEADER_BYTES, FRAMING_BYTES = 36, 38
MARGIN = 1.03  # For packets that are sent again
# The sensor's and the link's best rate at the present settings, under each maker's name
RESULTING_RATES = (
    "BslResultingAcquisitionFrameRate", "ResultingFrameRate", "ResultingFrameRateAbs",
    "AcquisitionResultingFrameRate", "CurrentAcquisitionFrameRate",
)  # fmt: skip


def transfer_ms(device: Any, payload_bytes: int, is_gige: bool) -> float:
    limit_bytes_s = _limit_bytes_s(device) or float("inf")
    if not is_gige:
        link_bytes_s = min(USB3_BYTES_S, _link_bytes_s(device, USB3_BYTES_S), limit_bytes_s)
        return 1e3 * payload_bytes / link_bytes_s
    packet_bytes = _number(device, "GevSCPSPacketSize")
    packet_s = (packet_bytes + FRAMING_BYTES) / _link_bytes_s(device, GIGABIT_BYTES_S)
    ticks_per_s = _number(device, "GevTimestampTickFrequency") or 1e9
    pause_s = _number(device, "GevSCPD") / ticks_per_s
    packets = payload_bytes / (packet_bytes - HEADER_BYTES)
    # A limit on throughput is kept by that same pause, so the two do not add up.
    limited_s = (packet_bytes + FRAMING_BYTES) / limit_bytes_s
    return 1e3 * packets * max(packet_s + pause_s, limited_s)


def least_gap_ms(device: Any, sending_ms: float, exposure_us: float) -> float:
    """A frame is sent while the next is exposed, but not every sensor is read out meanwhile."""
    rate = next(filter(None, (_number(device, name) for name in RESULTING_RATES)), 0.0)
    sensor_ms = 1e3 / rate if rate else 0.0
    overlaps = not has(device, "TriggerOverlap") or read(device, "TriggerOverlap") != "Off"
    return MARGIN * max(sending_ms, sensor_ms) + (0 if overlaps else exposure_us / 1e3)


def _link_bytes_s(device: Any, usual: float) -> float:
    # GevLinkSpeed is in megabits. So, against the standard, is some makers' DeviceLinkSpeed.
    speed = _number(device, "GevLinkSpeed") or _number(device, "DeviceLinkSpeed") or usual
    return speed * 1e6 / 8 if speed < 1e6 else speed


def _limit_bytes_s(device: Any) -> float:
    mode = "DeviceLinkThroughputLimitMode"
    is_off = has(device, mode) and read(device, mode) == "Off"
    return 0.0 if is_off else _number(device, "DeviceLinkThroughputLimit")


def _number(device: Any, name: str) -> float:
    return float(read(device, name)) if has(device, name) else 0.0
