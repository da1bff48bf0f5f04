"""Commands that take a station from its box to a running line."""

from enum import Enum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from edge.core.errors import InputError
from edge.core.folder import StationFolder
from shadeline.commands.groups import app
from shadeline.output import Bits, JsonFlag, note, report
from shadeline.stations import at_stations
from shadeline.technician import StartBelt, Terminal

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
    from edge.app.config import new_config
    from edge.app.template import check_unused, make_station
    from edge.bundle.trust import read_public_key
    from export.keys import signing_key

    station = StationFolder(folder)
    check_unused(station)
    keys = [read_public_key(path) for path in trust] if trust else [signing_key().public_key()]
    config = new_config(devices="real" if real else "simulator")
    trusted = make_station(folder, config, keys)
    report(
        as_json,
        {"station": str(folder), "config": str(station.config), "trusted": trusted},
        f"Wrote {station.config} for {'real devices' if real else 'the simulator'}, trusting key "
        f"{', '.join(trusted)}.\nNext: shadeline doctor --station {folder}",
    )


@app.command()
@at_stations(several=True, asks=True, writes={"output": ()}, suffix=".txt")
def doctor(
    station: Path,
    exercise: Annotated[
        bool,
        typer.Option("--exercise", help="Also try each gate, lamp and sensor."),
    ] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write a text file to send for help.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Try every part of a station, and state its top belt speed. Exits with 1 on a failure."""
    from edge.app import support
    from edge.app.config import load_config
    from edge.app.devices import open_bench
    from edge.commissioning.diagnosis import Diagnosis
    from edge.commissioning.doctor import Doctor

    folder, findings = StationFolder.existing(station), []
    if output:
        support.check_output(output)
    try:
        config = load_config(folder.config)
    except InputError as error:
        if output is None:
            raise
        examination = iter([Diagnosis.failure("settings", error, "correct station.toml")])
    else:
        replays = config.devices == "simulator" and config.simulator.replay
        bench = None if replays else partial(open_bench, folder, Terminal())
        examination = Doctor(folder, config, bench, exercise).examine()
    for found in examination:
        report(as_json, vars(found), str(found))
        findings.append(found)
    if output:
        support.write(output, folder, findings)
        note(f"Wrote {output}. It holds no key, password or picture.")
    raise typer.Exit(int(any(found.result == "failed" for found in findings)))


@app.command()
@at_stations(asks=True)
def repeatability(
    station: Path,
    passes: Annotated[int, typer.Option(min=4, max=100, help="Times to measure it.")] = 10,
    tolerance: Annotated[
        float | None, typer.Option(min=0.01, help="Default: the active product's, else 1.")
    ] = None,
    start_belt: StartBelt = False,
    as_json: JsonFlag = False,
) -> None:
    """Measure one swatch several times, and find the tightest tolerance that the station holds."""
    from edge.app.devices import open_bench
    from edge.calibration.model import required_calibration
    from edge.checks.specification import USUAL_SHADE_LIMITS
    from edge.commissioning.standard import shade_product
    from training.fabric.repeatability import measure_repeatability

    folder = StationFolder.existing(station)
    calibration, product = required_calibration(folder), shade_product(folder)
    formula, usual = (product.specification if product else USUAL_SHADE_LIMITS).shade_limits()
    tolerance = tolerance or usual
    with open_bench(folder, Terminal(start_belt)) as bench:
        found = measure_repeatability(bench, calibration, passes, formula)
    resolves = found.tightest_tolerance <= tolerance
    values = {"tightest_tolerance": found.tightest_tolerance, "tolerance": tolerance}
    report(
        as_json,
        {**vars(found), **values, "formula": formula, "resolves": resolves},
        f"Over {passes} passes a zone varies by {found.spread:.3f} ({formula}), at worst "
        f"{found.worst:.3f}.\nOn this shade the station holds a tolerance of "
        f"{found.tightest_tolerance:.2f} or more; yours is {tolerance:g}.",
    )
    if not resolves:
        note(
            "Warning: the tolerance is tighter than the station can resolve; widen it, or use more "
            "light or bits, slow the belt, and check scene.white and scene.mm_per_px."
        )


@app.command()
@at_stations(asks=True)
def remeasure(
    station: Path,
    sample: Annotated[
        Path | None, typer.Argument(help="A sample from capture. Default: use the camera.")
    ] = None,
    product: Annotated[str | None, typer.Option(help="Default: the active one.")] = None,
    anyway: Annotated[
        bool, typer.Option("--anyway", help="Accept a piece that reads far from the taught one.")
    ] = False,
    bits: Bits = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure a fabric standard again, after a change of camera, lamps or calibration."""
    from edge.app.devices import shoot_standard
    from edge.commissioning import standard

    folder = StationFolder.existing(station)
    chosen = standard.required_shade_product(folder, product)
    frames = (
        standard.read_piece(folder, chosen, sample, bits)
        if sample
        else shoot_standard(folder, chosen.piece, Terminal())
    )
    lab, shift_de00 = standard.remeasure(folder, chosen, frames, anyway)
    report(
        as_json,
        {"product": chosen.name, "lab": lab, "shift_de00": shift_de00},
        f"Measured {chosen.piece} again: {shift_de00:.2f} dE00 from before.",
    )
    if chosen.model.grader:
        note(
            "Warning: the formula now decides, since the learnt correction knew the old optics; "
            "train it again."
        )


@app.command()
@at_stations(asks=True)
def verify(
    station: Path,
    sample: Annotated[
        Path | None, typer.Argument(help="A sample from capture. Default: use the camera.")
    ] = None,
    laid: Annotated[bool, typer.Option("--laid", help="It lies there now; do not ask.")] = False,
    bits: Bits = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure the running product's standard swatch, to prove the station. Exits with 1 if off."""
    from edge.app.devices import shoot_standard
    from edge.commissioning import verifying
    from edge.commissioning.standard import read_piece, required_shade_product
    from edge.station.watch.verification import REMEDY

    folder = StationFolder.existing(station)
    chosen = required_shade_product(folder, None)
    frames = (
        read_piece(folder, chosen, sample, bits)
        if sample
        else shoot_standard(folder, chosen.piece, Terminal(laid=laid))
    )
    done = verifying.verify(folder, chosen, frames)
    text = f"Measured {chosen.piece} {done.error_de00:.2f} dE00 off: "
    text += "the station is proven." if done.passed else f"grading stops; {REMEDY}."
    report(as_json, done.model_dump(include={"product", "error_de00", "passed"}), text)
    raise typer.Exit(int(not done.passed))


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
    from training.speed import timing

    gpu = find_gpu()
    note(f"GPU: {gpu.name if gpu else 'none found'}\n{timing.TABLE_HEAD}")
    for size, form in product(sizes or Size, formats or Format):
        width, height = timing.SIZES[size.value]
        case = timing.make_case(width, height, timing.FORMATS[form.value])
        timings = {"cpu": timing.time_on_cpu(case, rounds)}
        if gpu:
            timings["gpu"] = timing.time_on_gpu(case, gpu, rounds)
        for device, ms in timings.items():
            where = {"width": width, "height": height, "format": form.value, "device": device}
            text = timing.table_line(f"{width}x{height} {form.value}", device, ms)
            report(as_json, {**where, "paper_ms": None, **ms}, text)
