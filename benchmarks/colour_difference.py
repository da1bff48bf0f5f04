"""Error of a small colour difference against the spectral truth, from frames of moving cloth.

The cotton spectra and the four sensors took no part in choosing any setting, and the calibration
sees only the chart. `limits` runs 2,000 parts for each sensor and depth against a specification.
"""

import json
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np

from benchmarks.common import DATA
from edge.checks.shade.limits import components
from edge.checks.specification import Specification
from edge.colour.difference import ciede2000
from edge.colour.spaces import xyz_to_lab
from edge.colour.spectra import WAVELENGTHS_NM, Viewing, reflectance_to_lab, weights, white_of
from edge.imaging.frames import PixelFormat
from edge.simulator.fabric import dye_piece
from edge.simulator.items import centred, grey
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibrate_simulator
from training.fabric.train import train_fabric

SENSORS = sorted((DATA / "spectra/cameras").iterdir())
DARK_L, VIVID_C = 25, 45
TERMS = Specification(
    formula="de00",
    tolerance=1.0,
    limits={"dl": (-0.6, 0.9), "dh": (-0.8, 0.8), "side": (0, 0.9)},
    illuminants=("D65", "TL84", "A"),
)


def cotton():
    return np.loadtxt(DATA / "spectra/cotton.txt")


def sensitivities(path):
    if path.suffix == ".csv":
        table = np.loadtxt(path, delimiter=",")
        return np.column_stack([np.interp(WAVELENGTHS_NM, table[:, 0], c) for c in table.T[1:4]])
    table = json.loads(path.read_text())["spectral_data"]["data"]["main"]
    return np.array([table[str(wavelength)] for wavelength in WAVELENGTHS_NM])


def station(sensor, bits, width_px, seed=0, **changes):
    form = PixelFormat(bayer="RGGB", encoding="linear", bits=bits)
    size = width_px, width_px * 5 // 12 * 2
    optics = Optics(*size, form, sensitivities=sensitivities(sensor), belt=grey(0.004), **changes)
    renderer = Renderer(optics, seed)
    return renderer, calibrate_simulator(renderer).calibration


def shoot(renderer, piece, rng):
    """At any speed, so that the mosaic meets the threads anew."""
    return renderer.sample([centred(piece)], rng.uniform(-3, 3), rng.uniform(6, 13))


def differences(job):
    """Rows of the truth, our error, a 3x3's error, the band, and the standard's L* and C*."""
    number, bits = job
    rng, rows = np.random.default_rng(job), []
    renderer, calibration = station(SENSORS[number], bits, 1224)
    xyz = calibration.reflectances @ weights()
    matrix = np.linalg.lstsq(calibration.chart[:, :3], xyz, rcond=None)[0]
    for standard in cotton()[number :: len(SENSORS)]:
        first, *others = (dye_piece(standard, rng, de00=d) for d in (0, *rng.uniform(0.3, 3, 2)))
        fit = train_fabric(shoot(renderer, first, rng), calibration, surface=False)
        inspector, judge, lab = fit.inspector(), fit.model.judge(), first.lab()
        for piece in others:
            grids = inspector.measure(shoot(renderer, piece, rng))
            figures, truth = (
                judge(grids, fit.first.specification).figures,
                ciede2000(lab, piece.lab()),
            )
            pair = np.array([judge.standard_channels, judge.survey(grids, {}, 1.0)[0].means[0]])
            plain = ciede2000(*xyz_to_lab(pair[:, :3] @ matrix, white_of()))
            found = figures["de00"] - truth, plain - truth, figures["band"]
            rows.append([truth, *found, lab[0], np.hypot(*lab[1:])])
    return np.array(rows)


def show(label, rows):
    truth, ours, plain, band, lightness, chroma = rows.T
    light, vivid = lightness >= DARK_L, chroma > VIVID_C
    print(
        f"{label:38} {len(rows)} pairs: {abs(ours).mean():.3f} (3x3 {abs(plain).mean():.3f}); from "
        f"L* {DARK_L}, {abs(ours[light]).mean():.3f}; bias on {vivid.sum()} vivid "
        f"{ours[vivid].sum() / truth[vivid].sum():+.1%}; "
        f"band {np.median(band):.2f}, most {band.max():.2f}",
        flush=True,
    )


def beyond(piece, standard):
    """The most by which it is truly past any limit of TERMS; negative if it is inside all."""
    spectra = np.vstack([standard.reflectance(), piece.zone_reflectances()])
    labs = np.array([reflectance_to_lab(spectra, Viewing(illuminant=e)) for e in TERMS.illuminants])
    dl, _, _, _, dh = components(labs[0, 0], labs[0, 1:]).T
    side = ciede2000(labs[0, [1, 2, 1]], labs[0, [2, 3, 3]]).max()
    past = [
        ciede2000(labs[:, :1], labs[:, 1:]).max() - TERMS.tolerance,
        side - TERMS.limits["side"][1],
    ]
    for values, (low, high) in ((dl, TERMS.limits["dl"]), (dh, TERMS.limits["dh"])):
        past += [low - values.min(), values.max() - high]
    return max(past)


def limits(job, shades=20, parts=100):
    number, bits = job
    rng, counts = np.random.default_rng([1, *job]), Counter()
    renderer, calibration = station(SENSORS[number], bits, 816)
    for standard in rng.permutation(cotton())[:shades]:
        first = dye_piece(standard, rng)
        fit = train_fabric(shoot(renderer, first, rng), calibration, TERMS, surface=False)
        inspector = fit.inspector()
        for _ in range(parts):
            side = rng.uniform(0, 0.7) * (rng.random() < 0.2)
            piece = dye_piece(standard, rng, de00=1.5 * rng.random() ** 1.3, side_de00=side)
            verdict, past = inspector.inspect(shoot(renderer, piece, rng)), beyond(piece, first)
            kind = "bad" if past >= 0.2 else "good" if past <= -0.3 else "between"
            counts.update([kind, f"{kind} {verdict.code}"])
    return counts


def main(what="differences"):
    with ProcessPoolExecutor(2) as pool:
        for bits in (12, 8):
            jobs = [*product(range(len(SENSORS)), [bits])]
            results = list(pool.map(globals()[what], jobs))
            for sensor, found in zip(SENSORS, results, strict=True):
                if what == "limits":
                    print(sensor.stem[:24], bits, dict(sorted(found.items())), flush=True)
                else:
                    show(f"{sensor.stem[:24]}, {bits} bits", found)
            if what == "differences":
                show(f"all, {bits} bits", np.vstack(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
