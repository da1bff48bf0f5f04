"""Update rules. Single letters are the symbols of each rule's paper."""

import math
from collections.abc import Iterator

import numpy as np

from edge.core.arrays import Array
from training.optimisers.swarm import Swarm

HGS_SWITCH = 0.08  # l: the chance that an agent forages alone
HGS_LEAST_HUNGER = 100.0  # LH
LEVY_INDEX = 1.5
PSO_INERTIA = (0.7, 0.3)  # At the start and at the end
PSO_PULL = 1.7
GA_BLEND = 0.5


def random_search(swarm: Swarm) -> Iterator[Array]:
    while True:
        yield swarm.anywhere()


def grey_wolves(swarm: Swarm) -> Iterator[Array]:
    """Mirjalili, Mirjalili and Lewis 2014: each wolf closes on the mean of three leaders."""
    while True:
        a = 2 * (1 - swarm.progress)
        leaders = swarm.positions[np.argsort(swarm.values, kind="stable")[:3]]
        total = np.zeros_like(swarm.positions)
        for leader in leaders:
            distance = np.abs(2 * swarm.per_gene() * leader - swarm.positions)
            total += leader - a * (2 * swarm.per_gene() - 1) * distance
        yield total / len(leaders)


def hunger_games(swarm: Swarm) -> Iterator[Array]:
    """Yang, Chen, Heidari and Gandomi 2021: hunger weights each agent's approach to the best."""
    hunger = np.zeros((len(swarm.positions), 1))
    while True:
        behind = np.nan_to_num(swarm.values[:, None], posinf=1e300)
        behind = behind - behind.min()
        felt = behind / (behind.max() or 1) * swarm.per_agent() * 2
        felt *= np.mean(swarm.upper - swarm.lower)
        felt = np.where(felt < HGS_LEAST_HUNGER, HGS_LEAST_HUNGER * (1 + swarm.per_agent()), felt)
        hunger = np.where(behind == 0, 0, hunger + felt)
        share = hunger / (hunger.mean() or 1)
        w1 = np.where(swarm.per_agent() < HGS_SWITCH, share * swarm.per_agent(), 1)
        w2 = -np.expm1(hunger - hunger.sum()) * swarm.per_agent() * 2
        # R is symmetric about zero, so the paper's choice of its sign by E changes nothing.
        r = 2 * (1 - swarm.progress) * (2 * swarm.per_gene() - 1)
        together = w1 * swarm.best + r * w2 * np.abs(swarm.best - swarm.positions)
        alone = swarm.positions * (1 + swarm.rng.standard_normal(hunger.shape))
        yield np.where(swarm.per_agent() < HGS_SWITCH, alone, together)


def harris_hawks(swarm: Swarm) -> Iterator[Array]:
    """Heidari and others 2019. A dive is tried plain or with its Levy flight, not both, so that
    an iteration costs one evaluation an agent, like every other rule's."""
    while True:
        hawks, rabbit, centre = swarm.positions, swarm.best, swarm.positions.mean(axis=0)
        energy = 2 * (2 * swarm.per_agent() - 1) * (1 - swarm.progress)
        jump, soft = 2 * swarm.per_agent(), np.abs(energy) >= 0.5

        other = swarm.others()
        by_family = other - swarm.per_agent() * np.abs(other - 2 * swarm.per_agent() * hawks)
        tree = swarm.lower + swarm.per_agent() * (swarm.upper - swarm.lower)
        perch = _either(swarm, by_family, rabbit - centre - swarm.per_agent() * tree)

        besiege = np.where(
            soft,
            rabbit - hawks - energy * np.abs(jump * rabbit - hawks),
            rabbit - energy * np.abs(rabbit - hawks),
        )
        dive = rabbit - energy * np.abs(jump * rabbit - np.where(soft, hawks, centre))
        flight = (swarm.upper - swarm.lower) * swarm.per_gene() * _levy_flight(swarm)
        dive = _either(swarm, dive, dive + flight)
        yield np.where(np.abs(energy) >= 1, perch, _either(swarm, besiege, dive))


