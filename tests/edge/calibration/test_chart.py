import cv2
import numpy as np
import pytest

from edge.calibration.chart import find_chart, patch_quads
from edge.colour.spectra import chart_reflectances
from edge.core.errors import InputError
from edge.simulator.library import srgb_response
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import chart_corners, props

# The middles of the dark skin and black patches, as shares of the picture. Model-labelled: the
# finder's output, checked on overlays.
PHOTOGRAPHS = {
    "bayer_raw16/sun.png": (0.527, 0.544, 0.501, 0.646),
    "bayer_raw16/window.png": (0.399, 0.749, 0.611, 0.473),
    "infinite_isp/ColorChecker_Noise_Est_ISO_100.jpg": (0.275, 0.29, 0.693, 0.71),
    "infinite_isp/Lab_ISO_100.jpg": (0.458, 0.397, 0.565, 0.5),
    "mindvision/d65_colorchecker.jpg": (0.296, 0.36, 0.795, 0.713),
    "mindvision/exposure30.jpg": (0.302, 0.378, 0.8, 0.726),
    "tilted_aruco/color_checker_1.jpg": (0.329, 0.655, 0.673, 0.178),
    "tilted_aruco/color_checker_2.jpg": (0.276, 0.682, 0.713, 0.199),
    "tilted_aruco/color_checker_3.jpg": (0.44, 0.709, 0.771, 0.286),
    "tilted_aruco/color_checker_mini_1.jpg": (0.592, 0.417, 0.435, 0.608),
}


def drawn(pitch=60, gap=5, margin=40, card=0.02):
    """A plain chart and its corners."""
    colours = np.clip(chart_reflectances() @ srgb_response(), 0, 1)
    picture = np.full((4 * pitch + 2 * margin, 6 * pitch + 2 * margin, 3), card, np.float32)
    for (row, column), colour in zip(np.ndindex(4, 6), colours, strict=True):
        top, left = margin + row * pitch, margin + column * pitch
        picture[top + gap : top + pitch - gap, left + gap : left + pitch - gap] = colour
    return picture, margin - 0.5 + pitch * np.array([[0, 0], [6, 0], [6, 4], [0, 4]], float)


def error_in_cells(found, true):
    return np.abs(found - true).max() / (np.linalg.norm(true[1] - true[0]) / 6)


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"margin": 0},
        {"margin": 0, "gap": 0},
        {"card": 0.95},
        {"card": 0.2},
        {"gap": 12},
        {"pitch": 10, "gap": 1, "margin": 3},
        {"pitch": 24, "gap": 2, "margin": 900},
    ],
    ids=str,
)
def test_plain_charts(layout):
    picture, corners = drawn(**layout)
    assert error_in_cells(find_chart(picture), corners) < 0.1


@pytest.mark.parametrize("seed", range(8))
def test_any_pose_cast_and_tone_curve(seed):
    rng = np.random.default_rng(seed)
    picture, corners = drawn()
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), rng.uniform(0.4, 1))[:, :2]
    moved = (corners - corners.mean(axis=0)) * [(-1) ** seed, 1] * rng.uniform(0.85, 1, (4, 1))
    moved = moved @ turn + 300
    warp = cv2.getPerspectiveTransform(np.float32(corners), np.float32(moved))
    picture = cv2.warpPerspective(picture, warp, (600, 600), borderValue=(0.4, 0.3, 0.2))
    picture = (picture * rng.uniform(0.2, 1, 3)) ** rng.choice([1, 0.45]) + 0.05
    picture += rng.normal(0, 0.004, picture.shape)
    assert error_in_cells(find_chart(picture[..., :: rng.choice([1, -1])]), moved) < 0.1


@pytest.mark.parametrize("lamp", ["D65", "A"])
def test_the_simulated_chart(lamp):
    optics = Optics()
    raw = Renderer(optics).expose(props(optics)["chart"], lamp).pixels
    found = find_chart(cv2.cvtColor(raw, cv2.COLOR_BayerRGGB2RGB) / 4095)
    assert error_in_cells(found, chart_corners(optics)) < 0.1


def test_a_clipped_or_partly_covered_chart_is_still_placed():
    picture, corners = drawn()
    assert error_in_cells(find_chart(np.minimum(3 * picture, 1)), corners) < 0.1
    cv2.circle(picture, (190, 130), 34, (1, 1, 1), -1)
    assert error_in_cells(find_chart(picture), corners) < 0.1


def shuffled():
    cells = drawn(margin=0)[0].reshape(4, 60, 6, 60, 3).swapaxes(1, 2).reshape(24, 60, 60, 3)
    cells = np.random.default_rng(0).permutation(cells)
    return cells.reshape(4, 6, 60, 60, 3).swapaxes(1, 2).reshape(240, 360, 3)


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.zeros((200, 300, 3)),
        lambda: np.full((200, 300, 3), np.nan),
        lambda: np.ones((2, 3, 3)),
        lambda: np.random.default_rng(0).random((200, 300, 3)),
        lambda: (
            np.kron(np.indices((8, 9)).sum(axis=0) % 2, np.ones((30, 30)))[..., None] * [1, 1, 1]
        ),
        lambda: drawn()[0][:, :335],
        lambda: drawn()[0][:215],
        shuffled,
    ],
    ids=["black", "nan", "tiny", "noise", "chequers", "column cut", "row cut", "shuffled"],
)
def test_what_is_not_a_whole_chart_is_refused(make):
    with pytest.raises(InputError, match="--corners"):
        find_chart(make())


def test_patch_quads_lie_inside_their_patches():
    picture, corners = drawn()
    x, y = np.rint(patch_quads(corners)).astype(int).transpose(2, 0, 1)
    colours = np.clip(chart_reflectances() @ srgb_response(), 0, 1)
    assert np.allclose(picture[y, x], colours[:, None], atol=1e-6)


@pytest.mark.parametrize("name", PHOTOGRAPHS)
def test_photographs(data, name):
    pixels = cv2.imread(str(data / "chart-photos" / name), cv2.IMREAD_UNCHANGED)
    if pixels.ndim == 2:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BayerBGGR2RGB)
    middles = patch_quads(find_chart(pixels)).mean(axis=1) / pixels.shape[1::-1]
    assert np.allclose(middles[[0, 23]].ravel(), PHOTOGRAPHS[name], atol=0.005)
