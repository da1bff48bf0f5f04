"""Fit Kubelka-Munk to dyeings of single dyes or mixtures, from their spectra or from Lab alone.

Lab says little about one spectrum, but mixtures say more, and priors keep the rest smooth.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from edge.colour.spaces import lab_to_xyz, xyz_to_lab
from edge.core.arrays import Array
from edge.models.kubelka_munk import KubelkaMunk, presence, reflectance_of

FITTING_ROWS = 300  # Plenty for the few constants of a dye
MAX_STEPS = 60
SPECTRAL_TERMS, LAB_TERMS = 16, 8
INFLUENCE_INPUTS = 12  # With more, the pairs are too many to learn.
INFLUENCE_PRIOR = 0.3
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
            power=np.exp(0.15 * power),
            saturation=0.5 * np.exp(1.5 * saturation),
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

    def jacobian(self, parameters: Array) -> Array:
        """By the chain rule through K/S; the links at either end are small, so by differences."""
        step, model = 1e-6, self.model(parameters)
        uptake = model.uptake(self.amounts)
        total = model.cloth + uptake @ model.dyes
        reflectance = reflectance_of(total, model.surface)
        slope = (reflectance_of(total * (1 + step), model.surface) - reflectance) / (total * step)
        nudged = self.features(reflectance[:, None] + step * np.eye(total.shape[1]))
        by_total = (nudged - self.features(reflectance)[:, None]).transpose(0, 2, 1) / step
        by_total *= slope[:, None]  # (rows, features, 31)

        shapes = np.vstack([model.cloth, model.dyes])[:, None] * self.basis
        by_spectra = np.tensordot(by_total, shapes, (2, 2))
        by_spectra[:, :, 1:] *= uptake[:, None, :, None]
        by_uptake = by_total @ model.dyes.T
        first, count = self.sizes[:2]
        moved = [self.model(p) for p in parameters + step * np.eye(count, len(parameters), first)]
        by_curves = by_uptake @ np.stack([m.uptake(self.amounts) - uptake for m in moved], 2) / step
        present = presence(self.amounts / model.largest, model.half_effect)[:, None, self.pairs[1]]
        by_influence = (by_uptake * uptake[:, None])[..., self.pairs[0]] * present * INFLUENCE_PRIOR
        last = np.eye(1, len(parameters), len(parameters) - 1)[0]
        by_surface = (self.errors(parameters + step * last) - self.errors(parameters)) / step
        blocks = (by_spectra, by_curves, by_influence, by_surface)
        flat = [block.reshape(*by_total.shape[:2], -1) for block in blocks if block.size]
        return np.concatenate(flat, axis=2).reshape(-1, len(parameters))


def fit_kubelka_munk(
    amounts: Array, lab: Array, spectra: Array | None, to_xyz: Array, rng: np.random.Generator
) -> KubelkaMunk:
    rows = rng.permutation(len(amounts))[:FITTING_ROWS]
    terms, bands = np.arange(LAB_TERMS if spectra is None else SPECTRAL_TERMS), len(to_xyz)
    cosines = np.cos(np.pi * terms[:, None] * (np.arange(bands) + 0.5) / bands)
    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    grey = lab_to_xyz(lab, np.ones(3))[:, 1].clip(0.01, 0.9)
    typical = np.log(np.mean((1 - grey) ** 2 / (2 * grey)))
    problem = _Problem(amounts[rows], lab[rows], cosines, typical, to_xyz, spectra is not None)
    if spectra is not None:
        problem = replace(problem, measured=problem.features(spectra[rows]))
    with np.errstate(all="ignore"):  # A trial step may overflow, and is then refused.
        return problem.model(_solve(problem))


def _solve(problem: _Problem) -> Array:
    """Levenberg-Marquardt, weighing the priors against the noise that is left (MacKay 1992)."""
    parameters = np.zeros(sum(problem.sizes))
    errors, identity = problem.errors(parameters), np.eye(len(parameters))
    variance, damping = np.mean(errors**2) + LEAST_NOISE**2, 100.0
    for _ in range(MAX_STEPS):
        slopes = problem.jacobian(parameters)
        curvature = slopes.T @ slopes / variance + identity
        gradient = slopes.T @ errors / variance + parameters
        cost = errors @ errors / variance + parameters @ parameters
        for _ in range(12):
            trial = parameters - cho_solve(cho_factor(curvature + damping * identity), gradient)
            trial_errors = problem.errors(trial)
            gain = cost - trial_errors @ trial_errors / variance - trial @ trial
            if gain > 0:
                break
            damping = 4 * damping + 0.1
        else:
            break
        parameters, errors, damping = trial, trial_errors, damping / 3
        determined = len(parameters) - np.trace(np.linalg.inv(curvature))
        variance = max(errors @ errors / max(len(errors) - determined, 1), LEAST_NOISE**2)
        if gain < 5e-4 * cost:
            break
    return parameters
