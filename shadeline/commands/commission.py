"""Commands that take a station from its box to a running line."""

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shadeline.commands.groups import app
from shadeline.output import JsonFlag, note, report

if TYPE_CHECKING:
    from edge.core.folder import StationFolder

Station = Annotated[Path, typer.Option(metavar="DIR", help="The station's folder.")]
Size = Enum("Size", {name: name for name in ("vga", "2mp", "5mp", "20mp")})  # type: ignore[misc]
Format = Enum("Format", {name: name for name in ("bayer8", "bayer16", "srgb8", "srgb16")})  # type: ignore[misc]


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="The new station's folder.")],
    real: Annotated[
        bool, typer.Option("--real", help="Use a real camera and controller, not the simulator.")
    ] = False,
    trust: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE.pub", help="A public key to trust instead of your own."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a station folder with a commented configuration."""
    from edge.app.config import StationConfig
    from edge.app.template import check_unused, make_station
    from edge.bundle.trust import read_public_key
    from edge.core.folder import StationFolder
    from export.keys import signing_key

    station = StationFolder(folder)
    check_unused(station)
    keys = [read_public_key(path) for path in trust] if trust else [signing_key().public_key()]
    config = StationConfig(devices="real" if real else "simulator")
    trusted = make_station(folder, config, keys)
    report(
        as_json,
        {"station": str(folder), "config": str(station.config), "trusted": trusted},
        f"Wrote {station.config} for {'real devices' if real else 'the simulator'}, trusting key "
        f"{', '.join(trusted)}.\nNext: shadeline doctor --station {folder}",
    )


@app.command()
def doctor(station: Station, as_json: JsonFlag = False) -> None:
    """Try every part of a station, and state its top belt speed. Exits with 1 on a failure."""
    from edge.app.config import load_config
    from edge.commissioning.doctor import Doctor
    from edge.core.folder import StationFolder

    folder, failed = StationFolder(station), False
    for finding in Doctor(folder, load_config(folder.config)).examine():
        remedy = f"\n{'':<21}-> {finding.remedy}" if finding.remedy else ""
        text = f"{finding.result:<8}{finding.check:<13}{finding.detail}{remedy}"
        report(as_json, vars(finding), text)
        failed |= finding.result == "failed"
    raise typer.Exit(int(failed))


def take_live_shots(folder: "StationFolder") -> Path:
    """For `calibrate --station`. The shots stay in the station's folder."""
    from edge.commissioning.live_shots import ShotTaker
    from edge.commissioning.looks import VIEW
    from edge.commissioning.staging import open_stage
    from edge.core import store
    from shadeline.technician import Terminal

    shots, view = folder.root / "shots", folder.live / VIEW
    store.check_replaceable(shots, "shots")
    with open_stage(folder, Terminal()) as stage:
        note(f"Each try is saved as {view}, with clipping in red.")
        ShotTaker(stage, view).take(shots)
    return shots


