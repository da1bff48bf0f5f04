import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.colour.difference import ciede2000
from edge.colour.spaces import SRGB_TO_XYZ, SRGB_WHITE, srgb_decode, xyz_to_lab
from edge.core.errors import InputError
from edge.gpu.device import find_gpu
from edge.imaging import cuda
from edge.imaging.cuda import CudaKernels
from edge.imaging.frames import PixelFormat
from edge.imaging.grid import Cells
from edge.imaging.imager import Imager, open_imager
from tests.edge.emulated_gpu import EmulatedGpu, compile_for_an_orin

formats = st.builds(
    PixelFormat,
    bayer=st.sampled_from([None, "RGGB", "BGGR", "GRBG", "GBRG"]),
    encoding=st.sampled_from(["linear", "srgb"]),
    bits=st.sampled_from([8, 10, 12, 16]),
)


@pytest.fixture(
    scope="module", params=["cpu", "emulated", pytest.param("cuda", marks=pytest.mark.gpu)]
)
def imager(request):
    if request.param == "emulated":
        return Imager(CudaKernels(EmulatedGpu()))
    if request.param == "cuda" and find_gpu() is None:
        pytest.skip("needs a CUDA device")
    return open_imager(request.param)


def plain_reduction(pixels, form):
    """Pixel by pixel in float64, with the exact curve."""
    scale = form.full_scale(pixels)
    height, width = pixels.shape[:2]
    seen = np.ones((height, width, 3), bool)
    if form.bayer:
        sites = np.array(["RGB".index(colour) for colour in form.bayer]).reshape(2, 2)
        seen = np.tile(sites, (height, width))[:height, :width, None] == np.arange(3)
        seen[height // 2 * 2 :] = seen[:, width // 2 * 2 :] = False
        pixels = pixels[..., None]
    light = srgb_decode(pixels / scale) if form.encoding == "srgb" else pixels / scale
    rows, columns = (edges[:-1] for edges in Cells(height, width).edges_px)

    def total(values):
        return np.add.reduceat(np.add.reduceat(values * 1.0, rows), columns, axis=1)

    clipped = total(seen & (pixels >= scale - scale // 256)).sum(-1) / total(seen).sum(-1)
    return total(light * seen) / total(seen), clipped


def lab(linear):
    return xyz_to_lab(linear @ SRGB_TO_XYZ.T, SRGB_WHITE)


@given(formats, st.integers(2, 400), st.integers(2, 400), st.integers(0, 2**32 - 1))
def test_every_format_and_size_matches_the_plain_computation(imager, form, height, width, seed):
    rng = np.random.default_rng(seed)
    top = 2**form.bits - 1
    shape = (height, width) if form.bayer else (height, width, 3)
    pixels = np.clip(rng.uniform(0, 1.3 * top * rng.random(), shape), 0, top)
    pixels = pixels.astype(np.uint8 if form.bits == 8 else np.uint16)
    grid = imager.reduce(pixels, form)
    mean, clipped = plain_reduction(pixels, form)
    assert ciede2000(lab(mean), lab(grid.mean)).max() < 0.005
    np.testing.assert_allclose(grid.clipped, clipped, atol=1e-6)


def test_a_frame_large_enough_for_threads(imager):
    pixels = np.random.default_rng(0).integers(0, 4096, (2051, 2449), np.uint16)
    form = PixelFormat(bayer="GRBG", encoding="linear", bits=12)
    np.testing.assert_allclose(
        imager.reduce(pixels, form).mean, plain_reduction(pixels, form)[0], rtol=1e-5
    )


def test_transparent_cells_are_marked_and_alpha_is_not_clipping(imager):
    pixels = np.full((160, 160, 4), (90, 120, 30, 255), np.uint8)
    pixels[:11, :, 3] = 0
    grid = imager.reduce(pixels, PixelFormat())
    assert not grid.opaque[:6].any() and grid.opaque[6:].all()
    assert not grid.clipped.any()
    np.testing.assert_allclose(grid.mean[40, 40], srgb_decode(pixels[80, 80, :3] / 255), rtol=1e-4)


def test_a_strided_view_is_read_and_left_writeable(imager):
    pixels = np.random.default_rng(1).integers(0, 256, (90, 120, 3), np.uint8)
    forwards = imager.reduce(pixels, PixelFormat()).mean
    np.testing.assert_allclose(
        imager.reduce(pixels[..., ::-1], PixelFormat()).mean, forwards[..., ::-1]
    )
    assert pixels.flags.writeable


@pytest.mark.parametrize(
    ("pixels", "form", "cause"),
    [
        (np.zeros((8, 8), np.uint8), PixelFormat(), "grey"),
        (np.zeros((8, 8, 3), np.uint8), PixelFormat(bayer="RGGB"), "raw RGGB"),
        (np.zeros((8, 8, 3)), PixelFormat(), "float64"),
        (np.zeros((8, 8, 2), np.uint8), PixelFormat(), "shape"),
        (np.zeros((0, 8, 3), np.uint8), PixelFormat(), "2 pixels"),
        (np.zeros((8, 8, 3), np.uint8), PixelFormat(bits=12), "12 are expected"),
    ],
)
def test_frames_that_do_not_fit_are_refused(pixels, form, cause):
    with pytest.raises(InputError, match=cause):
        open_imager("cpu").reduce(pixels, form)


def test_a_named_gpu_runner_never_falls_back(monkeypatch):
    monkeypatch.setattr("edge.imaging.imager.find_gpu", lambda: None)
    with pytest.raises(InputError, match="CUDA device"):
        open_imager("cuda")


def test_nvcc_compiles_the_kernels_for_an_orin(needs, tmp_path):
    needs(shutil.which("nvcc"), "nvcc")
    assert b"sum_down" in compile_for_an_orin(cuda.SOURCE, tmp_path)
