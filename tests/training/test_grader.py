import io
from dataclasses import replace

import numpy as np
import pytest

from edge.checks.shade.grader import Comparison, Grader
from edge.colour.difference import ciede2000, cmc, grade_of
from edge.colour.spaces import lab_to_linear_srgb
from edge.core.errors import InputError
from edge.core.store import pack_arrays
from training.fabric.grader import Readings, fit_grader
from training.validation.folds import grouped_folds

STANDARD = np.array([45.0, 22, -14])
# This camera reads 5 units off, understates changes in a* and confuses L* with b*.
OFFSET = np.array([3.0, -3, 2.5])
DISTORTION = np.array([[1.0, 0, 0.2], [0, 0.6, 0], [0.1, 0, 1.1]])


def colours(seed, count, spread=(1.5, 1.5, 1.5)):
    rng = np.random.default_rng(seed)
    return STANDARD + rng.normal(0, spread, (count, 3)) * rng.uniform(0.1, 1.5, (count, 1))


def seen(true_lab, distortion=DISTORTION, offset=OFFSET):
    standard = STANDARD + offset
    sample = standard + (true_lab - STANDARD) @ distortion
    return Comparison(standard, sample, lab_to_linear_srgb(standard), lab_to_linear_srgb(sample))


def plain(comparison):
    return ciede2000(comparison.standard_lab, comparison.sample_lab)


def strict_on_lightness(true_lab):
    return ciede2000(STANDARD, STANDARD + (true_lab - STANDARD) * [2, 0.8, 0.8])


def error_of(grader):
    """Of four new samples in five: the rest may lie beyond a short teaching."""
    new = colours(99, 200)
    return np.quantile(np.abs(grader.score(seen(new), ciede2000) - ciede2000(STANDARD, new)), 0.8)


@pytest.fixture(scope="module")
def fits():
    few, many = colours(0, 30), colours(1, 120)
    grades = grade_of(strict_on_lightness(many))
    return {
        "readings": fit_grader(seen(few), ciede2000, readings=Readings(few, STANDARD)),
        "grades": fit_grader(seen(many), ciede2000, grades=grades),
        "paper": fit_grader(seen(many[:40]), ciede2000, grades=grades[:40], method="paper"),
    }


@pytest.fixture(params=["readings", "grades", "paper"])
def grader(request, fits):
    return fits[request.param].grader


def test_readings_teach_what_the_instrument_would_say(fits):
    fit = fits["readings"]
    assert fit.grader.method == "rvfl"
    assert fit.formula_error > 0.1 and fit.grader_error < fit.formula_error / 5
    assert error_of(fit.grader) < 0.02


def test_grades_teach_what_the_graders_would_say(fits):
    new = colours(99, 400)
    wanted = grade_of(strict_on_lightness(new))
    wrong = grade_of(fits["grades"].grader.score(seen(new), ciede2000)) != wanted
    assert wrong.sum() < (grade_of(plain(seen(new))) != wanted).sum() / 2


def test_the_papers_network_grades_what_it_was_taught(fits):
    taught, grader = colours(1, 120)[:40], fits["paper"].grader
    given = grade_of(grader.score(seen(taught), ciede2000))
    assert grader.method == "paper"
    assert np.mean(given == grade_of(strict_on_lightness(taught))) > 0.8


def test_the_standard_itself_scores_zero(grader):
    assert grader.score(seen(STANDARD[None]), ciede2000) == pytest.approx([0], abs=1e-6)


def test_far_from_its_teaching_the_formula_decides(grader):
    far = seen(STANDARD + np.array([[25.0, 0, 0], [0, -30, 0], [0, 0, 30]]))
    assert grader.score(far, ciede2000) == pytest.approx(plain(far))


def test_nan_stays_nan(grader):
    assert np.isnan(grader.score(seen(np.full((1, 3), np.nan)), ciede2000)).all()


def test_a_stored_grader_scores_the_same(grader):
    arrays = dict(np.load(io.BytesIO(pack_arrays(grader.to_arrays())), allow_pickle=False))
    stored, new = Grader.from_arrays(arrays), seen(colours(5, 4))
    assert stored.method == grader.method
    assert np.array_equal(stored.score(new, ciede2000), grader.score(new, ciede2000))