def sine_cosine(swarm: Swarm) -> Iterator[Array]:
    """Mirjalili 2016. Over a whole turn sine and cosine have one distribution, so sine serves."""
    while True:
        wave = 2 * (1 - swarm.progress) * np.sin(2 * np.pi * swarm.per_gene())
        moved = swarm.positions + wave * np.abs(2 * swarm.per_gene() * swarm.best - swarm.positions)
        yield _redrawn_outside(swarm, moved)


def whales(swarm: Swarm) -> Iterator[Array]:
    """Mirjalili and Lewis 2016: encircle the best or another whale, or spiral in on the best."""
    while True:
        a = 2 * (1 - swarm.progress) * (2 * swarm.per_agent() - 1)
        prey = np.where(np.abs(a) < 1, swarm.best, swarm.others())
        encircle = prey - a * np.abs(2 * swarm.per_agent() * prey - swarm.positions)
        turn = 2 * swarm.per_agent() - 1
        coil = np.exp(turn) * np.cos(2 * np.pi * turn)
        yield _either(swarm, encircle, swarm.best + coil * np.abs(swarm.best - swarm.positions))


def particle_swarm(swarm: Swarm) -> Iterator[Array]:
    """Kennedy and Eberhart 1995, with falling inertia. The agents are the personal bests."""
    particles, velocity = swarm.positions, np.zeros_like(swarm.positions)
    top_speed = 0.2 * (swarm.upper - swarm.lower)
    while True:
        pull = swarm.per_gene() * (swarm.positions - particles)
        pull += swarm.per_gene() * (swarm.best - particles)
        inertia = np.interp(swarm.progress, (0, 1), PSO_INERTIA)
        velocity = np.clip(inertia * velocity + PSO_PULL * pull, -top_speed, top_speed)
        particles = np.clip(particles + velocity, swarm.lower, swarm.upper)
        yield particles


def real_genetic(swarm: Swarm) -> Iterator[Array]:
    """Tournaments, blend crossover, and a Gaussian mutation that narrows as the search goes on."""
    while True:
        mother, father = _tournament_winners(swarm, 3), _tournament_winners(swarm, 3)
        children = mother + ((1 + 2 * GA_BLEND) * swarm.per_gene() - GA_BLEND) * (father - mother)
        spread = (swarm.upper - swarm.lower) * (0.2 * (1 - swarm.progress) ** 2 + 1e-3)
        yield children + _mutating(swarm) * spread * swarm.rng.standard_normal(children.shape)


def binary_genetic(swarm: Swarm) -> Iterator[Array]:
    """Tournaments, uniform crossover and bit flips. A gene is its lower or its upper bound."""
    while True:
        mother, father = _tournament_winners(swarm, 8), _tournament_winners(swarm, 8)
        children = np.where(swarm.per_gene() < 0.5, mother, father)
        flipped = np.where(children == swarm.lower, swarm.upper, swarm.lower)
        yield np.where(_mutating(swarm), flipped, children)


def _either(swarm: Swarm, heads: Array, tails: Array) -> Array:
    return np.where(swarm.per_agent() < 0.5, heads, tails)


def _redrawn_outside(swarm: Swarm, positions: Array) -> Array:
    inside = (swarm.lower <= positions) & (positions <= swarm.upper)
    return np.where(inside, positions, swarm.anywhere())


def _levy_flight(swarm: Swarm) -> Array:
    """Mantegna's algorithm."""
    b = LEVY_INDEX
    variance = math.gamma(1 + b) * math.sin(math.pi * b / 2)
    variance /= math.gamma((1 + b) / 2) * b * 2 ** ((b - 1) / 2)
    u, v = swarm.rng.standard_normal((2, *swarm.positions.shape))
    return np.asarray(0.01 * u * (variance / np.abs(v)) ** (1 / b))


def _tournament_winners(swarm: Swarm, size: int) -> Array:
    count = len(swarm.positions)
    rivals = swarm.rng.integers(count, size=(count, size))
    return np.asarray(swarm.positions[rivals[range(count), swarm.values[rivals].argmin(axis=1)]])


def _mutating(swarm: Swarm) -> Array:
    """One gene a child on average, and under half of a very short genome."""
    return swarm.per_gene() < 1 / max(swarm.positions.shape[1], 3)
