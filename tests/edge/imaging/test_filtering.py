import shutil

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.gpu.device import find_gpu
from edge.imaging.cpu import CpuKernels
from edge.imaging.cuda import CudaKernels
from edge.imaging.frames import PixelFormat
from edge.imaging.planes import read_planes
from tests.edge.emulated_gpu import EmulatedGpu


@pytest.fixture(
    scope="module", params=["cpu", "emulated", pytest.param("cuda", marks=pytest.mark.gpu)]
)
def kernels(request, needs):
    if request.param == "cpu":
        return CpuKernels()
    if request.param == "emulated":
        needs(shutil.which("g++"), "g++")
        return CudaKernels(EmulatedGpu())
    return CudaKernels(find_gpu() or pytest.skip("needs a CUDA device"))


def by_definition(plane, valid, filters, cell_px):
    layers, weight = [], valid[2:-2, 2:-2] / 255
    for weights in filters.astype(float):
        half = np.append(weights[:13], np.zeros(12))
        response = cv2.filter2D(plane.astype(float), -1, (half + half[::-1]).reshape(5, 5))
        response = response[2:-2, 2:-2] + weights[13]
        layers += [np.minimum(response, 0) ** 2 * weight, np.maximum(response, 0) ** 2 * weight]
    rows, columns = (np.arange(0, side, cell_px) for side in weight.shape)
    sums = np.add.reduceat(np.add.reduceat(np.array([*layers, weight]), rows, 1), columns, 2)
    return sums / cell_px**2


def check(kernels, height, width, cell_px):
    rng = np.random.default_rng(height * width)
    plane, filters = (
        rng.normal(size=(height, width)).astype("f4"),
        rng.normal(size=(6, 14)).astype("f4"),
    )
    valid = rng.choice(np.array([0, 90, 255], np.uint8), (height, width))
    found = kernels.filter_cells(plane, valid, filters, cell_px)()
    assert np.allclose(found, by_definition(plane, valid, filters, cell_px), rtol=1e-3, atol=1e-3)


@given(st.integers(5, 40), st.integers(5, 300), st.sampled_from([2, 4, 8]))
def test_cells_hold_each_filters_squares(kernels, height, width, cell_px):
    check(kernels, height, width, cell_px)


def test_a_plane_that_is_shared_among_threads(kernels):
    check(kernels, 803, 1001, 8)


@pytest.mark.parametrize("order", ["RGGB", "GBRG", "BGGR", "GRBG"])
def test_a_mosaic_gives_the_planes_of_the_picture_that_it_samples(order):
    rgb = np.full((40, 48, 3), (9000, 20000, 3000), np.uint16)
    rgb[:, 24:] = (30000, 5000, 12000)
    mosaic = np.empty(rgb.shape[:2], np.uint16)
    for site, colour in enumerate(order):
        mosaic[site // 2 :: 2, site % 2 :: 2] = rgb[
            site // 2 :: 2, site % 2 :: 2, "RGB".index(colour)
        ]
    window, helpers = (slice(4, 40), slice(8, 48)), CpuKernels().helpers
    raw = read_planes(mosaic, PixelFormat(bayer=order, encoding="linear"), window, 0.01, helpers)
    whole = read_planes(rgb, PixelFormat(encoding="linear"), window, 0.01, helpers)
    light = rgb[window] @ [0.25, 0.5, 0.25] + 65535 * (0.002 - 0.01)
    assert np.allclose(whole[0], np.log(light), atol=3e-4)
    assert np.allclose(np.delete(raw[0] - whole[0], 15, axis=1), 0, atol=1e-5)
    assert np.allclose(raw[1], whole[1], atol=1e-5)
    assert whole[1][0, 0, 1] == pytest.approx(np.log((9000 - 524.3) / (20000 - 524.3)), abs=1e-3)
