"""GenICam's pixel formats: which to ask a camera for, and how to unpack it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.cameras.camera import CameraRefused
from edge.core.arrays import Array
from edge.core.compiling import compiled
from edge.imaging.frames import BayerOrder, Encoding, PixelFormat

BAYER_ORDERS: dict[str, BayerOrder] = {"RG": "RGGB", "BG": "BGGR", "GR": "GRBG", "GB": "GBRG"}
SENSOR_BITS = 12  # Deeper formats hold no more than this of a machine-vision sensor.

_NAME = re.compile(
    r"(?P<sites>Bayer(RG|BG|GR|GB)|Mono)(?P<bits>8|14|16|1[02](?=p|Packed|$))(?P<packing>p|Packed)?"
    r"|RGB8(Packed)?"
)


@dataclass(frozen=True)
class Format:
    name: str
    sites: str  # "BayerRG", "Mono" or "RGB"
    bits: int
    packing: str | None  # "p" is GenICam's, low bits first; "Packed" is GigE Vision's.

    @classmethod
    def named(cls, name: str) -> "Format | None":
        match = _NAME.fullmatch(name)
        if match is None or (match["packing"] and match["bits"] not in ("10", "12")):
            return None
        return cls(name, match["sites"] or "RGB", int(match["bits"] or 8), match["packing"])


@dataclass(frozen=True)
class Transport:
    """What crosses the cable, and the unpacked format whose very numbers it is turned into.

    A calibration knows only the second, so it holds for both.
    """

    sent: Format
    delivered: Format

    def pixel_format(self, encoding: Encoding) -> PixelFormat:
        sites, bits = self.delivered.sites, self.delivered.bits
        order = BAYER_ORDERS.get(sites.removeprefix("Bayer"))
        return PixelFormat(bayer=order, mono=sites == "Mono", encoding=encoding, bits=bits)

    def pixels(self, data: bytes, height: int, width: int) -> Array:
        sent, shape = self.sent, (height, width)
        if sent.packing is None:
            depth = np.uint8 if sent.bits == 8 else np.uint16
            return np.ndarray((*shape, 3) if sent.sites == "RGB" else shape, depth, data)
        in_fives = (sent.bits, sent.packing) == (10, "p")
        groups, rest = divmod(height * width, 4 if in_fives else 2)
        if rest or len(data) < groups * (5 if in_fives else 3):
            raise CameraRefused(
                f"{sent.name} frames of {width}x{height} cannot be unpacked; "
                "set width_px to a multiple of 4"
            )
        pixels, shift = np.empty(shape, np.uint16), self.delivered.bits - sent.bits
        packed, values = np.frombuffer(data, np.uint8), pixels.reshape(-1)
        if in_fives:
            _unpack_fives(packed, values.view(np.uint64), shift)
        elif sent.packing == "p":
            _unpack_threes(packed, values.view(np.uint32), shift)
        else:
            _unpack_gige(packed, values.view(np.uint32), sent.bits - 8, shift)
        return pixels


def choose_transport(
    offered: Sequence[str], chosen: str | None, present: str, unsent_bits: int | None = None
) -> Transport:
    """By default the deepest, in colour if there is any, and packed if it can be."""
    known = [each for each in map(Format.named, offered) if each]
    unpacked = [each for each in known if not each.packing]
    usable = {each.name: each for each in known if each.bits != unsent_bits}
    if not usable:
        raise CameraRefused(
            f"the camera offers only {', '.join(offered)}; use one with Bayer, RGB8 or Mono"
        )
    if chosen is not None and chosen not in usable:
        raise CameraRefused(
            f"the pixel format {chosen} cannot be used; choose from {', '.join(usable)}"
        )

    def merit(each: Format) -> tuple[bool, bool, int, bool, bool]:
        # Of equal depths the present one, since only its Bayer order is sure to be the sensor's.
        kind = each.sites != "Mono", each.sites != "RGB", min(each.bits, SENSOR_BITS)
        return *kind, present.startswith(each.sites), bool(each.packing)

    sent = usable[chosen] if chosen else max(usable.values(), key=lambda f: (merit(f), f.bits))
    if not sent.packing:
        return Transport(sent, sent)
    own = Format(f"{sent.sites}{sent.bits}", sent.sites, sent.bits, None)
    twins = [each for each in unpacked if each.sites == sent.sites and each.bits >= sent.bits]
    if sent.bits < SENSOR_BITS or (chosen and own in twins):
        return Transport(sent, own)
    return Transport(sent, max(twins, key=lambda each: each.bits, default=own))


# Each writes a whole group of pixels as one number, which vectorises.


@compiled
def _unpack_threes(packed: Array, pairs: Array, shift: int) -> None:
    for at in range(len(pairs)):
        a, b, c = packed[3 * at], packed[3 * at + 1], packed[3 * at + 2]
        pairs[at] = np.uint32(a | (b & 15) << 8 | (b >> 4) << 16 | c << 20) << np.uint32(shift & 7)


@compiled
def _unpack_gige(packed: Array, pairs: Array, low_bits: int, shift: int) -> None:
    """The outer bytes hold each pixel's high eight bits, and the middle one the rest of both."""
    rest = np.uint32(((1 << low_bits) - 1) * 0x10001)
    for at in range(len(pairs)):
        a, b, c = packed[3 * at], packed[3 * at + 1], packed[3 * at + 2]
        high = np.uint32(np.uint32(a | c << 16) << np.uint32(low_bits & 7))
        pairs[at] = np.uint32(high | np.uint32(b | b << 12) & rest) << np.uint32(shift & 7)


@compiled
def _unpack_fives(packed: Array, fours: Array, shift: int) -> None:
    for at in range(len(fours)):
        bits = np.int64(0)
        for index in range(5):
            bits |= np.int64(packed[5 * at + index]) << 8 * index
        low, high = bits & 0xFFFFF, bits >> 20
        fours[at] = (low & 1023 | low >> 10 << 16 | (high & 1023) << 32 | high >> 10 << 48) << shift
