"""The local method: SciPy's bounded quasi-Newton search, standing in for MATLAB's FMINCON."""

import contextlib

import numpy as np
from scipy.optimize import Bounds, minimize

from edge.core.arrays import Array
from training.optimisers.swarm import Swarm

RELATIVE_STEP = 1e-7


class _Finished(Exception):
    """The end of the budget. SciPy checks its own limit only between line searches."""


def descend(swarm: Swarm, budget: int) -> None:
    """Go downhill from the best so far. The fitness must be smooth and in double precision."""
    limit = swarm.evaluations + budget

    def value_and_gradient(position: Array) -> tuple[float, Array]:
        if swarm.evaluations + len(position) + 1 > limit:
            raise _Finished
        step = RELATIVE_STEP * np.maximum(np.abs(position), 1)
        step = np.where(position + step > swarm.upper, -step, step)
        probes = np.vstack([position, position + np.diag(step)])
        values = swarm.evaluate(np.clip(probes, swarm.lower, swarm.upper))
        if not np.isfinite(values).all():
            raise _Finished
        return values[0], (values[1:] - values[0]) / step

    with contextlib.suppress(_Finished):
        minimize(
            value_and_gradient,
            swarm.best,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(swarm.lower, swarm.upper),
            options={"ftol": 1e-14, "gtol": 1e-10, "maxiter": budget, "maxfun": budget},
        )
