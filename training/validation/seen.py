"""Which samples a model was trained on, so that they are never counted as held out."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from edge.files.images import image_files

SEEN = "seen.txt"


def sample_digest(path: Path) -> str:
    """Of the files' bytes, so it survives a move or a new name."""
    files = image_files(path) if path.is_dir() else [path]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def seen_file(samples: Iterable[Path]) -> dict[str, bytes]:
    """To save with a model."""
    return {SEEN: "\n".join(sorted(map(sample_digest, samples))).encode()}


def read_seen(model_folder: Path) -> set[str]:
    path = model_folder / SEEN
    return set(path.read_text().split()) if path.exists() else set()
