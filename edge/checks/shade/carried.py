"""A standard that one calibration measured, as another would have measured it."""

import numpy as np

from edge.calibration.dyed import Spectrum, estimate_spectrum
from edge.calibration.model import Calibration
from edge.checks.shade.reference import Reference
from edge.checks.shade.standard import Standard
from edge.colour.difference import ciede2000
from edge.colour.spectra import Viewing
from edge.core.errors import InputError

_DEVIATIONS = 2.0


def carried_standard(
    standard: Standard, source: Calibration, target: Calibration, viewing: Viewing
) -> Standard:
    if source.id == target.id:
        return standard
    if not (source.is_measured and target.is_measured):
        raise InputError(
            "the standard was taught with another camera or lamps than this calibration's; "
            "measure it again with shadeline remeasure, or train with --calibration"
        )
    pattern, hitch, moved, errors = standard.pattern, standard.hitch, [], []
    from edge.calibration.carrying import Carrier  # It needs scipy, which is slow to import.

    carrier = Carrier(source, target)
    for channels in (standard.channels, *(pattern.channels if pattern else ())):
        spectrum = estimate_spectrum(source, np.array(channels))
        if hitch:
            spectrum = Spectrum(np.array(hitch.swatch), np.zeros_like(spectrum.covariance))
        found, under = carrier.carry(np.array(channels), spectrum), (viewing.illuminant,)
        reference = Reference(target, found.channels, viewing.observer)
        labs = reference.labs(found.channels + found.errors, under)
        errors.append(np.sqrt(np.mean(ciede2000(reference.standard_labs(under), labs) ** 2)))
        moved.append(tuple(found.channels.tolist()))
    if pattern:
        pairs = zip(pattern.colours, moved[1:], strict=True)
        colours = tuple(colour.model_copy(update={"channels": own}) for colour, own in pairs)
        pattern = pattern.model_copy(update={"colours": colours})
    return standard.model_copy(
        update={
            "channels": moved[0],
            "pattern": pattern,
            "first_piece": standard.first_piece if source.lamps == target.lamps else None,
            "exif_exposure": ("",) * len(target.lamps),
            "dither_counts": 1.0 if standard.dither_counts is None else standard.dither_counts,
            "carried_de00": float(_DEVIATIONS * max(errors)),
        }
    )
