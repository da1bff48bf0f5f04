"""What the simulated belt carries: dyed pieces with a known truth, or replayed images."""

import logging
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np

from edge.checks.shade.judge import OTHER_ILLUMINANT_FACTOR
from edge.colour.spaces import srgb_bytes
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.images import read_sample, samples_in
from edge.imaging.exposures import at_cameras_depth
from edge.imaging.frames import LAMPS, Exposure, PixelFormat
from edge.simulator.belt import Load, Shown
from edge.simulator.fabric import Piece, continuing, dye_piece, random_stain, truth_of
from edge.simulator.library import shades

CLEAR_MARGIN_DE00 = 0.3  # Nearer a limit than this, either verdict counts as right.
STANDARD_SHADE = 10
CLOTH_WIDTH_MM = 130.0  # With some belt in view on each side
FLAWS = {"none": 0.72, "borderline": 0.08, "off shade": 0.1, "side shading": 0.04, "stain": 0.06}


def standard_reflectance() -> Array:
    return np.asarray(shades()[STANDARD_SHADE])


def fabric_loads(
    standard: Array,
    rng: np.random.Generator,
    tolerance: float = 1.0,
    cloth_length_mm: float | None = None,
) -> Iterator[Load]:
    """An endless lot, most of it good. The first piece is the standard itself."""
    dye = partial(dye_piece, standard, rng)
    if cloth_length_mm:
        dye = partial(dye, length_mm=cloth_length_mm, width_mm=CLOTH_WIDTH_MM)
    piece, flaw = dye(), "none"
    while True:
        yield _judged(piece, standard, tolerance, flaw, rng.uniform(50, 70))
        flaw = str(rng.choice(list(FLAWS), p=list(FLAWS.values())))
        least, most = {"borderline": (0.7, 1.3), "off shade": (1.3, 4)}.get(flaw, (0, 0.7))
        following = dye(
            de00=tolerance * rng.uniform(least, most),
            side_de00=tolerance
            * rng.uniform(*((1.3, 2.5) if flaw == "side shading" else (0, 0.1))),
            stains=[random_stain(rng)] if flaw == "stain" else [],
        )
        piece = continuing(piece, following) if cloth_length_mm else following


def _judged(piece: Piece, standard: Array, tolerance: float, flaw: str, gap_mm: float) -> Load:
    truth = truth_of(piece, standard)
    room = min(tolerance - truth.worst, OTHER_ILLUMINANT_FACTOR * tolerance - truth.worst_elsewhere)
    should_pass = None
    if truth.stained or truth.worst >= tolerance + CLEAR_MARGIN_DE00:
        should_pass = False
    elif room >= CLEAR_MARGIN_DE00:
        should_pass = True
    return Load(piece, should_pass, gap_mm=gap_mm, note=flaw, true_score=truth.worst)


def copies_of(
    linear: Callable[[], Mapping[str, Array]], rng: np.random.Generator, length_mm: float
) -> Iterator[Load]:
    """Endless copies of a picture in linear light, by lamp, some of them off its colour."""
    while True:
        gains = 1 + rng.normal(0, 0.1 if rng.random() < 0.25 else 0.005, 3)
        yield Load(Shown(partial(_tinted, linear(), gains), length_mm))


def _tinted(linear: Mapping[str, Array], gains: Array) -> dict[str, Array]:
    return {lamp: srgb_bytes(picture * gains) for lamp, picture in linear.items()}


def replay_loads(
    source: Path,
    length_mm: float,
    camera: PixelFormat | None = None,
    taught_bits: int | None = None,
) -> Iterator[Load]:
    """A part for each image of a folder, each of its folders of lamps, or each frame of a video."""
    if source.is_dir():
        samples = samples_in(source)
        if not samples:
            raise InputError(f"{source} holds no images to replay; correct simulator.replay")
        read = partial(_read, camera or PixelFormat(), taught_bits)
        return (Load(Shown(partial(read, path), length_mm), note=path.name) for path in samples)
    video = cv2.VideoCapture(str(source)) if source.is_file() else None
    if video is None or not video.isOpened():
        raise InputError(f"{source} is neither a folder nor a video; correct simulator.replay")
    return _video_loads(video, length_mm)


@lru_cache(maxsize=1)  # Each lamp's exposure asks again.
def _read(camera: PixelFormat, taught_bits: int | None, path: Path) -> dict[str, Array]:
    """An unreadable file gives a black frame, so its part is uninspected and the rest run on."""
    try:
        sample = read_sample(path)
        frames = {LAMPS[0]: sample} if isinstance(sample, Exposure) else sample
        return {
            lamp: at_cameras_depth(each, camera, taught=taught_bits).pixels
            for lamp, each in frames.items()
        }
    except InputError as error:
        logging.getLogger(__name__).warning("%s is not replayed: %s", path.name, error)
        return {}


def _video_loads(video: cv2.VideoCapture, length_mm: float) -> Iterator[Load]:
    try:
        while (read := video.read())[0]:
            frames = {LAMPS[0]: cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB)}
            yield Load(Shown(frames.copy, length_mm))
    finally:
        video.release()
