"""A model folder, whether it is given as a folder or as a bundle."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.core.errors import InputError


@contextmanager
def model_folder(path: Path) -> Iterator[Path]:
    """A bundle is checked for damage and unpacked to a folder that lasts as long as the block.

    Whose signature it carries matters only to a station, which checks that when it installs.
    """
    if path.is_dir():
        yield path
        return
    if not path.is_file():
        raise InputError(f"{path} does not exist; give a model folder or a bundle")
    # Imported here so that opening a folder does not wait for the cryptography library.
    from edge.bundle import archive, signature

    with tempfile.TemporaryDirectory(prefix="shadeline-") as scratch:
        folder = Path(scratch) / path.name  # Messages about the folder then name the bundle.
        with path.open("rb") as file:
            signature.verify(file, str(path))
            archive.unpack(file, str(path), folder, synced=False)
        yield folder
