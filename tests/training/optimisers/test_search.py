import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.core.errors import InputError
from training.optimisers.search import METHODS, minimise

CENTRE = np.array([1.5, -2.0, 3.0, 0.5])
GUIDED = [name for name in METHODS if name not in ("random", "binary-ga")]


def bowl(positions):
    return ((positions - CENTRE) ** 2).sum(axis=1)


def search(method, fitness=bowl, **options):
    return minimise(fitness, np.full(4, -5), 5, method=method, **options)


@given(
    method=st.sampled_from(list(METHODS)),
    box=st.lists(st.tuples(st.floats(-100, 100), st.floats(0, 50)), min_size=1, max_size=5),
    population=st.integers(1, 8),
    iterations=st.integers(0, 5),
)
def test_every_method_keeps_its_bounds_budget_and_best(method, box, population, iterations):
    lower, width = np.array(box).T
    upper, tried = lower + width, []

    def fitness(positions):
        tried.extend(positions.copy())
        return np.cos(positions).sum(axis=1)

    best = minimise(
        fitness, lower, upper, method=method, population=population, iterations=iterations
    )
    assert ((lower <= tried) & (tried <= upper)).all()
    assert best.evaluations == best.spent[-1] == len(tried)
    assert len(tried) <= population * (1 + iterations * len(METHODS[method]))
    assert best.value == best.history[-1] == np.cos(tried).sum(axis=1).min()
    assert best.value == np.cos(best.position).sum()
    assert (np.diff(best.history) <= 0).all()


@pytest.mark.parametrize("method", METHODS)
def test_the_seed_decides_the_search(method):
    first, again, other = (search(method, population=3, iterations=2, seed=s) for s in (1, 1, 2))
    assert np.array_equal(first.position, again.position)
    assert not np.array_equal(first.history, other.history)


@pytest.mark.parametrize("method", GUIDED)
def test_a_guided_search_beats_random_search_away_from_the_origin(method):
    def typical(name):
        return np.median([search(name, seed=seed).value for seed in range(7)])

    assert typical(method) < typical("random") / 3


def test_the_binary_algorithm_finds_a_hidden_genome():
    hidden = np.random.default_rng(5).integers(2, size=40)
    best = minimise(lambda bits: (bits != hidden).sum(axis=1), np.zeros(40), 1, method="binary-ga")
    assert np.array_equal(best.position, hidden)


@pytest.mark.parametrize("method", [*GUIDED, "random"])
def test_a_starting_point_is_never_lost(method):
    assert search(method, population=4, iterations=3, start=CENTRE).value == 0


def test_the_local_method_stops_at_a_bound():
    best = minimise(bowl, np.full(4, -1), 1, method="local", start=np.zeros(4))
    assert best.position == pytest.approx([1, -1, 1, 0.5], abs=1e-5)


@pytest.mark.parametrize("method", GUIDED)
@pytest.mark.filterwarnings("error")
def test_failed_evaluations_never_win(method):
    def patchy(positions):
        assert np.isfinite(positions).all()
        return np.where(positions[:, 0] > 0, np.nan, bowl(positions))

    best = search(method, patchy, iterations=10)
    assert best.position[0] <= 0 and np.isfinite(best.value)


@pytest.mark.parametrize(
    ("upper", "options", "message"),
    [
        (1, {"method": "wolves"}, "choose from gwo-hgs"),
        (1, {"population": 0}, "population"),
        (-1, {}, "lower bound"),
        (np.inf, {}, "finite"),
    ],
)
def test_mistakes_are_named(upper, options, message):
    with pytest.raises(InputError, match=message):
        minimise(bowl, np.zeros(4), upper, **options)
