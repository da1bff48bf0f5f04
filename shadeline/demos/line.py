"""The part that the fabric and stone demos share: flash a model, run the line, and score it."""

import logging
import shutil
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

from edge.app.config import StationConfig, load_config, new_config
from edge.app.service import serve
from edge.app.simulation import LineStopped
from edge.app.station import Station
from edge.app.template import make_station
from edge.calibration.model import Calibration
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.workers import stop_signals
from edge.imaging.frames import PixelFormat
from edge.outputs.log import open_log
from edge.products.changes import change_job
from edge.products.install import install
from edge.records.reader import RecordReader
from edge.simulator.belt import Load, Passage
from edge.simulator.optics import Optics
from edge.simulator.rig import Rig
from edge.simulator.scoring import Score, score_run
from edge.station.health import CLEARING
from edge.station.liveness import holding
from export.keys import signing_key
from export.packing import export_bundle
from shadeline.demos.display import Display
from shadeline.demos.options import DemoOptions
from shadeline.demos.picture import draw_run
from shadeline.output import note, report

NAME = "shadeline demo"
WATCHABLE_PACE = 4.0
CLOTH_LENGTH_MM = 100.0


def run_on_line(
    options: DemoOptions,
    model_folder: Path,
    optics: Optics | PixelFormat,
    loads: Iterable[Load],
    calibration: Calibration | None = None,
) -> Score:
    display = Display(shown=not options.as_json)
    loads, pace = list(loads), WATCHABLE_PACE if display.live else 0
    config, folder = _flashed(options, model_folder, calibration, pace=pace, parts=len(loads))
    passages: list[Passage] = []
    rig = Rig(config, config.simulator, optics, loads)
    rig.belt.on_passed = passages.append
    logging.getLogger("edge").addHandler(logging.NullHandler())  # The display stands for the log.
    with (
        closing(rig),
        holding(folder.devices_lock),
        stop_signals() as stop,
        display,
        closing(rig.hardware()) as hardware,
    ):
        station = Station(folder.config, config, hardware)
        display.follow(station)
        try:
            serve(station, config, rig, stop)
        except LineStopped:
            if not options.faults:
                raise
    passages += rig.belt.past_the_gate()
    with RecordReader(folder.records) as reader:
        records = [stored.record for stored in reader.records()]
        score = score_run(passages, rig.sensed, records, reader.gaps())
        said = [
            each.text for _, each in reader.events() if each.kind in ("fault", "alarm", "warning")
        ]
    said = [text for text in dict.fromkeys(said) if text != CLEARING]
    for text in said if options.faults else ():
        note(f"The station said: {text}")
    picture = options.output / f"{model_folder.name}-run.png"
    draw_run(picture, passages, records, display.pictures, score)
    values = {**asdict(score), "said": said, "simulated": True, "picture": str(picture)}
    report(options.as_json, values, _in_words(score, picture, folder))
    return score


def run_live(
    options: DemoOptions,
    model_folder: Path,
    optics: Optics,
    loads: Iterable[Load],
    calibration: Calibration,
) -> None:
    config, folder = _flashed(options, model_folder, calibration)
    change_job(folder, lot="D-2231", roll="R-01" if options.cloth else None)
    note(f"Ctrl+C ends it. For a supervisor's PIN, run: shadeline pin --station {folder.root}")
    with (
        closing(Rig(config, config.simulator, optics, loads)) as rig,
        holding(folder.devices_lock),
        stop_signals() as stop,
        open_log(config.console),
        closing(rig.hardware()) as hardware,
    ):
        serve(Station(folder.config, config, hardware), config, rig, stop)


def _flashed(
    options: DemoOptions, model_folder: Path, calibration: Calibration | None, **simulator: object
) -> tuple[StationConfig, StationFolder]:
    config = new_config(
        name=NAME,
        belt={"cloth_length_mm": CLOTH_LENGTH_MM} if options.cloth else {},
        page={"enabled": options.live},
        simulator={"seed": options.seed, "faults": options.faults, **simulator},
    )
    folder = _fresh_station(options.output / f"{model_folder.name}-station", config)
    if calibration is not None:
        calibration.save(folder.calibration)
    bundle = options.output / f"{model_folder.name}.bundle"
    export_bundle(model_folder, bundle)
    note(f"Flashed bundle {install(folder, bundle).active}. Running the simulated line.")
    return config, folder


def _fresh_station(root: Path, config: StationConfig) -> StationFolder:
    folder = StationFolder(root)
    if folder.config.is_file() and load_config(folder.config).name == NAME:
        with holding(folder.devices_lock):
            shutil.rmtree(root)
    elif root.exists():
        raise InputError(f"{root} exists and is not a demo's; choose another --output")
    make_station(root, config, [signing_key().public_key()])
    return folder


def _in_words(score: Score, picture: Path, folder: StationFolder) -> str:
    sorted_wrongly = f", {score.wrongly_sorted} wrongly sorted" if score.wrongly_sorted else ""
    return (
        f"{score.parts} simulated parts, {score.good} clearly good and {score.bad} clearly bad: "
        f"{score.wrongly_passed} wrongly passed, {score.wrongly_rejected} wrongly rejected"
        f"{sorted_wrongly}, {score.missed_actuations} missed actuations, "
        f"{score.wrongly_recorded} wrongly recorded\n"
        f"Picture: {picture}\nRecords: shadeline report --station {folder.root}"
    )
