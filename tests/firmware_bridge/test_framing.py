import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge.clock_map import ClockMap
from firmware_bridge.controller import messages as wire
from firmware_bridge.controller.framing import MAX_FRAME_BYTES, Decoder, encode
from tests import manual

AWKWARD_BYTES = st.sampled_from([0xC0, 0xDB, 0xDC, 0xDD, 0x03, 0x00]) | st.integers(0, 255)
NOISE = st.lists(AWKWARD_BYTES, max_size=400).map(bytes)


@st.composite
def messages(draw):
    kind = draw(st.sampled_from(sorted(wire.LAYOUTS)))
    size = 6 + struct.calcsize(wire.LAYOUTS[kind])
    raw = bytes(draw(st.lists(AWKWARD_BYTES, min_size=size, max_size=size)))
    return kind, *struct.unpack("<IH", raw[:6]), struct.unpack(wire.LAYOUTS[kind], raw[6:])


def framed(message):
    return encode(*message[:3], *message[3])


@given(st.lists(messages(), max_size=6), st.integers(1, 50))
def test_messages_survive_any_cutting_of_the_stream(sent, size):
    stream, decoder = b"".join(map(framed, sent)), Decoder()
    pieces = (stream[start : start + size] for start in range(0, len(stream), size))
    assert [message for piece in pieces for message in decoder.feed(piece)] == sent


@given(NOISE, messages(), NOISE)
def test_the_first_frame_after_any_noise_is_read(before, message, after):
    decoder = Decoder()
    assert decoder.feed(before) + decoder.feed(framed(message) + after) == [message]


@given(messages(), st.data())
def test_a_changed_lost_or_doubled_byte_never_gives_another_message(message, data):
    frame = framed(message)
    at = data.draw(st.integers(1, len(frame) - 2))
    changed = bytes([frame[at] ^ data.draw(st.integers(1, 255))])
    for middle in (changed, b"", frame[at : at + 1] * 2):
        assert Decoder().feed(frame[:at] + middle + frame[at + 1 :]) in ([], [message])


def test_endless_noise_takes_bounded_memory():
    decoder = Decoder()
    for _ in range(100):
        decoder.feed(b"x" * 1000)
    assert len(decoder._unfinished) <= MAX_FRAME_BYTES


def test_the_frame_in_the_manual():
    frame = encode(wire.VERDICT, 0x11223344, 7, 42, wire.REJECT, 0, 0)
    assert frame.hex(" ") in manual.page("protocol.md")


@pytest.mark.parametrize("lamps", [[1], [3, 1], [1, 2, 3]])
def test_lamps_keep_their_order(lamps):
    assert wire.unpack_lamps(wire.pack_lamps(lamps)) == lamps


@given(st.integers(0, 1 << 40), st.integers(-30_000, 30_000))
def test_distance_is_right_across_a_wrap(start, step):
    mask = wire.NUMBER_MASK
    assert wire.ahead((start + step) & mask, start & mask, mask) == step


@pytest.mark.parametrize("drift", [-1e-4, 1e-4])
def test_a_drifting_clock_is_followed_through_delays(drift):
    clock = ClockMap()
    for tick in range(4000):
        host_ns = tick * 25_000_000
        device_ns = round(host_ns * (1 + drift)) + 77
        clock.observe(device_ns, host_ns + (40_000_000 if tick % 10 else 0))
    assert abs(clock.host_ns(device_ns) - host_ns) < 100_000