@app.command()
def repeatability(
    station: Station,
    passes: Annotated[int, typer.Option(min=4, max=100, help="Times to measure it.")] = 10,
    tolerance: Annotated[
        float | None, typer.Option(min=0.01, help="Default: the active product's, else 1.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure one swatch several times, and find the tightest tolerance that the station holds."""
    from edge.checks.shade.inspector import FabricInspector
    from edge.checks.shade.job import FabricJob
    from edge.commissioning.repeatability import repeatability_of
    from edge.commissioning.staging import open_stage
    from edge.commissioning.standard import fabric_product, station_calibration
    from edge.core.folder import StationFolder
    from shadeline.technician import Terminal
    from training.fabric.train import train_fabric

    folder = StationFolder(station)
    calibration, product = station_calibration(folder), fabric_product(folder)
    job = product.model.manifest.job if product else FabricJob()
    tolerance = tolerance or job.tolerance
    with open_stage(folder, Terminal(), calibration) as stage:
        samples = stage.passes("standard", passes, calibration.lamps)
    # Only colours are read, so a wide tolerance keeps an uneven swatch from being refused.
    lenient = job.model_copy(update={"tolerance": 5.0})
    taught = train_fabric(samples[0], calibration, lenient, name="the swatch")
    inspector = FabricInspector(taught.model)
    found = repeatability_of([inspector.inspect(frames) for frames in samples], job.formula)
    resolves = found.tightest_tolerance <= tolerance
    values = {"tightest_tolerance": found.tightest_tolerance, "tolerance": tolerance}
    report(
        as_json,
        {**vars(found), **values, "formula": job.formula, "resolves": resolves},
        f"Over {passes} passes a zone varies by {found.spread:.3f} ({job.formula}), at worst "
        f"{found.worst:.3f}.\nOn this shade the station holds a tolerance of "
        f"{found.tightest_tolerance:.2f} or more; yours is {tolerance:g}.",
    )
    if not resolves:
        note(
            "Warning: the tolerance is tighter than the station can resolve; widen it, or use more "
            "light or bits, slow the belt, and check scene.white and scene.mm_per_px."
        )


@app.command()
def remeasure(
    station: Station,
    sample: Annotated[
        Path | None, typer.Argument(help="A sample from capture. Default: use the camera.")
    ] = None,
    product: Annotated[str | None, typer.Option(help="Default: the active one.")] = None,
    anyway: Annotated[
        bool, typer.Option("--anyway", help="Accept a piece that reads far from the taught one.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Measure a fabric standard again, after a change of camera, lamps or calibration."""
    from edge.commissioning.staging import shoot_standard
    from edge.commissioning.standard import fabric_product, measure_again, station_calibration
    from edge.core.errors import InputError
    from edge.core.folder import StationFolder
    from edge.files.images import read_sample
    from shadeline.technician import Terminal

    folder = StationFolder(station)
    calibration, chosen = station_calibration(folder), fabric_product(folder, product)
    if chosen is None:
        raise InputError(
            "only a fabric product has a standard; flash one, or name it with --product"
        )
    if sample:
        frames = read_sample(sample)
    else:
        frames = shoot_standard(folder, chosen.name, calibration, Terminal())
    verdict, shift_de00 = measure_again(folder, chosen, calibration, frames, anyway)
    report(
        as_json,
        {"product": chosen.name, "lab": verdict.lab, "shift_de00": shift_de00},
        f"Measured the standard of {chosen.name} again: {shift_de00:.2f} dE00 from before.",
    )
    if chosen.model.grader:
        note(
            "Warning: the formula now decides, since the RVFL knew the old optics; train it again."
        )


@app.command()
def benchmark(
    sizes: Annotated[
        list[Size] | None, typer.Option("--size", help="Only this size. Default: all.")
    ] = None,
    formats: Annotated[
        list[Format] | None, typer.Option("--format", help="Only this format. Default: all.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, help="Each has 8 calls of every side.")] = 5,
    as_json: JsonFlag = False,
) -> None:
    """Time frame to verdict on this machine, beside the fabric paper's recipe."""
    from itertools import product

    from edge.gpu.device import find_gpu
    from training.speed import timing as speed

    gpu = find_gpu()
    note(f"GPU: {gpu.name if gpu else 'none found'}\n{speed.TABLE_HEAD}")
    for size, form in product(sizes or Size, formats or Format):
        width, height = speed.SIZES[size.value]
        case = speed.make_case(width, height, speed.FORMATS[form.value])
        timings = {"cpu": speed.time_on_cpu(case, rounds)}
        if gpu:
            timings["gpu"] = speed.time_on_gpu(case, gpu, rounds)
        for device, ms in timings.items():
            where = {"width": width, "height": height, "format": form.value, "device": device}
            text = speed.table_line(f"{width}x{height} {form.value}", device, ms)
            report(as_json, {**where, "paper_ms": None, **ms}, text)
