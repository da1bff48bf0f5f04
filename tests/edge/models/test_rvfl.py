import io

import numpy as np
import pytest

from edge.core.store import pack_arrays
from edge.models.rvfl import ACTIVATIONS, Rvfl

AT_MINUS_HALF_ZERO_TWO = {
    "sig": [0.377541, 0.5, 0.880797],
    "sin": [-0.479426, 0, 0.909297],
    "hardlim": [0, 1, 1],
    "tribas": [0.5, 1, 0],
    "radbas": [0.778801, 1, 0.018316],
    "sign": [-1, 0, 1],
}


def random_network(rng):
    return Rvfl(*(rng.normal(size=shape) for shape in ((3, 5), 5, (5, 2), (3, 2), 2)), "radbas")


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_have_their_textbook_values(name):
    values = ACTIVATIONS[name](np.array([-0.5, 0, 2]))
    assert values == pytest.approx(AT_MINUS_HALF_ZERO_TWO[name], abs=1e-6)


def test_scaling_folds_into_the_weights():
    rng = np.random.default_rng(0)
    network, inputs = random_network(rng), rng.normal(size=(9, 3))
    centre, scale = rng.normal(size=3), rng.uniform(0.5, 2, 3)
    folded = network.for_raw_inputs(centre, scale)
    assert folded(inputs) == pytest.approx(network((inputs - centre) / scale))


def test_a_network_is_stored_without_pickle():
    rng = np.random.default_rng(0)
    network, inputs = random_network(rng), rng.normal(size=(9, 3))
    arrays = np.load(io.BytesIO(pack_arrays(network.to_arrays("head_"))), allow_pickle=False)
    assert np.array_equal(Rvfl.from_arrays(arrays, "head_")(inputs), network(inputs))
