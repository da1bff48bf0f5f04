"""Commands that take a station from its box to a running line."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from shadeline.commands.groups import app
from shadeline.output import JsonFlag, note, report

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
    from edge.bundle.trust import read_public_key
    from edge.commissioning.template import check_unused, make_station
    from edge.station.config import StationConfig
    from edge.station.folder import StationFolder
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
def benchmark(
    sizes: Annotated[
        list[Size] | None, typer.Option("--size", help="Only this size. Default: all.")
    ] = None,
    formats: Annotated[
        list[Format] | None, typer.Option("--format", help="Only this format. Default: all.")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="The median of this many is shown.")] = 15,
    as_json: JsonFlag = False,
) -> None:
    """Time frame to verdict on this machine, beside the fabric paper's recipe."""
    from itertools import product

    from edge.gpu import find_gpu
    from shadeline import speed

    gpu = find_gpu()
    note(f"GPU: {gpu.name if gpu else 'none found'}\n{speed.TABLE_HEAD}")
    for size, form in product(sizes or Size, formats or Format):
        width, height = speed.SIZES[size.value]
        case = speed.make_case(width, height, speed.FORMATS[form.value])
        timings = {"cpu": speed.time_on_cpu(case, repeats)}
        if gpu:
            timings["gpu"] = speed.time_on_gpu(case, gpu, repeats)
        for device, ms in timings.items():
            where = {"width": width, "height": height, "format": form.value, "device": device}
            text = speed.table_line(f"{width}x{height} {form.value}", device, ms)
            report(as_json, {**where, "paper_ms": None, **ms}, text)
