"""Score verdicts against what a person decided."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.checks.verdict import Verdict
from edge.colour.spectra import Viewing
from edge.core.errors import InputError
from training.fabric.graded_table import read_graded
from training.stone.dataset import read_dataset

FABRIC_CLASSES = ("pass", "reject", "1", "2", "3", "4", "5")


@dataclass(frozen=True)
class ClassScore:
    samples: int
    right: int
    outcomes: dict[str, int]


def read_labelled(source: Path, kind: str) -> dict[Path, str]:
    """A folder per class, or for fabric also a table with a grade for each sample."""
    if kind == "fabric" and source.is_file():
        rows = read_graded(source, Viewing())
        labelled = {row.path: str(row.grade) for row in rows if row.grade}
        if not labelled:
            raise InputError(f"{source} has no grades; add a grade column, from 1 to 5")
        return labelled
    dataset = read_dataset(source)
    if kind == "fabric" and (odd := set(dataset.classes) - set(FABRIC_CLASSES)):
        raise InputError(
            f"{source / min(odd)} is no fabric class; name the folders pass and reject, or 1 to 5"
        )
    names = [dataset.classes[label] for label in dataset.labels]
    return dict(zip(dataset.paths, names, strict=True))


def is_right(kind: str, label: str, verdict: Verdict) -> bool:
    if kind != "fabric":
        return verdict.label == label
    if label == "reject":  # A part that is held for review does not reach the customer either.
        return verdict.outcome in ("reject", "review")
    return label in (verdict.outcome, str(verdict.grade))


def score_classes(
    kind: str, labels: Sequence[str], verdicts: Sequence[Verdict]
) -> dict[str, ClassScore]:
    scores = {}
    for name in sorted(set(labels)):
        own = [verdict for label, verdict in zip(labels, verdicts, strict=True) if label == name]
        right = sum(is_right(kind, name, verdict) for verdict in own)
        scores[name] = ClassScore(len(own), right, dict(Counter(each.outcome for each in own)))
    return scores


def compare(new: Sequence[bool], old: Sequence[bool]) -> tuple[int, int, float]:
    """Samples that only the new model has right, only the old, and McNemar's exact p-value."""
    from scipy.stats import binomtest

    pairs = Counter(zip(new, old, strict=True))
    gained, lost = pairs[True, False], pairs[False, True]
    return gained, lost, float(binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0
