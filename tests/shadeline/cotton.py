"""Real photographs of cotton, replayed through the commands that a user types."""

import json

import numpy as np

from edge.colour.difference import ciede2000
from edge.colour.spaces import SRGB_TO_XYZ, SRGB_WHITE, srgb_bytes, srgb_decode, xyz_to_lab
from edge.files.images import read_image, write_image

SIDE_PX = 400
CROPS = ((0, 0), (0, 300), (300, 0), (300, 300), (75, 220))
SHIFTS_DE00 = (0.3, 0.5, 1.5, 2.0, 3.0)


def crop(pixels, top=150, left=150):
    return pixels[top : top + SIDE_PX, left : left + SIDE_PX]


def lab_of(linear):
    return xyz_to_lab(linear.mean(axis=(0, 1)) @ SRGB_TO_XYZ.T, SRGB_WHITE)


def worst_zone(standard, pixels):
    """By sRGB's definition alone, with none of the station's steps."""
    zones = np.array_split(srgb_decode(pixels / 255), 3, axis=1)
    return max(float(ciede2000(lab_of(srgb_decode(standard / 255)), lab_of(z))) for z in zones)


def shifted(pixels, de00, rng):
    linear, direction = srgb_decode(pixels / 255), rng.standard_normal(3)
    mean = linear.mean(axis=(0, 1), keepdims=True)
    moved = float(ciede2000(lab_of(mean), lab_of(mean * np.exp(0.01 * direction))))
    return srgb_bytes(linear * np.exp(0.01 * direction * de00 / moved))


def replay(command, folder, photo, others, seed=0):
    """Returns (kind, true worst zone, record) for each part, and the run's last line."""
    pixels, rng = read_image(photo).pixels, np.random.default_rng(seed)
    standard = crop(pixels)
    parts = [("other crop", crop(pixels, *corner)) for corner in CROPS]
    parts += [("shifted copy", shifted(standard, de00, rng)) for de00 in SHIFTS_DE00]
    parts += [("other shade", crop(read_image(other).pixels)) for other in others]
    parts = [parts[index] for index in rng.permutation(len(parts))]
    for index, (_, picture) in enumerate(parts):
        write_image(folder / "belt" / f"{index:03}.png", picture)
    write_image(folder / "standard.png", standard)

    station = folder / "station"
    command("init", station)
    (station / "station.toml").write_text(
        'devices = "simulator"\n[page]\nenabled = false\n'
        '[simulator]\nreplay = "../belt"\npace = 0\n'
    )
    command("train", "fabric", folder / "standard.png", "-o", folder / "model")
    command("export", folder / "model", "-o", folder / "model.bundle")
    command("flash", folder / "model.bundle", "--station", station)
    *records, last = map(
        json.loads, command("run", station / "station.toml", "--json").splitlines()
    )
    truths = [(kind, worst_zone(standard, picture)) for kind, picture in parts]
    return [(*truth, record) for truth, record in zip(truths, records, strict=True)], last
