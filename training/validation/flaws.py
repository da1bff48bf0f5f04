"""Score a search for flaws: by picture, and by whether its boxes fall on the masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.checks.verdict import Verdict
from edge.core.errors import InputError
from edge.files.images import image_files, read_image
from edge.files.masks import is_mask_folder
from training.collection.samples import samples_under

GOOD = "good"
FALSE_ALARMS = 0.02
_MASK_FOLDERS = ("masks", "ground_truth")


@dataclass(frozen=True)
class SurfaceScore:
    auroc: float
    caught_at_2_percent: float  # With the limit put where 2% of these good pictures pass it
    caught: float  # With the model's own limit
    good_held: float
    on_mask: float | None  # Of the caught that have a mask, those with a box on it

    def __str__(self) -> str:
        boxes = (
            "" if self.on_mask is None else f", {self.on_mask:.0%} of them with a box on the mask"
        )
        return (
            f"Surface: AUROC {self.auroc:.3f}, and {self.caught_at_2_percent:.0%} caught at 2% "
            f"false alarms. At its own limit {self.caught:.0%} were caught{boxes}, and "
            f"{self.good_held:.1%} of the good held back."
        )


def read_flaw_folders(source: Path) -> dict[Path, str] | None:
    """Each sample's kind, from test/good and test/<kind>. None if the folder is not laid out so."""
    tests = source / "test" if (source / "test" / GOOD).is_dir() else source
    if not (tests / GOOD).is_dir():
        return None
    kinds = [each for each in sorted(tests.iterdir()) if each.is_dir() and each.name[0] != "."]
    kinds = [each for each in kinds if not is_mask_folder(each.name)]
    if len(kinds) < 2:
        raise InputError(f"{tests} holds good pictures alone; add a folder for each kind of flaw")
    return {path: kind.name for kind in kinds for path in samples_under(kind)}


def score_surface(labels: dict[Path, str], verdicts: Sequence[Verdict]) -> SurfaceScore | None:
    """None without both good and flawed pictures. One that was not searched counts as held."""
    scores = np.array([np.inf if each.surface is None else each.surface for each in verdicts])
    is_good = np.array([label == GOOD for label in labels.values()])
    good, flawed = np.sort(scores[is_good]), scores[~is_good]
    if not len(good) or not len(flawed):
        return None
    ranks = np.searchsorted(good, flawed, "left") + np.searchsorted(good, flawed, "right")
    hits = [
        _on_mask(path, verdict)
        for (path, label), verdict, score in zip(labels.items(), verdicts, scores, strict=True)
        if label != GOOD and score > 1
    ]
    known = [hit for hit in hits if hit is not None]
    return SurfaceScore(
        auroc=float(ranks.mean() / 2 / len(good)),
        caught_at_2_percent=float(
            np.mean(flawed > np.quantile(good.clip(0, 1e9), 1 - FALSE_ALARMS))
        ),
        caught=float(np.mean(flawed > 1)),
        good_held=float(np.mean(good > 1)),
        on_mask=float(np.mean(known)) if known else None,
    )


def _on_mask(path: Path, verdict: Verdict) -> bool | None:
    roots = path.parent.parent, path.parent.parent.parent
    folders = [root / name / path.parent.name for root in roots for name in _MASK_FOLDERS]
    masks = (each for folder in folders if folder.is_dir() for each in image_files(folder))
    found = next((each for each in masks if each.stem in (path.stem, f"{path.stem}_mask")), None)
    if found is None and (beside := path.with_name(f"{path.stem}_mask.png")).is_file():
        found = beside
    if found is None:
        return None
    mask = np.atleast_3d(read_image(found).pixels)[..., 0]
    mask = mask > mask.max() // 2
    return any(
        mask[y : y + high, x : x + wide].any()
        for x, y, wide, high in (f.box for f in verdict.flaws)
    )
