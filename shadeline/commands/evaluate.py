"""The command that scores models on samples that they have not seen."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.core.errors import InputError
from shadeline.commands.groups import app
from shadeline.commands.inspect import ModelArgument, RunnerOption, inspect_files
from shadeline.output import JsonFlag, note, report

if TYPE_CHECKING:
    from edge.checks.check import RunnerName
    from edge.checks.verdict import Verdict


@app.command()
def evaluate(
    model: ModelArgument,
    samples: Annotated[Path, typer.Argument(help="A folder per class, or a graded table.")],
    against: Annotated[Path | None, typer.Option(help="An older model to show beside it.")] = None,
    runner: RunnerOption = "auto",
    as_json: JsonFlag = False,
) -> None:
    """Score a model, or a new and an old one, on held-out samples."""
    from training.validation import scores as evaluation

    models = [model, *([against] if against else [])]
    kind, labelled = _held_out(models, samples)
    labels = list(labelled.values())
    verdicts = [_verdicts(each, list(labelled), runner) for each in models]
    scores = [evaluation.score_classes(kind, labels, each) for each in verdicts]
    for name in scores[0]:
        for path, by_class in zip(models, scores, strict=True):
            score = by_class[name]
            outcomes = ", ".join(
                f"{count} {word}" for word, count in sorted(score.outcomes.items())
            )
            report(
                as_json,
                {"model": str(path), "class": name, **vars(score)},
                f"{name:16} {path.name:20} {score.right:4} of {score.samples:<4} ({outcomes})",
            )

    right = [[*map(evaluation.is_right, [kind] * len(labels), labels, each)] for each in verdicts]
    values = {"samples": len(labels), "accuracy": sum(right[0]) / len(labels)}
    text = f"{model.name}: {values['accuracy']:.1%} right on {len(labels)} samples."
    if against:
        gained, lost, chance = evaluation.compare(*right)
        values |= {"accuracy_against": sum(right[1]) / len(labels), "p_value": chance}
        text += (
            f" {against.name}: {values['accuracy_against']:.1%}. {gained} gained and {lost} lost, "
            f"which {'could be' if chance > 0.05 else 'is more than'} chance (p = {chance:.2g})."
        )
    report(as_json, values, text)


def _held_out(models: list[Path], source: Path) -> tuple[str, dict[Path, str]]:
    """The models' kind, and the samples that none of them was trained on."""
    from edge.bundle.opening import model_folder
    from edge.core import store
    from training.validation.scores import read_labelled
    from training.validation.seen import read_seen, sample_digest

    kinds, seen = set(), set()
    for model in models:
        with model_folder(model) as folder:
            kinds.add(store.read_kind(folder))
            seen |= read_seen(folder)
    if len(kinds) > 1:
        raise InputError(
            f"the models are a {' and a '.join(sorted(kinds))} one; compare like kinds"
        )
    kind = kinds.pop()
    labelled = read_labelled(source, kind)
    unseen = {path: label for path, label in labelled.items() if sample_digest(path) not in seen}
    if not unseen:
        raise InputError(f"every sample in {source} was used in training; capture new ones")
    if len(unseen) < len(labelled):
        note(f"Left out {len(labelled) - len(unseen)} samples that were used in training.")
    return kind, unseen


def _verdicts(model: Path, samples: list[Path], runner: "RunnerName") -> list["Verdict"]:
    from edge.checks.check import Placement
    from edge.inspector import load

    verdicts = []
    with closing(load(model, Placement(runner=runner))) as inspector:
        for result in inspect_files(inspector, [str(path) for path in samples]):
            if isinstance(result, InputError):
                raise result
            verdicts.append(result)
    return verdicts
