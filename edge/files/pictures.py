"""A folder that takes a picture for each of some samples."""

import itertools
from collections.abc import Iterable
from pathlib import Path

from edge.core.arrays import Array
from edge.files.images import write_image


class PictureFolder:
    """It never writes over a sample, nor one sample's picture over another's."""

    def __init__(self, folder: Path, samples: Iterable[str] = ()) -> None:
        self._folder, self._taken = folder, {Path(name).resolve() for name in samples}
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, sample: str, picture: Array) -> str:
        endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        paths = (self._folder / f"{Path(sample).stem}-marked{ending}.png" for ending in endings)
        path = next(path for path in paths if path.resolve() not in self._taken)
        self._taken.add(path.resolve())
        write_image(path, picture)
        return str(path)
