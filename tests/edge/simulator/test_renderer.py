import math
from dataclasses import replace

import numpy as np
import pytest

from edge.imaging.frames import PixelFormat
from edge.imaging.grid import Cells
from edge.imaging.imager import open_imager
from edge.simulator.fabric import Stain, dye_piece
from edge.simulator.items import Picture, Placed, Sheet, centred, grey
from edge.simulator.library import shades
from edge.simulator.optics import Conditions, Optics, photographic
from edge.simulator.renderer import Renderer

RGB16 = PixelFormat(encoding="linear", bits=16)


def ideal(**changes):
    """No noise, shading or black level, so that the physics can be checked by hand."""
    quiet = {"full_well_e": math.inf, "read_noise": 0, "fixed_pattern": 0, "flicker": 0}
    return Optics(**{**quiet, "vignetting": 0, "black_level": 0, "pixel_format": RGB16, **changes})


def region_mean(optics, frame, region):
    grid = open_imager("cpu").reduce(frame.pixels, optics.pixel_format)
    return grid.mean[Cells(*frame.pixels.shape[:2]).inside(region)].mean(axis=(0, 1))


@pytest.mark.parametrize("bayer", [None, "RGGB", "BGGR", "GRBG", "GBRG"])
@pytest.mark.parametrize(("bits", "encoding"), [(8, "srgb"), (10, "linear"), (16, "linear")])
def test_signal_is_reflectance_times_lamp_times_sensitivity(bayer, bits, encoding):
    pixel_format = PixelFormat(bayer=bayer, bits=bits, encoding=encoding)
    optics, shade = ideal(width_px=161, height_px=123, pixel_format=pixel_format), shades()[1]
    frame = Renderer(optics).expose([centred(Sheet(shade, 100, 100))], "A")
    light = optics.lamps["A"][:, None] * optics.sensitivities
    expected = shade @ light / light.sum(axis=0).max() * optics.white_level
    assert frame.pixels.shape == ((123, 161) if bayer else (123, 161, 3))
    assert frame.pixels.dtype == (np.uint8 if bits == 8 else np.uint16)
    seen = region_mean(optics, frame, (0.4, 0.4, 0.6, 0.6))
    assert np.allclose(seen, expected, atol=1 / 2**bits + 1e-5)


def test_the_same_seed_gives_the_same_frames_and_each_frame_has_its_own_noise():
    first, again = (Renderer(seed=3).expose([], "D65").pixels for _ in range(2))
    renderer = Renderer(seed=3)
    renderer.expose([], "D65")
    assert np.array_equal(first, again)
    assert not np.array_equal(first, renderer.expose([], "D65").pixels)


def test_shot_noise_follows_the_count_of_electrons():
    optics = ideal(full_well_e=10_000, references=False)
    pixels = Renderer(optics).expose([centred(Sheet(grey(0.5), 400, 400))], "D65").pixels
    electrons = pixels[..., 1] / 65535 * 10_000
    assert electrons.var() == pytest.approx(electrons.mean(), rel=0.03)


def test_weave_mottling_and_stains_travel_with_the_belt():
    optics = ideal()
    piece = dye_piece(shades()[4], np.random.default_rng(0), mottling=0.05, stains=[Stain()])
    renderer, items = Renderer(optics), [centred(piece)]
    before, after = (renderer.expose(items, "D65", px * optics.mm_per_px).pixels for px in (0, 7))
    assert np.allclose(after[7:, 32:-32], before[:-7, 32:-32], atol=2)
    assert not np.allclose(after[60:200, 80:240], before[60:200, 80:240], atol=200)


def test_the_leading_edge_crosses_the_middle_at_its_belt_position():
    frame = Renderer(ideal()).expose([Placed(Sheet(grey(0.8), 50, 50), 1e6)], "D65", 1e6)
    lit_rows = np.flatnonzero(frame.pixels[:, 160, 1] > 30_000)
    assert (lit_rows[0], lit_rows[-1]) == (48, 127)


def test_each_lamp_shades_the_picture_differently():
    renderer = Renderer(ideal(vignetting=0.25, references=False))
    frames = renderer.sample([centred(Sheet(grey(0.8), 400, 400))])
    fields = [frame.pixels[..., 1] / frame.pixels[..., 1].max() for frame in frames.values()]
    assert all(0.6 < field.min() < 0.8 for field in fields)
    assert np.abs(fields[0] - fields[2]).max() > 0.05


def test_faults_show_on_the_white_reference():
    optics = ideal()
    renderer = Renderer(optics)

    def white(lamp="D65", **fault):
        frame = renderer.expose([], lamp, conditions=Conditions(**fault))
        return region_mean(optics, frame, optics.scene.white)

    assert np.all(white(dead=frozenset({"D65"})) == 0)
    assert np.array_equal(white(miswired={"D65": "A"}), white("A"))
    red, green, blue = white(drift=-0.1) / white()
    assert red < green < blue
    assert green == pytest.approx(0.9, abs=0.01)
    assert np.all(white(dirt=0.2) < 0.92 * white())


def test_flicker_differs_from_one_exposure_to_the_next():
    optics = ideal(width_px=80, height_px=64, flicker=0.01)
    renderer = Renderer(optics)
    levels = np.array([renderer.expose([], "D65").pixels[32, 3, 1] for _ in range(200)], float)
    assert levels.std() / levels.mean() == pytest.approx(0.01, rel=0.2)


def test_a_picture_keeps_its_colours_and_turns_clockwise():
    picture = np.zeros((40, 40, 3), np.uint8)
    picture[:20], picture[20:] = (200, 60, 30), (20, 90, 160)
    optics = replace(photographic(200, 200), full_well_e=math.inf, read_noise=0, fixed_pattern=0)
    pixels = Renderer(optics).expose([centred(Picture(picture, 100, 100), 90)], "D65").pixels
    assert pixels[100, 130].tolist() == [200, 60, 30]
    assert pixels[100, 70].tolist() == [20, 90, 160]
