from dataclasses import replace

import numpy as np
import pytest

from edge.models.rvfl import ACTIVATIONS
from training.rvfl import cpu
from training.rvfl.trial import Trial

RNG = np.random.default_rng(0)
INPUTS = RNG.normal(size=(400, 4))
LABELS = np.digitize(np.linalg.norm(INPUTS, axis=1), [1.5, 2.2])
TRIAL = Trial(INPUTS, LABELS, 3, 250, 100, 12, "sig", ridge=1e-5, sharpness=2.0)
POSITIONS = RNG.uniform(-1, 1, (7, TRIAL.genes))


def plain_error_rate(trial, position):
    """One network, in double precision, by least squares."""
    layer = position.reshape(trial.hidden, -1)
    hidden = ACTIVATIONS[trial.activation](
        trial.sharpness * INPUTS @ layer[:, :-1].T + layer[:, -1]
    )
    design = np.column_stack([hidden, INPUTS, np.ones(len(INPUTS))])
    readout = np.linalg.pinv(design[: trial.fitted]) @ np.eye(3)[LABELS[: trial.fitted]]
    return np.mean(((design @ readout).argmax(axis=1) != LABELS)[trial.first_scored :])


def on_cpu(trial):
    with cpu.cpu_fitness(trial) as fitness:
        return fitness(POSITIONS)


def through_torch(device):
    def rates(trial):
        from training.rvfl.gpu import torch_fitness

        return torch_fitness(trial, device)(POSITIONS)

    return rates


@pytest.fixture(
    params=[
        "numpy",
        pytest.param("cpu", marks=pytest.mark.torch),
        pytest.param("cuda", marks=[pytest.mark.torch, pytest.mark.gpu]),
    ]
)
def error_rates(request):
    if request.param == "cuda" and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("needs a CUDA device")
    return on_cpu if request.param == "numpy" else through_torch(request.param)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_batched_error_rates_are_those_of_a_pseudo_inverse(error_rates, activation):
    trial = replace(TRIAL, activation=activation)
    expected = [plain_error_rate(trial, position) for position in POSITIONS]
    assert np.ptp(expected) > 0.03
    assert error_rates(trial) == pytest.approx(expected, abs=0.011)


def test_a_failed_solve_gets_every_sample_wrong(error_rates):
    assert error_rates(replace(TRIAL, ridge=-10.0)).tolist() == [1] * len(POSITIONS)


def test_the_number_of_cores_and_the_batch_size_change_nothing(monkeypatch):
    usual = on_cpu(TRIAL)
    monkeypatch.setattr(cpu, "cpu_count", lambda: 3)
    monkeypatch.setattr(cpu, "BATCH_BYTES", 70_000)
    assert np.array_equal(on_cpu(TRIAL), usual)
