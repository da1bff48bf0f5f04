import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.utils.estimator_checks import parametrize_with_checks

from edge.models.rvfl import ACTIVATIONS
from tests import manual
from training.estimators import RVFLClassifier


def rings(seed, count=600):
    inputs = np.random.default_rng(seed).normal(size=(count, 4))
    return inputs, np.array(["near", "middle", "far"])[np.digitize((inputs**2).sum(1), [2.4, 4.6])]


@parametrize_with_checks([RVFLClassifier(hidden=20, population=4, iterations=2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_tuning_helps_on_samples_that_it_never_saw():
    def accuracy(optimiser):
        models = [RVFLClassifier(10, optimiser, 20, 20, seed, device="cpu") for seed in range(3)]
        return np.mean([model.fit(*rings(0)).score(*rings(1)) for model in models])

    assert accuracy("gwo-hgs") > accuracy(None) + 0.05


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_fewer_samples_than_weights_are_not_learnt_by_heart(activation):
    inputs, labels = load_wine(return_X_y=True)
    model = RVFLClassifier(population=5, iterations=3, activation=activation, device="cpu")
    assert model.fit(inputs[::2], labels[::2]).score(inputs[1::2], labels[1::2]) > 0.85


def test_constant_and_repeated_columns_do_not_stop_the_search():
    inputs, labels = rings(0)
    inputs = np.column_stack([inputs, inputs[:, 0], np.full(len(inputs), 0.1)])
    model = RVFLClassifier(population=5, iterations=3, device="cpu").fit(inputs, labels)
    assert model.search_.value < 0.2
    assert model.search_.evaluations == 5 + 2 * 5 * 3


@pytest.mark.parametrize("option", [{"activation": "relu"}, {"optimiser": "bees"}, {"hidden": 0}])
def test_a_wrong_setting_is_refused(option):
    with pytest.raises(ValueError, match=r"one of|choose from"):
        RVFLClassifier(**option).fit(*rings(0, 30))


def test_fitting_on_the_cpu_never_loads_torch():
    script = (
        "import sys, training.estimators as e;"
        "e.RVFLClassifier(iterations=1).fit([[0], [1], [2]], [0, 1, 1]);"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_manuals_examples(capsys):
    names = {}
    for example in manual.python_examples("methods.md"):
        exec(example, names)
    assert names["best"].position == pytest.approx(np.ones(10), abs=0.01)
    assert names["model"].score(names["X"], names["y"]) > 0.95
    assert float(capsys.readouterr().out) > 0.9
