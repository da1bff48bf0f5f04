"""Choose a kind of model by cross-validation, and learn how far to trust it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.colour.difference import cie76, ciede2000
from edge.colour.spectra import DAYLIGHT, Viewing, weights
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.models.gaussian_process import GaussianProcess
from edge.models.tanh_network import Linear, with_ones
from edge.recipe.model import PARTS, Method, Part, Predictor
from training.recipe.gaussian_process import fit_process
from training.recipe.kubelka_munk import fit_kubelka_munk
from training.recipe.ladders import fit_ladders
from training.recipe.network import NEURONS, OPTIMISERS, fit_networks
from training.validation.folds import grouped_folds

MIN_RECIPES, MAX_ROWS, MAX_INPUTS = 5, 5_000, 100
MAX_LADDERS = 500
_RUNG_FOLDS = 3  # So that a rung's neighbours are never held out with it
SMALL_TABLE = 60  # Up to here ten folds, so that each trains on nearly all
# The network is slow to train. It leaves the contest once it is this far behind on so many rows.
BEHIND_RATIO, BEHIND_ROWS = 1.25, 15
DECIDED_ROWS = 100  # On this many it must be ahead.
NETWORK_INPUTS = 12  # With more it does not enter: its time grows with their cube.
NEGLIGIBLE_SHARE = 1e-3  # Of the colours' spread: an error that the network need not beat


@dataclass(frozen=True)
class RecipeOptions:
    method: str = "auto"
    neurons: Sequence[int] | None = None  # One count, or one for each coordinate; None: choose
    optimiser: str | None = "pso-local"  # What refines a network; None: nothing

    def __post_init__(self) -> None:
        if self.method not in ("auto", *PARTS):
            raise InputError(f"there is no method {self.method!r}; use auto, {', '.join(PARTS)}")
        if self.optimiser not in (None, *OPTIMISERS):
            raise InputError(f"{self.optimiser!r} refines no network; use {', '.join(OPTIMISERS)}")
        if self.neurons and not set(self.neurons) <= set(NEURONS):
            raise InputError(
                f"a network has {NEURONS[0]} to {NEURONS[-1]} neurons; choose in there"
            )


@dataclass(frozen=True)
class Examples:
    amounts: Array
    targets: Array
    spectra: Array | None = None
    viewing: Viewing = DAYLIGHT

    @property
    def is_lab(self) -> bool:
        return self.targets.shape[1] == 3 and bool((self.targets[:, 0] >= 0).all())

    def take(self, rows: Array) -> "Examples":
        spectra = None if self.spectra is None else self.spectra[rows]
        return Examples(self.amounts[rows], self.targets[rows], spectra, self.viewing)


@dataclass(frozen=True)
class Selection:
    method: Method
    predictor: Predictor  # Trained on all rows
    rows: Array  # The rows that took part: exact copies are left out
    errors: Array  # Of each of those rows when it was held out, in dE00 for Lab
    doubts: Array  # What the predictor expected of that error, up to a factor
    candidates: dict[str, float]  # Mean held-out errors, over the folds that each stayed for
    cv_error: float  # Of the whole procedure: each fold's method is chosen on the other folds


def select(examples: Examples, options: RecipeOptions, rng: np.random.Generator) -> Selection:
    # A row pasted twice would pass for a perfect repeat.
    table = np.hstack([examples.amounts, examples.targets])
    rows = np.sort(np.unique(table, axis=0, return_index=True)[1])
    examples = examples.take(rows)
    methods = _candidates(examples, options)
    folds = recipe_folds(
        examples.amounts, rng, most_inputs=MAX_LADDERS if methods == ["ladders"] else MAX_INPUTS
    )
    scored = np.ones(len(rows), bool)
    if methods == ["ladders"]:  # No recipe goes past a ladder's ends, so they are not held out.
        scored = _inner_rungs(examples.amounts)
        folds = np.where(scored, _rung_numbers(examples.amounts) % _RUNG_FOLDS, -1)
    errors = {method: np.full(len(rows), np.nan) for method in methods}
    doubts = {method: np.ones(len(rows)) for method in methods}
    for fold in np.unique(folds[scored]):
        held, kept = folds == fold, examples.take(folds != fold)
        guide = _guide(kept, methods, rng)
        for method in methods:
            predictor = Predictor(_fit(method, kept, guide, options, rng), guide)
            predicted = predictor.predict(examples.amounts[held])
            distance = ciede2000 if examples.is_lab else cie76
            errors[method][held] = distance(examples.targets[held], predicted)
            if examples.is_lab:
                doubts[method][held] = predictor.doubt(examples.amounts[held], predicted)
        so_far = {method: errors[method][scored & (folds <= fold)] for method in methods}
        methods = _still_running(so_far, NEGLIGIBLE_SHARE * examples.targets.std(axis=0).max())

    def best_on(among: Array) -> Method:
        return min(methods, key=lambda method: errors[method][scored & among].sum())

    winner = best_on(folds >= 0)
    honest = sum(
        errors[best_on(folds != fold)][folds == fold].sum() for fold in np.unique(folds[scored])
    )
    guide = _guide(examples, methods, rng)
    predictor = Predictor(_fit(winner, examples, guide, options, rng), guide)
    means = {str(method): float(np.nanmean(values)) for method, values in errors.items()}
    held_out = rows[scored], errors[winner][scored], doubts[winner][scored]
    return Selection(winner, predictor, *held_out, means, float(honest / scored.sum()))


def _guide(
    examples: Examples, methods: list[Method], rng: np.random.Generator
) -> GaussianProcess | None:
    return None if methods == ["ladders"] else fit_process(examples.amounts, examples.targets, rng)


def _rung_numbers(amounts: Array) -> Array:
    """Each row's place on its dye's ladder, from 0 for the palest."""
    dyes, strengths = amounts.argmax(axis=1), amounts.max(axis=1)
    return np.array(
        [
            np.searchsorted(np.unique(amounts[amounts[:, dye] > 0, dye]), each)
            for dye, each in zip(dyes, strengths, strict=True)
        ]
    )


def _inner_rungs(amounts: Array) -> Array:
    return np.asarray(
        (_rung_numbers(amounts) > 0) & ((amounts > 0) & (amounts < amounts.max(axis=0))).any(axis=1)
    )


def only_ladders(amounts: Array) -> bool:
    """Several dyes, and never two at once."""
    return bool((amounts != 0).sum(axis=1).max() == 1 and amounts.any(axis=0).sum() > 1)


def recipe_folds(
    amounts: Array,
    rng: np.random.Generator,
    count: int | None = None,
    most_inputs: int = MAX_INPUTS,
) -> Array:
    """Repeats of a recipe share a fold, or the error would be that of repeating a dyeing."""
    recipes, recipe = np.unique(amounts, axis=0, return_inverse=True)
    if len(recipes) < MIN_RECIPES:
        raise InputError(
            f"only {len(recipes)} sample(s) with different amounts; give {MIN_RECIPES} or more"
        )
    if len(amounts) > MAX_ROWS or amounts.shape[1] > most_inputs:
        raise InputError(
            f"a recipe model learns from up to {MAX_ROWS:,} rows and {MAX_INPUTS} inputs, or "
            f"{MAX_LADDERS} dyes as ladders with spectra; "
            "train one for each fibre or range of dyes"
        )
    count = count or (10 if len(recipes) <= SMALL_TABLE else 5)
    return grouped_folds(recipe.ravel(), count, rng)


def _candidates(examples: Examples, options: RecipeOptions) -> list[Method]:
    physical = examples.is_lab and examples.amounts.min() >= 0
    if options.method == "kubelka-munk" and not physical:
        raise InputError("Kubelka-Munk needs Lab, and amounts of 0 or more; use another method")
    ladders = physical and examples.spectra is not None and only_ladders(examples.amounts)
    ladders = ladders and _inner_rungs(examples.amounts).sum() >= MIN_RECIPES
    if options.method == "ladders" and not ladders:
        raise InputError("ladders need spectra of each dye alone, at several strengths; use auto")
    if options.method == "auto" and ladders:
        return ["ladders"]
    if options.method != "auto":
        return [method for method in PARTS if method == options.method]
    # Held-out rows of a ladder say nothing of mixtures, which theory alone can predict.
    if physical and only_ladders(examples.amounts):
        return ["kubelka-munk"]
    methods: list[Method] = ["gp", "kubelka-munk"] if physical else ["gp"]
    return [*methods, "network"] if examples.amounts.shape[1] <= NETWORK_INPUTS else methods


def _still_running(errors: dict[Method, Array], negligible: float) -> list[Method]:
    others = (values.mean() for method, values in errors.items() if method != "network")
    best = min(others, default=np.inf)
    ratio = BEHIND_RATIO if max(map(len, errors.values())) < DECIDED_ROWS else 1
    limit = ratio * best if best > negligible else -1
    return [
        method
        for method, values in errors.items()
        if method != "network" or len(values) < BEHIND_ROWS or values.mean() <= limit
    ]


def _fit(
    method: Method,
    examples: Examples,
    guide: GaussianProcess | None,
    options: RecipeOptions,
    rng: np.random.Generator,
) -> tuple[Part, ...]:
    amounts, targets = examples.amounts, examples.targets
    if method == "ladders" and examples.spectra is not None:
        return (fit_ladders(amounts, examples.spectra, weights(examples.viewing)),)
    if method == "gp" and guide:
        return (guide,)
    if method == "linear":
        return (fit_linear(amounts, targets),)
    if method == "network":
        counts = list(options.neurons or ())
        if len(counts) not in (0, 1, targets.shape[1]):
            raise InputError("give one number of neurons, or one for each coordinate: 3,4,3")
        choices = [[counts[i % len(counts)]] if counts else NEURONS for i in range(len(targets.T))]
        return (fit_networks(amounts, targets, rng, choices, options.optimiser),)
    theory = fit_kubelka_munk(amounts, targets, examples.spectra, weights(examples.viewing), rng)
    return theory, fit_process(amounts, targets - theory.predict(amounts), rng)


def fit_linear(amounts: Array, targets: Array) -> Linear:
    return Linear(np.linalg.lstsq(with_ones(amounts), targets, rcond=None)[0])
