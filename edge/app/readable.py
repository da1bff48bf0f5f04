"""Whether this release can open all that a station holds. The installer asks before it switches."""

import sys
from pathlib import Path

from edge.core.errors import InputError
from edge.records.reader import RecordReader


def check_readable(root: Path) -> None:
    """Changes nothing. Raises InputError at the first thing that cannot be read.

    The installer also runs this file under releases that are older than it.
    """
    if (root / "records" / "records.sqlite").exists():
        with RecordReader(root / "records"):
            pass
    from edge.app.config import load_config
    from edge.calibration.model import station_calibration
    from edge.core.folder import StationFolder
    from edge.inspector import open_model
    from edge.products.state import read_state
    from edge.station.permit import read_stop
    from edge.station.watch.verification import read_verification

    station = StationFolder(root)
    load_config(station.config)
    for read in (station_calibration, read_stop, read_verification):
        read(station)
    for product in read_state(station).products.values():
        open_model(station.bundles / product.versions[-1])


def compile_kernels(root: Path) -> None:
    """Beforehand, so that the line need not stand while this release does it at its first start."""
    from edge.app.config import load_config
    from edge.core.folder import StationFolder
    from edge.products.loading import check_alone
    from edge.products.state import read_state

    station = StationFolder(root)
    if active := read_state(station).active:
        check_alone(station, station.bundles / active, load_config(station.config).models.runner)


if __name__ == "__main__":
    try:
        check_readable(Path(sys.argv[1]))
        if "--compile" in sys.argv:
            compile_kernels(Path(sys.argv[1]))
    except (InputError, ImportError) as error:
        sys.exit(str(error).partition("; ")[0])
