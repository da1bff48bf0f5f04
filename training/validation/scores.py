"""Score verdicts against what a person decided."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from edge.bundle.opening import model_folder
from edge.checks.check import Placement
from edge.checks.verdict import Verdict
from edge.core import store
from edge.core.errors import InputError
from edge.core.settings import RunnerName
from edge.inspector import load
from training.fabric.graded_table import read_graded
from training.stone.dataset import read_dataset
from training.validation.flaws import GOOD, SurfaceScore, read_flaw_folders, score_surface
from training.validation.seen import read_seen, sample_digest

FABRIC_CLASSES = ("pass", "reject", "1", "2", "3", "4", "5")


@dataclass(frozen=True)
class ClassScore:
    samples: int
    right: int
    outcomes: dict[str, int]


@dataclass(frozen=True)
class HeldOut:
    """Samples that none of some models was trained on."""

    kind: str
    labels: dict[Path, str]
    left_out: int


@dataclass(frozen=True)
class Evaluation:
    classes: dict[str, ClassScore]
    right: list[bool]  # For each sample
    surface: SurfaceScore | None

    @property
    def accuracy(self) -> float:
        return sum(self.right) / len(self.right)


def read_held_out(models: Sequence[Path], source: Path) -> HeldOut:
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
    labelled = read_flaw_folders(source) if _is_of_flaws(source, kind) else None
    if labelled is None and kind == "surface":
        raise InputError(f"{source} has no folder test/{GOOD}; add it, and test/KIND for each flaw")
    kind, labelled = ("surface", labelled) if labelled else (kind, _read_labelled(source, kind))
    unseen = {path: label for path, label in labelled.items() if sample_digest(path) not in seen}
    if not unseen:
        raise InputError(f"every sample in {source} was used in training; capture new ones")
    return HeldOut(kind, unseen, len(labelled) - len(unseen))


def _is_of_flaws(source: Path, kind: str) -> bool:
    """A stone's class may be named good too, so there only the test folder says so."""
    return source.is_dir() and (kind != "stone" or (source / "test" / GOOD).is_dir())


def evaluate(
    model: Path, held_out: HeldOut, runner: RunnerName, bits: int | None = None
) -> Evaluation:
    right, verdicts, by_class = [], [], defaultdict(list)
    with closing(load(model, Placement(runner=runner, bits=bits))) as inspector:
        of_flaws = held_out.kind == "surface" and inspector.model.surface is not None
        results = inspector.inspect_files(list(map(str, held_out.labels)))
        for label, result in zip(held_out.labels.values(), results, strict=True):
            if isinstance(result, InputError):
                raise result
            verdicts.append(verdict := result[0])
            right.append(_is_right(held_out.kind, label, verdict))
            by_class[label].append((right[-1], verdict.outcome))
    classes = {}
    for name, own in sorted(by_class.items()):
        hits, outcomes = zip(*own, strict=True)
        classes[name] = ClassScore(len(own), sum(hits), dict(Counter(outcomes)))
    surface = score_surface(held_out.labels, verdicts) if of_flaws else None
    return Evaluation(classes, right, surface)


def _read_labelled(source: Path, kind: str) -> dict[Path, str]:
    """A folder per class, or for fabric also a table with a grade for each sample."""
    if kind == "fabric" and source.is_file():
        rows = read_graded(source, None)
        labelled = {row.path: str(row.grade) for row in rows if row.grade}
        if not labelled:
            raise InputError(f"{source} has no grades; add a grade column, from 1 to 5")
        return labelled
    dataset = read_dataset(source, held_out=True)
    if kind == "fabric" and (odd := set(dataset.classes) - set(FABRIC_CLASSES)):
        raise InputError(
            f"{source / min(odd)} is no fabric class; name the folders pass and reject, or 1 to 5"
        )
    names = [dataset.classes[label] for label in dataset.labels]
    return dict(zip(dataset.paths, names, strict=True))


def _is_right(kind: str, label: str, verdict: Verdict) -> bool:
    if kind == "surface":
        return (verdict.outcome == "pass") == (label == GOOD)
    if kind != "fabric":
        return verdict.label == label
    if label == "reject":  # A part that is held for review does not reach the customer either.
        return verdict.outcome in ("reject", "review")
    return label in (verdict.outcome, str(verdict.grade))


def compare(new: Sequence[bool], old: Sequence[bool]) -> tuple[int, int, float]:
    """Samples that only the new model has right, only the old, and McNemar's exact p-value."""
    from scipy.stats import binomtest

    pairs = Counter(zip(new, old, strict=True))
    gained, lost = pairs[True, False], pairs[False, True]
    return gained, lost, float(binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0
