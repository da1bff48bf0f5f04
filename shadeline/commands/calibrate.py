"""The command that calibrates the camera and lamps."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edge.core.errors import InputError
from shadeline.commands.groups import app
from shadeline.output import GlossOption, JsonFlag, note, report
from shadeline.stations import at_stations, open_station
from shadeline.technician import StartBelt, Terminal, is_attended

if TYPE_CHECKING:
    from edge.calibration.fitting import CalibrationFit
    from edge.core.arrays import Array


@app.command()
@at_stations(asks=True, writes={"output": ("manifest.json",)})
def calibrate(
    shots: Annotated[
        Path | None,
        typer.Argument(help="SHOTS/<lamp>/chart*, white*, dark*, belt*, swatch*; or one image."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The calibration folder to write.")
    ] = None,
    station: Path | None = None,
    bayer: Annotated[
        Literal["RGGB", "BGGR", "GRBG", "GBRG"] | None,
        typer.Option(case_sensitive=False, help="The order of raw frames."),
    ] = None,
    encoding: Annotated[
        Literal["linear", "srgb"] | None,
        typer.Option(case_sensitive=False, help="Default: linear if raw, else srgb."),
    ] = None,
    bits: Annotated[int | None, typer.Option(min=8, max=16, help="Of the sensor.")] = None,
    reference: Annotated[
        Path | None, typer.Option(help="The chart's own spectra or Lab. Default: ColorChecker.")
    ] = None,
    gloss: GlossOption = None,
    corners: Annotated[
        str | None,
        typer.Option(help="x,y of the patch area at dark skin, bluish green, black and white."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what it would do, and keep the old calibration.")
    ] = False,
    start_belt: StartBelt = False,
    as_json: JsonFlag = False,
) -> None:
    """Calibrate from a 24-patch chart; with --station and no SHOTS, through its own camera."""
    from edge.calibration.chart_reference import read_reference
    from edge.calibration.scene import Scene
    from edge.calibration.shot_files import calibrate_from_files
    from edge.core import store
    from edge.files.images import encode_image
    from edge.products.listing import after_calibrating

    folder, config = open_station(station) if station else (None, None)
    output = output or (folder.calibration if folder else None)
    if output is None:
        raise InputError("say where the calibration goes: give -o FOLDER or --station DIR")
    store.check_replaceable(output, "calibration")
    if real := config is not None and config.devices == "real":
        config.scene.check_references()
    reflectances = None
    if reference:
        reflectances, taken = read_reference(reference, gloss)
        note(taken)
    placed = _parse_corners(corners) if corners else None
    if shots is None:
        if folder is None:
            raise InputError("there is nothing to calibrate from; give SHOTS or --station DIR")
        from edge.app.devices import open_bench
        from edge.commissioning.live_shots import ShotTaker

        with open_bench(folder, Terminal(start_belt)) as bench:
            ShotTaker(bench, folder.view).take(shots := folder.shots)
    given = {"bayer": bayer, "encoding": encoding, "bits": bits}
    stated = {name: value for name, value in given.items() if value is not None}
    fit = calibrate_from_files(
        shots, config.scene if config else Scene(), stated, placed, reflectances
    )
    if real:
        fit.calibration.check_references()
    products = {}
    if folder and config and output == folder.calibration:
        products = after_calibrating(folder, fit.calibration, config.models.runner)
        _tell_of(products, ask=is_attended() and not dry_run)
    if not dry_run:
        fit.calibration.save(output, None if fit.picture is None else encode_image(fit.picture))
    _report(fit, None if dry_run else output, products, as_json)


def _tell_of(products: dict[str, str | None], ask: bool) -> None:
    """Before the old calibration is replaced."""
    if kept := [name for name, problem in products.items() if problem is None]:
        note(f"These run on with the new calibration: {', '.join(kept)}.")
    for name, problem in products.items():
        if problem:
            note(f"Warning: {name} will not run with it: {problem}.")
    if ask and any(products.values()) and not Terminal().confirms("Replace the calibration?"):
        raise InputError("the old calibration is kept; nothing has changed")


def _parse_corners(text: str) -> "Array":
    import re

    import numpy as np

    numbers = re.findall(r"-?\d+(?:\.\d+)?", text)
    if len(numbers) != 8:
        raise InputError('--corners needs eight numbers, as in "40,30 600,30 600,400 40,400"')
    return np.array(numbers, float).reshape(4, 2)


def _report(
    fit: "CalibrationFit", output: Path | None, products: dict[str, str | None], as_json: bool
) -> None:
    from edge.calibration.model import PICTURE

    manifest = fit.calibration.manifest
    if manifest.fused:
        how = f"{len(manifest.lamps)} lamps fused; one lamp alone gives {fit.plain_de00:.2f}"
    elif len(manifest.lamps) > 1 and manifest.repeatability is None:
        how = "each lamp by itself; repeat the chart shots so that they can be fused"
    else:
        how = "a 3x3 matrix"
    values = {
        "calibration": manifest.id,
        "held_out_de00": fit.held_out_de00,
        "lamps": manifest.lamps,
        "fused": manifest.fused,
        "difference_error": fit.difference_error,
        "products": products,
        "picture": str(output / PICTURE) if output and fit.picture is not None else None,
    }
    if fit.picture is None:
        saved = f"Wrote {output}" if output else "The calibration was not saved"
        return report(as_json, values, f"{saved}. A mono camera serves surface products alone.")
    lines = (
        f"Held-out error {fit.held_out_de00:.2f} dE00 ({how}).",
        f"A difference of 1 dE00 is usually measured to {fit.difference_error:.2f}.",
        f"Wrote {output}; look at {PICTURE} there to see the patches that were read."
        if output
        else "The calibration was not saved.",
    )
    report(as_json, values, "\n".join(lines))
