"""What a station measured of a lot, for correcting its recipe."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.checks.shade.model import FabricManifest
from edge.checks.specification import Specification
from edge.colour.spectra import Viewing, weights
from edge.core import store
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.records.reader import RecordReader, Selection

MOST_PARTS = 5_000


@dataclass(frozen=True)
class LotShade:
    lab: Array
    standard_lab: Array
    parts: int


def measured_lot(
    station: StationFolder, lot: str, viewing: Viewing, product: str | None = None
) -> LotShade:
    """The median of the lot's latest parts, so that a stain or a stray piece does not count."""
    selection = Selection(product=product, lot=lot, outcomes=("pass", "reject", "review"))
    with RecordReader(station.records) as reader:
        jobs = [j for j in reader.jobs.values() if j.has_check("shade") and selection.covers(j)]
        products = sorted({job.product for job in jobs})
        if len(products) > 1:
            raise InputError(f"lot {lot!r} ran as {' and '.join(products)}; choose with --product")
        latest = reader.records(selection, newest=MOST_PARTS)
        verdicts = [stored.record.verdict for stored in latest]
    bundles = {station.bundles / job.bundle: job.specification for job in jobs if job.bundle}
    for bundle in set(filter(Path.exists, bundles)) or bundles:  # The size cap prunes old ones.
        graded = store.read_manifest(bundle, FabricManifest).viewing
        named = Specification.model_validate_json(bundles[bundle] or "{}").illuminants
        graded = graded.model_copy(update={"illuminant": (named or [graded.illuminant])[0]})
        if not np.array_equal(weights(graded), weights(viewing)):
            raise InputError(
                f"lot {lot!r} was measured under {graded} and the recipes under {viewing}; "
                "train one of them again so that they agree"
            )
    pairs = np.array([(v.lab, v.standard_lab) for v in verdicts if v.lab and v.standard_lab])
    if not len(pairs):
        raise InputError(f"{station.root} has measured no shade in lot {lot!r}; check the name")
    standard = pairs[0, 1]
    return LotShade(standard + np.median(pairs[:, 0] - pairs[:, 1], axis=0), standard, len(pairs))
