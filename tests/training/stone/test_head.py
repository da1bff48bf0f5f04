import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.datasets import make_blobs

from edge.models.kernel_elm import wavelet_kernel
from training.stone import paper
from training.stone.assessment import Assessment
from training.stone.elm import Hyperparameters, Samples
from training.stone.novelty import fit_novelty
from training.stone.tuning import Tuner
from training.validation.folds import stratified_folds


def blobs(count=60, features=8, classes=3, spread=8.0, seed=0):
    return make_blobs(count, features, centers=classes, cluster_std=spread, random_state=seed)


def test_the_kernel_is_the_papers_equation_7():
    k, divisor, m, distance = 16, 15, 12, 1.7  # Its choice for AlexNet
    expected = np.cos(k * distance / divisor) * np.exp(-(distance**2) / m)
    assert wavelet_kernel(np.array(distance**2), k / divisor, m) == pytest.approx(expected)


@settings(max_examples=10)
@given(seed=st.integers(0, 99), width=st.floats(0.2, 8), penalty=st.floats(1e-2, 1))
def test_one_factorisation_gives_what_refitting_each_fold_gives(seed, width, penalty):
    features, labels = blobs(seed=seed)
    samples, folds = Samples(features, labels), stratified_folds(labels, np.arange(60), most=4)
    chosen, refitted = Hyperparameters(0.001, width, penalty), 0
    for inner in (1, 2, 3):
        train, test = np.flatnonzero((folds != 0) & (folds != inner)), folds == inner
        scores = samples.fit(train, chosen).scores(features[test])
        refitted += np.square(scores - samples.targets[test]).sum()
    assert Tuner(samples, folds).error(chosen, held_out=0) == pytest.approx(refitted, rel=1e-4)


def test_a_folds_own_labels_cannot_change_its_scores():
    features, labels = blobs()
    folds = stratified_folds(labels, np.arange(60), most=5)
    changed = np.where(folds == 0, (labels + 1) % 3, labels)
    first, second = (Tuner(Samples(features, y), folds).nested_scores() for y in (labels, changed))
    assert np.allclose(first[folds == 0], second[folds == 0], atol=1e-6)
    assert not np.allclose(first[folds == 1], second[folds == 1], atol=1e-3)


def test_a_kernel_far_from_positive_definite_is_never_chosen_but_still_solves():
    features, labels = blobs(spread=1.0)
    samples, wild = Samples(features, labels), Hyperparameters(16, 16, 1e-4)
    assert np.linalg.eigvalsh(wild.kernel(samples.distances[samples.pool]))[0] < -1
    assert Tuner(samples, stratified_folds(labels, np.arange(60))).error(wild) == np.inf
    assert np.abs(samples.fit(np.arange(60), wild).scores(features)).max() < 2


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12)), min_size=1, max_size=40))
def test_folds_never_split_a_group(rows):
    labels, groups = np.array(rows).T
    folds = stratified_folds(labels, groups)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    assert set(folds) == set(range(folds.max() + 1))


def test_the_papers_genome_reads_as_its_tables_do():
    bits = np.array([int(bit) for bit in "0000" + "0111" + "1111" + "00000011"])
    assert paper.decode(bits) == paper.Genome(k=1, l=8, m=16, centres=8)
    labels = np.arange(500) % 10
    assert [len(rows) for rows in paper.split_70_30(labels, np.arange(500))] == [350, 150]


def test_novelty_finds_a_type_between_others_and_one_far_from_overlapping_grades():
    features, labels = blobs(1200, 200, 6, spread=4.0)
    taught, fresh = (labels < 5) & (np.arange(1200) < 300), np.arange(1200) >= 300
    types = fit_novelty(features[taught], labels[taught], np.arange(taught.sum()))
    assert (types.score(features[fresh & (labels < 5)]) > 1).mean() < 0.03
    assert (types.score(features[labels == 5]) > 1).all()

    one_stone = features[labels == 0]
    grades = fit_novelty(one_stone[:90], np.arange(90) % 3, np.arange(90))
    assert (grades.score(one_stone[90:]) > 1).mean() < 0.03
    assert (grades.score(features[labels == 5]) > 1).all()


def test_the_assessment_counts_groups_and_names_the_surest_mistake_first():
    labels = np.arange(40) % 2
    scores = np.eye(2)[labels]
    scores[[3, 4, 6, 9]] = [[0.6, 0.4], [0, 1], [0.3, 0.7], [0.8, 0.2]]
    paths = [f"{row}.png" for row in range(40)]
    assessment = Assessment(["$a_$", "<b>"], paths, labels, np.arange(40) // 2, scores, "")
    assert assessment.interval == pytest.approx(
        binomtest(18, 20).proportion_ci(0.95, "wilson"), 1e-4
    )
    assert [row["path"] for row in assessment.suspects()] == ["4.png", "9.png", "6.png", "3.png"]
    assert assessment.per_class()["<b>"]["recall"] == 0.9
    assert assessment.confusion_png().startswith(b"\x89PNG")