def test_leniency_on_lightness_does_not_excuse_an_untaught_change_of_hue():
    taught = colours(2, 30, spread=(2, 0.02, 0.02))
    grader = fit_grader(seen(taught), ciede2000, scores=plain(seen(taught)) / 3.3).grader
    lighter, yellower = (seen(STANDARD + np.array([step])) for step in ([1.5, 0, 0], [0, 0, 3]))
    assert grader.score(lighter, ciede2000) == pytest.approx(plain(lighter) / 3, rel=0.1)
    assert grader.score(yellower, ciede2000) == pytest.approx(plain(yellower))


def test_without_the_standards_reading_absolute_error_is_still_no_difference():
    one_sided = STANDARD + np.abs(colours(3, 30) - STANDARD)
    grader = fit_grader(seen(one_sided), ciede2000, readings=Readings(one_sided)).grader
    assert grader.offset == pytest.approx(-OFFSET, abs=0.03)


def test_one_mistyped_reading_spoils_nothing():
    taught = colours(0, 30)
    typed = taught.copy()
    typed[4, 2] *= -1
    assert error_of(fit_grader(seen(taught), ciede2000, readings=Readings(typed)).grader) < 0.03


def test_rows_may_mix_readings_and_grades():
    taught = colours(0, 30)
    read = np.where(np.arange(30)[:, None] < 22, taught, np.nan)
    grades = np.where(np.arange(30) < 22, 0, grade_of(ciede2000(STANDARD, taught)))
    fit = fit_grader(seen(taught), ciede2000, readings=Readings(read), grades=grades)
    assert error_of(fit.grader) < 0.05


@pytest.mark.parametrize("formula", [ciede2000, cmc])
def test_a_formula_that_is_already_right_keeps_its_place(formula):
    taught = colours(4, 20)
    exact = seen(taught, np.eye(3), 0)
    noisy = taught + np.random.default_rng(0).normal(0, 0.05, taught.shape)
    assert fit_grader(exact, formula, grades=grade_of(formula(STANDARD, taught))).grader is None
    assert fit_grader(exact, formula, readings=Readings(noisy, STANDARD)).grader is None


def test_a_table_with_its_rows_out_of_order_teaches_nothing():
    taught = colours(6, 60)
    shuffled = np.random.default_rng(0).permutation(taught)
    assert fit_grader(seen(taught), ciede2000, readings=Readings(shuffled)).grader is None
    fit = fit_grader(seen(taught), ciede2000, grades=grade_of(ciede2000(STANDARD, shuffled)))
    assert fit.grader_error < fit.formula_error
    assert fit.grader is None and "each row belongs" in fit.doubt


@pytest.mark.parametrize("groups", [["a"] * 10, ["a"] * 9 + ["b"], list("aabbccddee")])
def test_ten_samples_are_enough_in_any_groups(groups):
    taught = colours(0, 10)
    fit = fit_grader(seen(taught), ciede2000, readings=Readings(taught, STANDARD), groups=groups)
    assert fit.grader_error <= fit.formula_error


def test_folds_keep_groups_whole():
    groups = np.random.default_rng(0).integers(12, size=200)
    folds = grouped_folds(groups, 5, np.random.default_rng(0))
    assert set(folds) == set(range(5))
    assert all(len(set(folds[groups == group])) == 1 for group in groups)


def test_mistakes_name_the_sample():
    taught = seen(colours(0, 12))
    with pytest.raises(InputError, match="give 10 or more"):
        fit_grader(taught.take(np.arange(9)), ciede2000, grades=[1] * 9)
    for grade in (0, 6, 2.5, np.nan):
        with pytest.raises(InputError, match="sample 12 needs"):
            fit_grader(taught, ciede2000, grades=[1] * 11 + [grade])
    with pytest.raises(InputError, match="sample 1 was not measured"):
        fit_grader(replace(taught, sample_lab=taught.sample_lab * np.nan), ciede2000)
