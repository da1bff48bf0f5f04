import numpy as np
from sklearn.datasets import load_digits, make_moons
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from training.estimators import WaveletKernelELM


@parametrize_with_checks([WaveletKernelELM(population=4, iterations=1, folds=3)])
def test_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_it_keeps_up_with_a_support_vector_machine():
    X, y = load_digits(return_X_y=True)
    ours, theirs = (
        m.fit(X[:300], y[:300]).score(X[300:], y[300:]) for m in (WaveletKernelELM(), SVC())
    )
    assert ours > theirs - 0.02


def test_ten_thousand_samples_fit_on_capped_centres():
    X, y = make_moons(12_000, noise=0.2, random_state=0)
    names = np.array(["onyx", "slate"])[y]
    model = WaveletKernelELM(max_centres=200).fit(X[:10_000], names[:10_000])
    assert len(model.model_.centres) == 200
    assert model.score(X[10_000:], names[10_000:]) > 0.96
