import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.cameras.camera import CameraRefused
from edge.cameras.pixel_formats import choose_transport


def packed(pixels, name):
    """A bit at a time, as the standards draw it."""
    bits, values = int(name.rstrip("Packedp")[-2:]), pixels.ravel().astype(int)
    if name.endswith("p"):
        stream = (values[:, None] >> np.arange(bits) & 1).ravel()
        return np.packbits(stream, bitorder="little").tobytes()
    high, low = np.divmod(values.reshape(-1, 2), 1 << bits - 8)
    return np.stack([high[:, 0], low[:, 0] + 16 * low[:, 1], high[:, 1]], 1).astype("u1").tobytes()


@pytest.mark.parametrize("name", ["BayerRG12p", "BayerGB12Packed", "Mono10p", "BayerBG10Packed"])
@given(st.integers(1, 9), st.integers(1, 40), st.integers(0, 1000))
def test_unpacking_gives_back_every_pixel(name, height, fours, seed):
    transport = choose_transport([name], None, name)
    shape = height, 4 * fours
    pixels = np.random.default_rng(seed).integers(1 << transport.sent.bits, size=shape)
    assert np.array_equal(transport.pixels(packed(pixels, name), *shape), pixels)


def test_the_two_packings_of_twelve_bits_differ_as_the_standards_say():
    for name, values in (("Mono12p", [0x412, 0x563]), ("Mono12Packed", [0x124, 0x563])):
        found = choose_transport([name], None, name).pixels(b"\x12\x34\x56", 1, 2)
        assert found.tolist() == [values]


@pytest.mark.parametrize(
    ("offered", "chosen", "sent", "delivered"),
    [
        ("Mono12p RGB8 BayerRG8 BayerRG12 BayerRG12Packed", None, "BayerRG12Packed", "BayerRG12"),
        ("BayerGB12p BayerRG12p BayerRG16 BayerRG10p", None, "BayerRG12p", "BayerRG16"),
        ("BayerRG12 BayerRG12p BayerRG16", "BayerRG12p", "BayerRG12p", "BayerRG12"),
        ("BayerRG12p BayerRG16", "BayerRG12p", "BayerRG12p", "BayerRG16"),
        ("BayerRG10p BayerRG16", "BayerRG10p", "BayerRG10p", "BayerRG10"),
        ("BayerRG12 BayerRG16", None, "BayerRG16", "BayerRG16"),
        ("Mono8 Mono10 Mono10p YUV422Packed", None, "Mono10p", "Mono10"),
        ("Mono16 RGB8Packed", None, "RGB8Packed", "RGB8Packed"),
    ],
)
def test_a_packed_format_stands_in_for_the_unpacked_one(offered, chosen, sent, delivered):
    transport = choose_transport(offered.split(), chosen, "BayerRG8")
    assert (transport.sent.name, transport.delivered.name) == (sent, delivered)


def test_twelve_packed_bits_fill_sixteen_as_the_camera_itself_would():
    pixels = np.array([[0, 1, 2048, 4095]])
    for name in ("Mono12p", "Mono12Packed"):
        transport = choose_transport([name, "Mono16"], None, name)
        assert np.array_equal(transport.pixels(packed(pixels, name), 1, 4), 16 * pixels)


def test_a_short_or_odd_frame_is_refused():
    transport = choose_transport(["Mono10p"], None, "Mono10p")
    for data, width in ((bytes(9), 8), (bytes(99), 6)):
        with pytest.raises(CameraRefused, match="multiple of 4"):
            transport.pixels(data, 1, width)
