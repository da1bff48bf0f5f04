"""Teaching a new shade at the station, from pieces on its own belt."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from edge.calibration.model import required_calibration
from edge.checks.specification import Specification
from edge.core.documents import plain_name
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.settings import RunnerName
from edge.imaging.frames import Frames
from edge.products.install import Flashed, install_stream
from edge.products.rules import Way
from edge.products.state import read_state
from export.keys import make_key, signing_key
from export.packing import export_bundle
from training.fabric.train import FabricFit, train_fabric


def teach_shade(
    station: StationFolder,
    name: str,
    pieces: Iterable[Frames],
    typed: Specification,
    runner: RunnerName,
    way: Way,
    again: bool,
) -> tuple[FabricFit, Flashed]:
    """`pieces` is not read until the name and the station are known to be fit."""
    name, calibration = plain_name(name), required_calibration(station)
    if not name:
        raise InputError("give the new shade a name")
    for known in read_state(station).products:
        if known.casefold() == name.casefold() and not (again and known == name):
            raise InputError(f"{known} is on the station already; choose another name")
    (first_name, first), *more = ((f"piece {at}", each) for at, each in enumerate(pieces, 1))
    fit = train_fabric(first, calibration, typed, name=first_name, more=more)
    if fit.verdict.outcome != "pass":
        raise InputError(f"not even these pieces would pass: {fit.verdict.reason}")
    with tempfile.TemporaryDirectory() as scratch:
        model, key, bundle = (Path(scratch, each) for each in ("model", "key", "bundle"))
        fit.save(model)
        make_key(key)  # For this bundle alone: no private key stays on a station.
        export_bundle(model, bundle, key, name)
        signer = signing_key(key).public_key().public_bytes_raw()
        with bundle.open("rb") as source:
            return fit, install_stream(station, source, name, runner, way, signer)
