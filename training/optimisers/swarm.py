"""The state that every optimiser shares: bounds, agents, the best so far and the accounts."""

from collections.abc import Callable, Iterator

import numpy as np

from edge.core.arrays import Array

Fitness = Callable[[Array], Array]
"""Positions (n, dimensions) to values (n,), lower being better. n may be any size."""


class Swarm:
    """A population of agents, each at the best position that it has tried."""

    def __init__(
        self, fitness: Fitness, lower: Array, upper: Array, first: Array, rng: np.random.Generator
    ) -> None:
        self._fitness = fitness
        self.lower, self.upper, self.rng = lower, upper, rng
        self.progress = 0.0  # Through the current rule's iterations, from 0 to 1
        self.evaluations = 0
        self.history: list[tuple[int, float]] = []
        self.positions = np.clip(first, lower, upper)
        self.best, self.best_value = self.positions[0].copy(), np.inf
        self.values = self.evaluate(self.positions)

    def evaluate(self, positions: Array) -> Array:
        """Score positions that are within bounds. A failed fit (NaN) is worse than any other."""
        values = np.array(self._fitness(positions), dtype=float).reshape(len(positions))
        values[np.isnan(values)] = np.inf
        winner = int(values.argmin())
        if values[winner] < self.best_value:
            self.best, self.best_value = positions[winner].copy(), float(values[winner])
        self.evaluations += len(positions)
        self.history.append((self.evaluations, self.best_value))
        return values

    def consider(self, candidates: Array) -> None:
        """Move each agent to its candidate unless that is worse; ties let it cross plateaus."""
        candidates = np.clip(candidates, self.lower, self.upper)
        values = self.evaluate(candidates)
        moved = values <= self.values
        self.positions = np.where(moved[:, None], candidates, self.positions)
        self.values = np.where(moved, values, self.values)

    def per_agent(self) -> Array:
        """One uniform number from 0 to 1 for each agent, as a column."""
        return self.rng.random((len(self.positions), 1))

    def per_gene(self) -> Array:
        """One uniform number from 0 to 1 for each coordinate of each agent."""
        return self.rng.random(self.positions.shape)

    def anywhere(self) -> Array:
        """A population spread evenly within the bounds."""
        return np.asarray(self.lower + (self.upper - self.lower) * self.per_gene())

    def others(self) -> Array:
        """For each agent, the position of one drawn at random."""
        return self.rng.choice(self.positions, len(self.positions))


Rule = Callable[[Swarm], Iterator[Array]]
"""Yields a candidate for each agent, once an iteration, and keeps its own state in between."""
