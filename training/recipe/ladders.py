"""Fit each dye's K/S against its amount, from spectra of that dye alone."""

import numpy as np
from scipy.interpolate import PchipInterpolator

from edge.colour.spectra import absorption_of
from edge.core.arrays import Array
from edge.models.ladders import Ladders

_STEPS, _DECADES = 48, 4
_LEAST_ABSORPTION = 1e-4
_PALE_SHARE = 0.25  # Of the ladders: those that absorb least at a wavelength tell of the cloth.


def fit_ladders(amounts: Array, spectra: Array, to_xyz: Array) -> Ladders:
    absorptions, undyed = absorption_of(spectra), ~amounts.any(axis=1)
    rungs = [_rungs(column, absorptions) for column in amounts.T]
    cloth = absorptions[undyed].mean(axis=0) if undyed.any() else _undyed(rungs)
    largest = np.array([own[-1] if len(own) else 1.0 for own, _ in rungs])
    grid = np.outer(largest, np.append(0, np.logspace(-_DECADES, 0, _STEPS)))
    # The rungs themselves lie on the grid, so what was measured is given back exactly.
    for steps, (own, _) in zip(grid, rungs, strict=True):
        steps[1 + np.abs(np.log(steps[1:, None] / own)).argmin(axis=0)] = own
    curves = [
        _curve(own, seen - cloth, steps) for (own, seen), steps in zip(rungs, grid, strict=True)
    ]
    return Ladders(grid, np.array(curves), cloth, to_xyz)


def _rungs(amounts: Array, absorptions: Array) -> tuple[Array, Array]:
    """One dye's strengths in order, and the mean K/S at each."""
    strengths = np.unique(amounts[amounts > 0])
    means = [absorptions[amounts == each].mean(axis=0) for each in strengths]
    return strengths, np.reshape(means, (-1, absorptions.shape[1]))


def _undyed(rungs: list[tuple[Array, Array]]) -> Array:
    """Where the ladders' two palest rungs point to."""
    palest = np.array([seen[0] for own, seen in rungs if len(own)])
    lines = [
        seen[0] - (seen[1] - seen[0]) * own[0] / (own[1] - own[0])
        for own, seen in rungs
        if len(own) > 1
    ]
    most = np.quantile(palest, _PALE_SHARE / 5, axis=0)
    pointed = np.median(np.array(lines).clip(0, most), axis=0) if lines else most / 2
    return np.asarray(np.clip(pointed, most / 4, most))


def _curve(strengths: Array, added: Array, steps: Array) -> Array:
    """Smooth and without overshoot on logarithmic axes, and in proportion below the palest."""
    if not len(strengths):
        return np.zeros((len(steps), added.shape[1]))
    added = np.maximum(added, _LEAST_ABSORPTION)
    curve = np.outer(steps / strengths[0], added[0])
    if len(strengths) > 1:
        within = steps >= strengths[0]
        curve[within] = np.exp(
            PchipInterpolator(np.log(strengths), np.log(added))(np.log(steps[within]))
        )
    return curve
