"""Fit Kubelka-Munk to dyeings of single dyes or mixtures, from their spectra or from Lab alone.

Lab says little about one spectrum, but mixtures say more, and priors keep the rest smooth.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from edge.colour.spaces import lab_to_xyz, xyz_to_lab
from edge.colour.spectra import absorption_of
from edge.core.arrays import Array
from edge.models.kubelka_munk import KubelkaMunk, presence, reflectance_of

FITTING_ROWS, ROWS_PER_INPUT = 300, 10  # The greater is plenty for the few constants of a dye.
MAX_STEPS = 60
SPECTRAL_TERMS, LAB_TERMS = 16, 8
INFLUENCE_INPUTS = 12  # With more, the pairs are too many to learn.
POWER_PRIOR, SATURATION_PRIOR, INFLUENCE_PRIOR = 0.15, 1.5, 0.3
LEAST_NOISE = 0.05  # In L*, or its like at one wavelength


@dataclass(frozen=True)
class _Problem:
    """The least-squares problem. Parameters are in deviations of their priors, from zero."""

    amounts: Array
    measured: Array  # What `features` should give
    cosines: Array  # (terms, 31), orthonormal
    typical: Array  # The logarithm of a usual K/S in the table
    to_xyz: Array
    spectral: bool

    @cached_property
    def basis(self) -> Array:
        """Of log K/S: rapid changes with wavelength are less likely."""
        return np.asarray(self.cosines * (10 / (1 + np.arange(len(self.cosines))) ** 1.2)[:, None])

    @cached_property
    def pairs(self) -> tuple[Array, ...]:
        """Which input's uptake may depend on which other's presence."""
        inputs = self.amounts.shape[1]
        return np.nonzero(~np.eye(inputs, dtype=bool) & (inputs <= INFLUENCE_INPUTS))

    @cached_property
    def groups(self) -> list[tuple[Array, Array]]:
        """Rows that use the same inputs, and which those are. Of a library, a row uses few."""
        uses, group = np.unique(self.amounts > 0, axis=0, return_inverse=True)
        return [(np.flatnonzero(group.ravel() == at), used) for at, used in enumerate(uses)]

    @property
    def sizes(self) -> list[int]:
        inputs = self.amounts.shape[1]
        return [(inputs + 1) * len(self.cosines), 3 * inputs, len(self.pairs[0]), 1]

    def model(self, parameters: Array) -> KubelkaMunk:
        inputs, largest = self.amounts.shape[1], self.amounts.max(axis=0)
        spectra, curves, gains, surface = np.split(parameters, np.cumsum(self.sizes)[:-1])
        absorption = np.exp(spectra.reshape(inputs + 1, -1) @ self.basis)
        power, saturation, half_effect = curves.reshape(3, inputs)
        influence = np.zeros((inputs, inputs))
        influence[self.pairs] = INFLUENCE_PRIOR * gains
        return KubelkaMunk(
            largest=np.where(largest > 0, largest, 1.0),
            cloth=0.05 * absorption[0],
            dyes=np.exp(self.typical) * absorption[1:],
            power=np.exp(POWER_PRIOR * power),
            saturation=0.5 * np.exp(SATURATION_PRIOR * saturation),
            half_effect=0.3 * np.exp(half_effect),
            influence=influence,
            surface=np.asarray(0.1 / (1 + 10 * np.exp(-surface[0]))),
            to_xyz=self.to_xyz,
        )

    def features(self, reflectance: Array) -> Array:
        if self.spectral:
            return np.asarray(116 * np.cbrt(reflectance + 0.002) @ self.cosines.T)
        return xyz_to_lab(reflectance @ self.to_xyz, self.to_xyz.sum(axis=0))

    def errors(self, parameters: Array) -> Array:
        reflectance = self.model(parameters).reflectance(self.amounts)
        return np.asarray((self.features(reflectance) - self.measured).ravel())

    def normal_equations(self, parameters: Array, errors: Array) -> tuple[Array, Array]:
        """J'J and J'e, for the Jacobian J of the errors e."""
        square, product = np.zeros((len(parameters),) * 2), np.zeros(len(parameters))
        by_row = errors.reshape(len(self.amounts), -1)
        for rows, columns, slopes in self._slopes(parameters):
            square[np.ix_(columns, columns)] += slopes.T @ slopes
            product[columns] += by_row[rows].ravel() @ slopes
        return square, product

    def _slopes(self, parameters: Array) -> Iterator[tuple[Array, Array, Array]]:
        """The Jacobian's blocks that are not zero: rows, parameters and values.

        By the chain rule through K/S; the links at either end are small, so by differences.
        """
        step, model = 1e-6, self.model(parameters)
        uptake = model.uptake(self.amounts)
        total = model.cloth + uptake @ model.dyes
        reflectance = reflectance_of(total, model.surface)
        slope = (reflectance_of(total * (1 + step), model.surface) - reflectance) / (total * step)
        nudged = self.features(reflectance[:, None] + step * np.eye(total.shape[1]))
        by_total = (nudged - self.features(reflectance)[:, None]).transpose(0, 2, 1) / step
        by_total *= slope[:, None]  # (rows, features, 31)

        by_uptake = by_total @ model.dyes.T
        by_gain = by_uptake * uptake[:, None]
        # A dye's curve moves its own uptake alone, so one nudge serves for all the dyes.
        steeper = replace(model, power=model.power * np.exp(POWER_PRIOR * step))
        fuller = replace(model, saturation=model.saturation * np.exp(SATURATION_PRIOR * step))
        by_curves = [
            by_uptake * (each.uptake(self.amounts) - uptake)[:, None] / step
            for each in (steeper, fuller)
        ]
        present = presence(self.amounts / model.largest, model.half_effect)[:, None]
        by_half_effect = by_gain @ model.influence * present * (present - 1)
        by_influence = by_gain[..., self.pairs[0]] * present[..., self.pairs[1]] * INFLUENCE_PRIOR
        last = np.eye(1, len(parameters), len(parameters) - 1)[0]
        by_surface = (self.errors(parameters + step * last) - self.errors(parameters)) / step
        by_rest = np.dstack(
            [*by_curves, by_half_effect, by_influence, by_surface.reshape(by_total.shape[:2])]
        )

        shapes = np.vstack([model.cloth, model.dyes])[:, None] * self.basis
        layers = np.column_stack([np.ones(len(uptake)), uptake])  # The cloth, then each dye
        for rows, used in self.groups:
            own = np.append(True, used)
            rest = np.hstack([used, used, used, used[self.pairs[0]] & used[self.pairs[1]], True])
            by_spectra = np.tensordot(by_total[rows], shapes[own], (2, 2))
            by_spectra *= layers[rows][:, None, own, None]
            block = np.dstack(
                [by_spectra.reshape(*by_spectra.shape[:2], -1), by_rest[rows][..., rest]]
            )
            columns = np.flatnonzero(np.append(own.repeat(len(self.basis)), rest))
            yield rows, columns, block.reshape(-1, len(columns))


def fit_kubelka_munk(
    amounts: Array, lab: Array, spectra: Array | None, to_xyz: Array, rng: np.random.Generator
) -> KubelkaMunk:
    rows = rng.permutation(len(amounts))[: max(FITTING_ROWS, ROWS_PER_INPUT * amounts.shape[1])]
    terms, bands = np.arange(LAB_TERMS if spectra is None else SPECTRAL_TERMS), len(to_xyz)
    cosines = np.cos(np.pi * terms[:, None] * (np.arange(bands) + 0.5) / bands)
    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    grey = lab_to_xyz(lab, np.ones(3))[:, 1].clip(0.01, 0.9)
    typical = np.log(absorption_of(grey).mean())
    problem = _Problem(amounts[rows], lab[rows], cosines, typical, to_xyz, spectra is not None)
    if spectra is not None:
        problem = replace(problem, measured=problem.features(spectra[rows]))
    with np.errstate(all="ignore"):  # A trial step may overflow, and is then refused.
        return problem.model(_solve(problem))


def _solve(problem: _Problem) -> Array:
    """Levenberg-Marquardt, weighing the priors against the noise that is left (MacKay 1992)."""
    parameters = np.zeros(sum(problem.sizes))
    errors = problem.errors(parameters)
    variance, damping = np.mean(errors**2) + LEAST_NOISE**2, 100.0
    for step in range(MAX_STEPS):
        curvature, gradient = problem.normal_equations(parameters, errors)
        curvature /= variance
        gradient = gradient / variance + parameters
        cost = errors @ errors / variance + parameters @ parameters
        for _ in range(12):
            factor = _cholesky(curvature, 1 + damping)
            trial = parameters - lapack.dpotrs(factor, gradient, lower=True)[0]
            trial_errors = problem.errors(trial)
            gain = cost - trial_errors @ trial_errors / variance - trial @ trial
            if gain > 0:
                break
            damping = 4 * damping + 0.1
        else:
            break
        parameters, errors, damping = trial, trial_errors, damping / 3
        if gain < 5e-4 * cost:
            break
        # This costs twice a step. It matters at each only where it is much of the errors' count.
        if step % 3 == 0 or len(errors) < 2 * len(parameters):
            root = lapack.dtrtri(_cholesky(curvature, 1), lower=True, overwrite_c=True)[0]
            determined = len(parameters) - np.linalg.norm(root) ** 2  # Less the inverse's trace
        variance = max(errors @ errors / max(len(errors) - determined, 1), LEAST_NOISE**2)
    return parameters


def _cholesky(symmetric: Array, ridge: float) -> Array:
    """The lower factor, in LAPACK's own order, so that a library's large matrix is copied once."""
    matrix = symmetric.copy().T
    matrix[np.diag_indices_from(matrix)] += ridge
    return np.asarray(lapack.dpotrf(matrix, lower=True, overwrite_a=True)[0])
