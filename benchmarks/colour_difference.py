"""Error of a small colour difference against the spectral truth: fused lamps against a 3x3.

Simulated frames. The cotton spectra and the three cameras took no part in choosing any setting,
and the calibration sees only the chart.
"""

import json

import numpy as np

from benchmarks.common import DATA
from edge.calibration import fusion
from edge.calibration.fitting import calibrate
from edge.checks.verdict import decide
from edge.colour.difference import ciede2000
from edge.colour.spaces import xyz_to_lab
from edge.colour.spectra import (
    WAVELENGTHS_NM,
    chart_reflectances,
    reflectance_to_lab,
    weights,
    white_of,
)
from edge.core.errors import InputError
from edge.simulator.dyeing import off_shade
from edge.simulator.fabric import dye_piece
from edge.simulator.items import centred, grey
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibration_shots
from training.fabric.train import train_fabric

NOISES = (1e-4, 3e-4, 1e-3, 3e-3)
REPEATS = 4
DARK_L = 25


def cameras():
    for path in sorted((DATA / "spectra/cameras").glob("*.json")):
        table = json.loads(path.read_text())["spectral_data"]["data"]["main"]
        yield np.array([table[str(wavelength)] for wavelength in WAVELENGTHS_NM])


def lab_of(channels, to_reflectance):
    return reflectance_to_lab(channels @ to_reflectance)


def plain_matrix(chart):
    """The usual calibration: least squares from one lamp's RGB to XYZ."""
    return np.linalg.lstsq(chart[:, :3], chart_reflectances() @ weights(), rcond=None)[0]


def plain_de00(matrix, first, second):
    return ciede2000(*(xyz_to_lab(each[..., :3] @ matrix, white_of()) for each in (first, second)))


def channel_errors(camera, standards, samples, noise, flicker, rng):
    """Noise on each of the nine channels; flicker and motion on a lamp's three together."""
    optics = Optics(sensitivities=camera)
    response = np.hstack([optics.response(lamp) for lamp in optics.lamps])

    def read(spectra):
        lamps = np.repeat(rng.normal(0, flicker, (len(spectra), 3)), 3, axis=1)
        return spectra @ response * (1 + rng.normal(0, noise, (len(spectra), 9)) + lamps)

    spectra = chart_reflectances()
    chart = np.mean([read(spectra) for _ in range(REPEATS)], axis=0)
    repeatability = fusion.measure_repeatability(
        read(np.tile(grey(0.25), (8, 1)))[:, None], "swatch"
    )
    fused = fusion.fit_map(chart, spectra, 0, fusion.choose_noise(chart, spectra, repeatability))
    first, second = read(standards), read(samples)
    truth = ciede2000(reflectance_to_lab(standards), reflectance_to_lab(samples))
    ours = ciede2000(lab_of(first, fused), lab_of(second, fused))
    return np.abs([ours - truth, plain_de00(plain_matrix(chart), first, second) - truth])


def frame_errors(camera, standards, rng):
    """The whole product on rendered frames: flicker, mottled cloth, 12 mm between the lamps."""
    renderer = Renderer(Optics(1224, 1024, sensitivities=camera, belt=grey(0.004)))
    optics = renderer.optics
    calibration = calibrate(calibration_shots(renderer), optics.pixel_format, scene=optics.scene)
    matrix = plain_matrix(calibration.calibration.chart)
    rows = []
    for standard in standards:
        pieces = [dye_piece(standard, rng, de00=de00) for de00 in (0, *rng.uniform(0.3, 3, 2))]
        frames = [renderer.sample([centred(piece)], 0, 12) for piece in pieces]
        try:
            fit = train_fabric(frames[0], calibration.calibration)
        except InputError as error:
            print("not taught:", error)
            continue
        inspector, judge = fit.inspector(), fit.model.judge()
        for piece, each in zip(pieces[1:], frames[1:], strict=True):
            grids, truth = inspector.measure(each), ciede2000(pieces[0].lab(), piece.lab())
            plain = plain_de00(
                matrix, judge.standard_channels, judge.survey(grids, {}, 1.0)[0].means[0]
            )
            rows.append(
                [decide(inspector.judge(grids)).de00 - truth, plain - truth, pieces[0].lab()[0]]
            )
    return np.abs(rows).T


def show(label, errors, dark):
    parts = (errors, errors[:, ~dark], errors[:, dark])
    print(f"{label:34}", " | ".join("{:.3f} {:.3f}".format(*part.mean(axis=1)) for part in parts))


def main():
    rng = np.random.default_rng(0)
    cotton = np.loadtxt(DATA / "spectra/cotton.txt")
    standards = np.repeat(cotton, 4, axis=0)
    samples = np.array([off_shade(each, rng.uniform(0.3, 3), rng) for each in standards])
    dark = reflectance_to_lab(standards)[:, 0] < DARK_L
    print(f"{len(standards)} pairs a camera, {dark.sum()} under L* {DARK_L}")
    print(f"{'mean error in dE00: ours, 3x3':34} all         | L* >= 25    | L* < 25")
    for noise in NOISES:
        for flicker in (0, noise):
            runs = [
                channel_errors(camera, standards, samples, noise, flicker, rng)
                for camera in cameras()
                for _ in range(5)
            ]
            show(
                f"noise {noise:.2%}, flicker {flicker:.2%}",
                np.hstack(runs),
                np.tile(dark, len(runs)),
            )
            worst = max(ours.mean() / plain.mean() for ours, plain in runs)
            print(f"{'':34} worst run against its 3x3: x{worst:.2f}")
    rendered = np.hstack([frame_errors(c, cotton[i::6], rng) for i, c in enumerate(cameras())])
    show(f"{rendered.shape[1]} rendered 1224x1024 pairs", rendered[:2], rendered[2] < DARK_L)


if __name__ == "__main__":
    main()
