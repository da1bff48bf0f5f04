"""Commands that run the line."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from edge.core.errors import InputError
from edge.core.folder import StationFolder
from shadeline.commands.groups import app
from shadeline.output import JsonFlag, report
from shadeline.stations import at_stations
from shadeline.technician import StartBelt, Terminal


@app.command()
def demo(
    name: Annotated[Literal["fabric", "stone", "recipe"], typer.Argument()] = "fabric",
    source: Annotated[
        Path | None, typer.Argument(help="stone: your own images, a folder for each class.")
    ] = None,
    parts: Annotated[int | None, typer.Option(min=1, help="How many parts to run.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same parts.")] = 0,
    faults: Annotated[
        list[str] | None,
        typer.Option(
            "--fault", metavar="NAME[=AMOUNT]", help="Rehearse a fault; `list` names them."
        ),
    ] = None,
    cloth: Annotated[bool, typer.Option("--cloth", help="fabric: continuous, not pieces.")] = False,
    pattern: Annotated[
        Literal["stripes", "checks", "dots", "print", "melange", "denim"] | None,
        typer.Option(help="fabric: patterned pieces, not plain."),
    ] = None,
    live: Annotated[
        bool, typer.Option("--live", help="Keep the line running, with its page, until Ctrl+C.")
    ] = False,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Where the model, station and picture go.")
    ] = Path("shadeline-demo"),
    as_json: JsonFlag = False,
) -> None:
    """Calibrate, train and run a simulated line, and score it."""
    from importlib import import_module

    from shadeline.demos.options import DemoOptions

    for text in faults or ():
        from edge.simulator.faults import FAULTS, parse_fault

        if text == "list":
            for key, fault in FAULTS.items():
                words = fault.words.format(f"{fault.amount:g}")
                report(as_json, {"fault": key, "words": words}, f"{key:22}{words}")
            return
        parse_fault(text)
    if (faults and name == "recipe") or (cloth and name != "fabric"):
        raise InputError(
            f"the {name} demo takes no {'--cloth' if cloth else '--fault'}; leave it out"
        )
    if live and (name == "recipe" or parts):
        raise InputError(
            "--live keeps a fabric or stone line running; leave out recipe and --parts"
        )
    if pattern and (cloth or name != "fabric"):
        raise InputError("only the fabric demo's pieces take a --pattern; leave it out")
    module = import_module(f"shadeline.demos.{name}")
    output.mkdir(parents=True, exist_ok=True)
    module.run(
        DemoOptions(output, parts, seed, as_json, source, tuple(faults or ()), cloth, pattern, live)
    )


@app.command()
def run(
    config: Annotated[Path, typer.Argument(help="The station's TOML file.")],
    as_json: JsonFlag = False,
) -> None:
    """Run a station until it is stopped."""
    from edge.core.workers import QueueWorker, stop_signals

    # A reader that stalls loses lines, and holds up nothing; the records lose none.
    printer = QueueWorker[Any](
        "printer", lambda record, _: report(True, record.as_json(), ""), 10_000
    )
    listeners = [lambda record, _: printer.offer(record)] if as_json else []
    with stop_signals() as stop:
        from edge.app.service import run_station

        try:
            counts, fates = run_station(config, stop, listeners)
        finally:
            printer.close(2.0)
    values = {"parts": counts.parts, **vars(counts)}
    text = _listed(values) + (f"\nOn the simulated belt: {_listed(fates)}" if fates else "")
    report(as_json, {**values, "simulated_belt": fates or None}, text)


@app.command()
@at_stations(several=True)
def status(station: Path, as_json: JsonFlag = False) -> None:
    """Show what a station is doing."""
    from edge.app.overview import overview

    values = overview(StationFolder.existing(station))
    report(as_json, values, _in_words(values))


@app.command()
@at_stations(asks=True)
def mode(
    mode: Annotated[
        Literal["inspect", "shadow", "bypass"],
        typer.Argument(help="shadow grades but rejects nothing; bypass neither."),
    ],
    station: Path,
    start_belt: StartBelt = False,
    as_json: JsonFlag = False,
) -> None:
    """Put a station in shadow or bypass, or back to inspecting."""
    from edge.app.config import write_mode
    from edge.station.liveness import read_status
    from edge.station.permit import check_mode_change

    folder = StationFolder.existing(station)
    check_mode_change(read_status(folder), mode, Terminal(start_belt).permits_belt)
    write_mode(folder.config, mode)
    report(as_json, {"mode": mode}, f"The mode is now {mode}.")


@app.command()
@at_stations(asks=True)
def resume(station: Path, start_belt: StartBelt = False, as_json: JsonFlag = False) -> None:
    """Let the belt run again, after mending the gate, encoder or sensor that stopped it."""
    from edge.station import permit

    permit.resume(StationFolder.existing(station), Terminal(start_belt).permits_belt)
    report(as_json, {"resumed": True}, "The belt may run again.")


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


def _in_words(values: dict[str, Any]) -> str:
    from edge.core.events import one_line

    lines = [f"{values['state']}: {values['reason']}".removesuffix(": ")]
    if values["state"] in ("fault", "stopped") and values["mode"] != "inspect":
        lines.append(f"mode: {values['mode']}, so every part passes")
    names = ("active", "product", "lot", "roll", "calibration", "runner")
    values = {**values, "active": values["deciding"] or values["starts_with"]}
    lines += [f"{name}: {values[name]}" for name in names if values[name]]
    if values["state"] != "stopped":
        lines.append(_listed(values["counts"]))
        belt = "simulated belt" if values["simulated"] else "belt"
        lines.append(
            f"{belt}: {values['position_mm'] / 1e3:.1f} m, {values['speed_mm_s']:.0f} mm/s"
        )
        lines += [f"warning: {text}" for text in values["warnings"] if text != values["reason"]]
    return "\n".join(map(one_line, [*lines, f"Shadeline {values['version']}"]))
