"""Teach what a person has ruled on: marks that are acceptable, and flaws that were missed.

A kernel ELM learns a factor on a place's score. Far from every example the factor is 1.
"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import TypeVar

import numpy as np

from edge.checks.check import Placement
from edge.checks.specification import LEAST_FLAW_LIMIT, USUAL_SHADE_LIMITS
from edge.checks.surface.limits import Limits, mark_factors, mark_features
from edge.checks.surface.search import search
from edge.checks.surface.window import window_of
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.images import read_sample
from edge.inspector import Inspector, Model
from edge.models.kernel_elm import KernelELM, squared_distances, squared_norms, wavelet_kernel
from training.surface.limits import score_of
from training.surface.teaching import SurfaceFit
from training.validation.folds import grouped_folds

M = TypeVar("M", bound=Model)

MOST_RULED = 200  # Pictures of each kind

_MOST_GOOD, _PLACES = 40, 8
_ACCEPTED_SCORE, _FLAW_SCORE = 0.4, 1.8  # What the examples are moved to
_WIDTH, _PENALTY = 0.25, 0.05
_SQUASH = 0.05  # Small enough that the ELM's tanh leaves the features as they are


@dataclass(frozen=True, eq=False)
class Example:
    """One picture's suspect places."""

    limits: Limits
    excess: Array
    flawed: bool

    def is_wrong(self, marks: KernelELM | None) -> bool:
        scores = self.limits.scores(self.excess) * mark_factors(self.excess, marks)
        return bool(scores.max() > 1) != self.flawed


@dataclass(frozen=True)
class MarksFit:
    """How many pictures were judged wrongly, without the ELM and with it when held out."""

    marks: KernelELM | None  # None unless it won
    pictures: int
    wrong_without: int
    wrong_with: int


def teach_marks(
    model: Model, fit: SurfaceFit, flawed: Sequence[Path], accepted: Sequence[Path], seed: int
) -> MarksFit:
    if max(len(flawed), len(accepted)) > MOST_RULED:
        raise InputError(
            f"up to {MOST_RULED} flawed and {MOST_RULED} accepted pictures are taught; give fewer"
        )
    examples = []
    for teacher in fit.teachers:
        limits = teacher.limits()
        clean = [each for each in teacher.samples if score_of(each, limits) <= 1]
        for sample in clean[: max(_MOST_GOOD // len(fit.teachers), 4)]:
            examples.append(Example(limits, limits.excess(sample.whole, sample.area_px), False))
    with closing(Inspector(model, USUAL_SHADE_LIMITS, Placement(runner="cpu"))) as inspector:
        examples += [_example(inspector, path, True) for path in flawed]
        examples += [_example(inspector, path, False) for path in accepted]
    return fit_marks(examples, np.random.default_rng(seed))


def fit_marks(examples: Sequence[Example], rng: np.random.Generator) -> MarksFit:
    """It wins if it makes fewer errors on held-out pictures, and loses no flaw that was found."""
    folds, wrong = grouped_folds(np.arange(len(examples)), 10, rng), np.zeros(len(examples), bool)
    for fold in np.unique(folds):
        marks = _solve(list(compress(examples, folds != fold)) or examples)
        wrong[folds == fold] = [each.is_wrong(marks) for each in compress(examples, folds == fold)]
    before = np.array([each.is_wrong(None) for each in examples])
    lost = wrong & ~before & [each.flawed for each in examples]
    wins = wrong.sum() < before.sum() and not lost.any()
    counts = len(examples), int(before.sum()), int(wrong.sum())
    return MarksFit(_solve(examples) if wins else None, *counts)


def _example(inspector: Inspector, path: Path, flawed: bool) -> Example:
    frames = read_sample(path)
    try:
        part = inspector.measured_part(frames)
        limits = inspector.model.surface_limits(part.measured)
        found = search(window_of(part).planes, part.frames[0].kernels, limits, None)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    responses = found.responses
    excess = limits.excess(responses.at(responses.peaks_px()), responses.area_px)
    # Of the higher places, the check heeds one in each region.
    places = [*excess[limits.scores(excess) < LEAST_FLAW_LIMIT], *(r.excess for r in found.regions)]
    return Example(limits, np.unique(places, axis=0), flawed)


def _solve(examples: Sequence[Example]) -> KernelELM:
    rows, targets = [], []
    for each in examples:
        scores = each.limits.scores(each.excess)
        order = np.argsort(-scores)
        if each.flawed:  # Nobody said where the flaw is, so it is taken to be the highest place.
            order, wanted = order[:1], np.maximum(scores[order[:1]], _FLAW_SCORE)
        else:
            order = order[:_PLACES]
            wanted = np.where(scores[order] > 0.8, _ACCEPTED_SCORE, scores[order])
        rows.append(mark_features(each.excess[order]))
        targets.append(np.log(wanted / scores[order]))
    centres = np.tanh(np.vstack(rows) * _SQUASH) / _SQUASH
    kernel = wavelet_kernel(squared_distances(centres, centres, squared_norms(centres)), 0, _WIDTH)
    weights = np.linalg.solve(kernel + _PENALTY * np.eye(len(kernel)), np.concatenate(targets))
    zero, scale = np.zeros(1), np.asarray(_SQUASH)
    return KernelELM(zero, scale, 1 / scale, centres, weights[:, None], zero, np.array([0, _WIDTH]))


def with_marks(model: M, marks: MarksFit) -> M:
    assert model.surface is not None
    return replace(model, surface=replace(model.surface, marks=marks.marks))
