"""A population's error rates through torch, in one batch. The mathematics is that of cpu.py."""

from collections.abc import Callable

import torch

from edge.core.arrays import Array
from training.optimisers.swarm import Fitness
from training.rvfl.trial import Trial

_ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "sig": lambda z: torch.tanh(z / 2),
    "sin": torch.sin,
    "hardlim": lambda z: (z >= 0).to(z.dtype),
    "tribas": lambda z: torch.relu(1 - z.abs()),
    "radbas": lambda z: torch.exp(-z * z),
    "sign": torch.sign,
}


def torch_fitness(trial: Trial, device: str) -> Fitness:
    fixed = torch.from_numpy(trial.fixed_rows()).to(device)
    linked, truth = fixed[: -trial.classes], fixed[-trial.classes :]
    inputs = torch.from_numpy(trial.hidden_inputs()).float().to(device)
    penalty = torch.eye(trial.hidden + len(inputs), device=device) * (trial.ridge * trial.fitted)

    @torch.inference_mode()
    def error_rates(positions: Array) -> Array:
        count = len(positions)
        layers = torch.from_numpy(positions).float().to(device).reshape(count, trial.hidden, -1)
        hidden = _ACTIVATIONS[trial.activation](layers @ inputs)
        rows = torch.cat([hidden, linked.expand(count, -1, -1)], dim=1)
        fitted = rows[:, :, : trial.fitted]
        factor, failed = torch.linalg.cholesky_ex(fitted @ fitted.mT + penalty)
        # Two triangular solves stay batched on CUDA for any number of classes.
        half = torch.linalg.solve_triangular(
            factor, fitted @ truth[:, : trial.fitted].T, upper=False
        )
        readouts = torch.linalg.solve_triangular(factor.mT, half, upper=True)
        outputs = readouts.mT @ rows[:, :, trial.first_scored :]
        own = (outputs * truth[:, trial.first_scored :]).sum(dim=1, keepdim=True)
        wrong = ((outputs >= own).sum(dim=1) != 1).double().mean(dim=1)
        rates: Array = torch.where(failed == 0, wrong, 1.0).cpu().numpy()
        return rates

    return error_rates
