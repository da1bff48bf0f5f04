"""Standards that are carried to another calibration, and digital ones that are hitched.

Simulated frames of measured cotton spectra, through each of four measured sensors.
"""

from concurrent.futures import ProcessPoolExecutor

import numpy as np

from benchmarks.colour_difference import SENSORS, cotton, shoot, station
from edge.checks.check import Placement
from edge.checks.specification import Specification
from edge.colour.difference import ciede2000
from edge.colour.spectra import WAVELENGTHS_NM, Viewing, reflectance_to_lab
from edge.simulator.fabric import dye_piece
from edge.simulator.library import led_lamps
from training.fabric.digital import Reading
from training.fabric.train import train_fabric

WIDTH_PX, SHADES, SAMPLES = 1224, 12, 4
SHIFTED = {
    lamp: np.interp(WAVELENGTHS_NM - 2, WAVELENGTHS_NM, power)
    for lamp, power in led_lamps().items()
}
SECOND_STATIONS = {
    "nothing changed": {},
    "another station": {"white_level": 0.85 * 1.05, "lamps": SHIFTED},
}


def carried(number):
    """For each change: rows of the stated error, whether it was kept, and the worst gap."""
    rng, (renderer, first), found = (
        np.random.default_rng(number),
        station(SENSORS[number], 12, WIDTH_PX),
        {},
    )
    for name, changes in SECOND_STATIONS.items():
        other, second = station(SENSORS[number], 12, WIDTH_PX, seed=1, **changes)
        for standard in rng.permutation(cotton())[:SHADES]:
            swatch = dye_piece(standard, rng)
            fit = train_fabric(shoot(renderer, swatch, rng), first, surface=False)
            kept = fit.inspector(Placement(second))
            again = train_fabric(shoot(other, swatch, rng), second, surface=False).inspector()
            stated = fit.model.judge(Placement(second)).standard.carried_de00
            asked = kept.objection(kept.specification)
            kept.specification = kept.specification.changed(Specification(tolerance=20))
            samples = [
                shoot(other, dye_piece(standard, rng, de00=d), rng)
                for d in rng.uniform(0.3, 2, SAMPLES)
            ]
            apart = max(abs(kept.inspect(each).de00 - again.inspect(each).de00) for each in samples)
            found.setdefault(name, []).append([stated, not asked, apart])
    return found


def hitched(number):
    """Rows of the errors under D65 and TL84, for a swatch up to 1.5 dE00 from the standard."""
    rng, rows = np.random.default_rng([1, number]), []
    renderer, calibration = station(SENSORS[number], 12, WIDTH_PX)
    viewings = [Viewing(illuminant=name) for name in ("D65", "TL84")]
    for standard in rng.permutation(cotton())[:SHADES]:
        swatch = dye_piece(standard, rng, de00=rng.uniform(0.3, 1.5))
        readings = [
            Reading("", reflectance_to_lab(each), each) for each in (standard, swatch.reflectance())
        ]
        inspector = train_fabric(
            shoot(renderer, swatch, rng), calibration, Specification(illuminants=("D65", "TL84")),
            surface=False, digital=tuple(readings),
        ).inspector()  # fmt: skip
        for de00 in rng.uniform(0.3, 2, SAMPLES):
            piece = dye_piece(standard, rng, de00=de00)
            found = inspector.inspect(shoot(renderer, piece, rng)).illuminants
            truth = [ciede2000(reflectance_to_lab(standard, v), piece.lab(v)) for v in viewings]
            rows.append(np.abs(np.subtract([found[v.illuminant] for v in viewings], truth)))
    return rows


def main():
    with ProcessPoolExecutor(2) as pool:
        results = list(pool.map(carried, range(len(SENSORS))))
        errors = np.vstack(list(pool.map(hitched, range(len(SENSORS)))))
    for name in SECOND_STATIONS:
        stated, kept, apart = np.vstack([each[name] for each in results]).T
        print(
            f"{name}: {kept.sum():.0f} of {len(kept)} kept; stated {np.median(stated):.3f}, most "
            f"{stated.max():.3f}; of those kept, the worst of {SAMPLES} differences is "
            f"{np.median(apart[kept > 0]):.3f} from a remeasured standard's, "
            f"most {apart[kept > 0].max():.3f}"
        )
    for name, own in zip(("D65", "TL84"), errors.T, strict=True):
        print(
            f"hitched, {name}: mean {own.mean():.3f}, "
            f"{np.mean(own <= 0.15):.1%} of {len(own)} within 0.15, most {own.max():.3f}"
        )


if __name__ == "__main__":
    main()
