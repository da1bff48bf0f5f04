"""How well a model sorts the tiles that it was not trained on."""

import io
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_fscore_support

from edge.core.arrays import Array

_SUSPECTS = 10
_Z_95 = 1.96
_MOST_NUMBERED = 20  # Classes in a confusion matrix that has room for counts


@dataclass(frozen=True)
class Assessment:
    classes: list[str]
    paths: list[Path]
    labels: Array
    groups: Array
    scores: Array  # Each from a model that never saw the image's group
    method: str  # In words

    @cached_property
    def confusion(self) -> Array:
        """[true class, predicted class]"""
        counts = np.zeros((len(self.classes),) * 2, int)
        np.add.at(counts, (self.labels, self.scores.argmax(axis=1)), 1)
        return counts

    @property
    def accuracy(self) -> float:
        return float(self.confusion.trace() / len(self.labels))

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%, counting a group once: its images are no independent trials."""
        p, spread = self.accuracy, _Z_95**2 / len(np.unique(self.groups))
        half = np.sqrt(spread * p * (1 - p) + spread**2 / 4)
        low, high = np.clip((p + spread / 2 + np.array([-half, half])) / (1 + spread), 0, 1)
        return min(float(low), p), max(float(high), p)

    def close_calls(self, margin: float) -> Array:
        second, best = np.sort(self.scores, axis=1)[:, -2:].T
        return np.asarray(best - second < margin)

    def per_class(self) -> dict[str, dict[str, float]]:
        columns = precision_recall_fscore_support(
            self.labels,
            self.scores.argmax(axis=1),
            labels=range(len(self.classes)),
            zero_division=0,
        )
        return {
            name: {"precision": float(p), "recall": float(r), "f1": float(f1), "images": int(n)}
            for name, p, r, f1, n in zip(self.classes, *columns, strict=True)
        }

    def suspects(self) -> list[dict[str, Any]]:
        """The images most likely mislabelled, the surest first."""
        leads = self.scores.max(axis=1) - self.scores[np.arange(len(self.labels)), self.labels]
        return [
            {
                "path": str(self.paths[row]),
                "label": self.classes[self.labels[row]],
                "looks_like": self.classes[self.scores[row].argmax()],
                "lead": round(float(leads[row]), 3),
            }
            for row in np.argsort(-leads)[:_SUSPECTS]
            if leads[row] > 0
        ]

    def draw_confusion(self, axes: Axes) -> None:
        shares = self.confusion / np.maximum(self.confusion.sum(axis=1, keepdims=True), 1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        places = range(len(self.classes))
        names = [name if len(name) <= 24 else f"{name[:23]}…" for name in self.classes]
        axes.set_xticks(places, names, rotation=45, ha="right", parse_math=False)
        axes.set_yticks(places, names, parse_math=False)
        axes.set(xlabel="Sorted as", ylabel="Labelled", title=f"{self.accuracy:.1%} right")
        for row, column in np.argwhere(self.confusion) if len(places) <= _MOST_NUMBERED else ():
            ink = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, self.confusion[row, column], ha="center", va="center", color=ink)

    def confusion_png(self) -> bytes:
        side_in = min(3.5 + 0.3 * len(self.classes), 20)
        figure = Figure(figsize=(side_in, side_in), layout="constrained")
        self.draw_confusion(figure.subplots())
        png = io.BytesIO()
        figure.savefig(png, format="png")
        return png.getvalue()
