import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.colour.spaces import srgb_bytes, srgb_decode
from edge.gpu.device import find_gpu
from edge.imaging import cuda
from edge.imaging.cpu import CpuKernels
from edge.imaging.cuda import CudaKernels
from edge.imaging.frames import PixelFormat
from edge.imaging.grid import Cells
from edge.imaging.imager import Imager
from edge.imaging.sampling import Correction, Outline
from tests.edge.emulated_gpu import EmulatedGpu, compile_for_an_orin

SRGB = PixelFormat()


@pytest.fixture(
    scope="module", params=["cpu", "emulated", pytest.param("cuda", marks=pytest.mark.gpu)]
)
def sampler(request, needs):
    if request.param == "cpu":
        return CpuKernels()
    if request.param == "emulated":
        needs(shutil.which("g++"), "g++")
        return CudaKernels(EmulatedGpu())
    return CudaKernels(find_gpu() or pytest.skip("needs a CUDA device"))


def sample(sampler, pixels, size_px, form=SRGB, outline=None, correction=None):
    outline = outline or Outline.whole(*pixels.shape[:2])
    frame = Imager(sampler).load(pixels, form)
    return frame.sample(outline, size_px, correction or Correction())


def noise(*shape, top=255, seed=0):
    dtype = np.uint8 if top == 255 else np.uint16
    return np.random.default_rng(seed).integers(0, top, shape, dtype, endpoint=True)


def differs(first, second):
    return np.abs(first.astype(int) - second).max()


def test_a_picture_of_the_inputs_size_comes_back_exactly(sampler):
    for pixels in (noise(448, 256, 3), noise(96, 96, 3)):
        assert np.array_equal(sample(sampler, pixels, pixels.shape[:2]), pixels)


@pytest.mark.parametrize("shape", [(140, 80), (101, 67), (400, 300)])
def test_shrinking_is_opencvs_area_mean_in_linear_light(sampler, shape):
    pixels = noise(*shape, 3)
    expected = cv2.resize(srgb_decode(pixels / 255), (32, 56), interpolation=cv2.INTER_AREA)
    assert differs(sample(sampler, pixels, (56, 32)), srgb_bytes(expected)) <= 1


def test_a_tile_on_its_side_is_turned_and_not_mirrored(sampler):
    upright = noise(48, 32, 3)
    assert np.array_equal(sample(sampler, np.rot90(upright, -1), (48, 32)), np.rot90(upright, 2))


@pytest.mark.parametrize("bayer", ["RGGB", "BGGR", "GRBG", "GBRG"])
@pytest.mark.parametrize("bits", [8, 12])
def test_a_slanted_raw_tile_matches_the_scene(sampler, bayer, bits):
    def scene(x, y):
        return np.stack([0.1 + x / 300, 0.1 + y / 300, 0.8 - (x + y) / 700], axis=-1)

    y, x = np.indices((201, 181))
    colours = np.array(["RGB".index(colour) for colour in bayer])[2 * (y % 2) + x % 2]
    raw = np.take_along_axis(scene(x + 0.5, y + 0.5), colours[..., None], 2)[..., 0]
    pixels = np.rint(raw * (2**bits - 1)).astype(np.uint8 if bits == 8 else np.uint16)
    outline = Outline.around(np.array([90, 100]), (80, 120), 25)
    v, u = (np.indices((30, 20)) + 0.5)[..., None]
    places = outline.corner + u / 20 * outline.across + v / 30 * outline.down
    form = PixelFormat(bayer=bayer, encoding="linear", bits=bits)
    expected = srgb_bytes(scene(places[..., 0], places[..., 1]))
    assert differs(sample(sampler, pixels, (30, 20), form, outline), expected) <= 1


def test_the_correction_undoes_dark_vignetting_drift_and_colour(sampler):
    def shade(x):
        return 1 / (1 + x / 400)

    cells, colour, mixing = Cells(160, 160), np.array([0.5, 0.3, 0.1]), np.eye(3) + 0.1
    seen = (np.linalg.solve(mixing, colour) ** (1 / 1.2) + 0.01) * 0.9
    light = seen * shade(np.arange(160) + 0.5)[:, None] + 0.02 + 0.005
    pixels = np.rint(np.tile(light, (160, 1, 1)) * 65535).astype(np.uint16)
    field = np.full((*cells.shape, 6), 0.02, np.float32)
    field[..., 3:] = 1 / shade((np.arange(cells.shape[1]) + 0.5) * cells.size_px)[:, None]
    correction = Correction(field, np.full(3, 1 / 0.9), 0.005, np.full(3, 0.01), 1.2, mixing)
    tile = sample(sampler, pixels, (32, 32), PixelFormat(encoding="linear"), None, correction)
    assert differs(tile, srgb_bytes(colour)) <= 1


@given(
    shape=st.tuples(st.integers(2, 90), st.integers(2, 90)),
    channels=st.sampled_from([(), (3,), (4,)]),
    top=st.sampled_from([255, 65535]),
    sides=st.tuples(st.floats(1, 200), st.floats(1, 200)),
    angle_deg=st.floats(-180, 180),
)
def test_the_twins_agree_even_past_the_frames_edge(sampler, shape, channels, top, sides, angle_deg):
    pixels, form = (
        noise(*shape, *channels, top=top),
        PixelFormat(bayer=None if channels else "GRBG"),
    )
    outline = Outline.around(np.array([20.0, 30.0]), sides, angle_deg)
    tiles = [sample(each, pixels, (24, 16), form, outline) for each in (sampler, CpuKernels())]
    assert differs(*tiles) <= 1
    assert np.linalg.det([outline.across, outline.down]) > 0
    assert np.allclose(outline.size_px, sorted(sides, reverse=True))


def test_nvcc_compiles_the_kernel_for_an_orin(needs, tmp_path):
    needs(shutil.which("nvcc"), "nvcc")
    assert b"sample_tile" in compile_for_an_orin(cuda.SOURCE, tmp_path)
