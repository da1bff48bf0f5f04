"""Commands that run the line."""

from enum import Enum
from pathlib import Path
from typing import Annotated, Any

import typer

from shadeline.commands.bundles import Ssh, Station
from shadeline.commands.groups import app
from shadeline.output import JsonFlag, report


class Demo(str, Enum):
    fabric = "fabric"
    stone = "stone"
    recipe = "recipe"


class Mode(str, Enum):
    inspect = "inspect"
    shadow = "shadow"
    bypass = "bypass"


@app.command()
def demo(
    name: Annotated[Demo, typer.Argument(help="What to show.")] = Demo.fabric,
    source: Annotated[
        Path | None, typer.Argument(help="stone: your own images, a folder for each class.")
    ] = None,
    parts: Annotated[int | None, typer.Option(min=1, help="How many parts to run.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same parts.")] = 0,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Where the model, station and picture go.")
    ] = Path("shadeline-demo"),
    as_json: JsonFlag = False,
) -> None:
    """Calibrate, train and run a simulated line, and score it."""
    from importlib import import_module

    from shadeline.demos.options import DemoOptions

    module = import_module(f"shadeline.demos.{name.value}")
    output.mkdir(parents=True, exist_ok=True)
    module.run(DemoOptions(output, parts, seed, as_json, source))


@app.command()
def run(
    config: Annotated[Path, typer.Argument(help="The station's TOML file.")],
    as_json: JsonFlag = False,
) -> None:
    """Run a station until it is stopped."""
    from collections import Counter
    from contextlib import closing

    from edge.app import service

    with service.stop_signals() as stop:
        from edge.app.config import load_config
        from edge.app.devices import open_devices
        from edge.core.folder import StationFolder
        from edge.outputs.log import EventLog
        from shadeline.printing import RecordPrinter

        path = StationFolder(config).config if config.is_dir() else config
        settings = load_config(path)
        real_clock = settings.simulator.clock == "real"
        with (
            open_devices(settings, path.parent, False, real_clock) as devices,
            closing(EventLog(settings.console)) as log,
            closing(RecordPrinter(as_json)) as printer,
        ):
            fates: Counter[str] = Counter()
            if devices.rig is not None:
                devices.rig.belt.on_passed = lambda passage: fates.update([passage.fate])
            station = service.serve(path, settings, devices, devices.rig, log, stop, printer.follow)
    counts = station.reporter.counts
    values = {"parts": counts.parts, **vars(counts)}
    text = _listed(values) + (f"\nOn the simulated belt: {_listed(fates)}" if fates else "")
    report(as_json, {**values, "simulated_belt": fates or None}, text)


@app.command()
def status(
    station: Station,
    ssh: Ssh = "ssh",
    as_json: JsonFlag = False,
) -> None:
    """Show what a station is doing."""
    from export.remote import parse_station

    remote = parse_station(station)
    values = remote.run(["status"], ssh)[-1] if remote else _local_status(Path(station))
    report(as_json, values, _in_words(values))


@app.command()
def mode(
    mode: Annotated[
        Mode, typer.Argument(help="shadow grades but rejects nothing; bypass neither.")
    ],
    station: Annotated[Path, typer.Option(help="A station's folder.")],
    as_json: JsonFlag = False,
) -> None:
    """Put a station in shadow or bypass, or back to inspecting."""
    from edge.app.config import write_mode
    from edge.core.folder import StationFolder

    write_mode(StationFolder(station).config, mode.value)
    report(as_json, {"mode": mode.value}, f"The mode is now {mode.value}.")


def _local_status(root: Path) -> dict[str, Any]:
    from dataclasses import asdict

    from edge.core.errors import InputError
    from edge.core.folder import StationFolder
    from edge.products.state import read_state
    from edge.station.status import read_status

    folder = StationFolder(root)
    if not folder.config.is_file() and not folder.trusted_keys.is_dir():
        raise InputError(f"{root} is not a station's folder; make one with shadeline init")
    live, job = read_status(folder), read_state(folder)
    # A running station takes up a new bundle a moment after it is flashed, or at a belt position.
    values = {**asdict(live), "active": job.active, "deciding": live.active}
    if live.active is None:
        values |= {"product": job.product, "lot": job.lot, "roll": job.roll}
    return values


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _in_words(values: dict[str, Any]) -> str:
    from edge.outputs.log import one_line

    lines = [f"{values['state']}: {values['reason']}".removesuffix(": ")]
    names = ("active", "product", "lot", "roll", "calibration", "runner")
    lines += [f"{name}: {values[name]}" for name in names if values[name]]
    if values["state"] != "stopped":
        lines.append(_listed(values["counts"]))
        belt = "simulated belt" if values["simulated"] else "belt"
        lines.append(
            f"{belt}: {values['position_mm'] / 1e3:.1f} m, {values['speed_mm_s']:.0f} mm/s"
        )
        lines += [f"warning: {text}" for text in values["warnings"] if text != values["reason"]]
    return "\n".join(map(one_line, lines))
