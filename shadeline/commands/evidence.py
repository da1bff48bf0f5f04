"""Commands that show what a station did, and take samples from its line."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shadeline.commands.groups import app
from shadeline.output import JsonFlag, note, report

if TYPE_CHECKING:
    from edge.core.folder import StationFolder
    from edge.records.reader import Selection

Station = Annotated[Path, typer.Option(metavar="DIR", help="The station's folder, or a copy.")]
Product = Annotated[str | None, typer.Option(help="Only this product.")]
Lot = Annotated[str | None, typer.Option(help="Only this lot.")]
Roll = Annotated[str | None, typer.Option(help="Only this roll.")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="As '2027-01-31 06:00', local.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="A date alone includes that day.")]


@app.command("report")
def write_report(
    station: Station,
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder.")] = Path("report"),
    product: Product = None,
    lot: Lot = None,
    roll: Roll = None,
    since: Since = None,
    until: Until = None,
    shift: Annotated[
        str | None, typer.Option(metavar="TIME", help="When a shift began; 06:00 is the latest.")
    ] = None,
    hours: Annotated[float, typer.Option(min=0, help="The shift's length.")] = 8.0,
    box: Annotated[
        float | None,
        typer.Option(min=0.01, help="A 555 box's side in CIELAB. Default: from the tolerance."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write an HTML and CSV report on a roll, lot or shift."""
    from edge.reports.report import write_report

    selection = _selection(product, lot, roll, since, until, shift, hours)
    done = write_report(_folder(station).records, selection, output, station.resolve().name, box)
    parts = sum(done.counts.values())
    text = f"Wrote {done.page}: {parts:,} parts, {done.counts['pass']:,} passed"
    if done.rolls:
        text += f"; rolls: {done.rolls}, unmeasured: {done.unmeasured_m:,.1f} m"
    if done.gaps:
        text += f"; gaps in the record: {done.gaps}"
    report(as_json, {**vars(done), "page": str(done.page), "parts": parts}, text)


@app.command()
def replay(
    station: Station,
    records: Annotated[
        list[int] | None, typer.Argument(help="Record numbers, from a report. Default: all.")
    ] = None,
    product: Product = None,
    lot: Lot = None,
    roll: Roll = None,
    since: Since = None,
    until: Until = None,
    as_json: JsonFlag = False,
) -> None:
    """Judge recorded parts again. Exit status 1 if a verdict differs."""
    from dataclasses import replace

    from edge.reports.replay import replay

    selection = replace(_selection(product, lot, roll, since, until), ids=tuple(records or ()))
    total = differing = 0
    for each in replay(_folder(station), selection):
        record, verdict = each.stored.record, each.verdict
        total, differing = total + 1, differing + (not each.same)
        values = {
            "record": each.stored.id,
            "part": record.part,
            "same": each.same,
            "recorded": record.verdict.outcome,
            "bundle": record.job.bundle,
            "calibration": record.job.calibration,
        }
        text = f"record {each.stored.id}: {verdict.outcome}, {verdict.reason}"
        if not each.same:
            text += f". DIFFERS from the record: {record.verdict.outcome}, {record.verdict.reason}"
        elif verdict.outcome != record.verdict.outcome:
            text += f" (overruled on the line: {record.verdict.reason})"
        report(as_json, {**values, **verdict.as_json()}, text)
    note(f"{total - differing:,} of {total:,} replayed parts gave the recorded verdict.")
    if differing:
        raise typer.Exit(1)


@app.command()
def capture(
    folder: Annotated[Path, typer.Argument(help="Where the samples go.")],
    station: Station,
    label: Annotated[
        str | None, typer.Option(help="The class of the next tiles, or a folder for swatches.")
    ] = None,
    grade: Annotated[int | None, typer.Option(min=1, max=5, help="Of the next swatches.")] = None,
    count: Annotated[
        int | None, typer.Option(min=1, help="How many. Default: 20, or 200 with --review.")
    ] = None,
    review: Annotated[
        bool, typer.Option("--review", help="Pull recorded `review` pictures, to be sorted.")
    ] = False,
    product: Annotated[str | None, typer.Option(help="With --review: only this product.")] = None,
    lot: Annotated[str | None, typer.Option(help="With --review: only this lot.")] = None,
    since: Annotated[str | None, typer.Option(help="With --review: from this time on.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Save the next parts on the line as training samples."""
    from edge.core.errors import InputError

    if review and (label or grade):
        raise InputError("--review pulls pictures for you to sort; leave out --label and --grade")
    if review:
        selection = _selection(product, lot, None, since, None)
        _pull(_folder(station), selection, folder, count or 200, as_json)
    elif product or lot or since:
        raise InputError("--product, --lot and --since choose among recorded parts; add --review")
    else:
        _capture(_folder(station), folder, label, grade, count or 20, as_json)


def _capture(
    station: "StationFolder",
    folder: Path,
    label: str | None,
    grade: int | None,
    count: int,
    as_json: bool,
) -> None:
    from edge.app.devices import live_parts
    from edge.commissioning import samples as capture
    from edge.core import store
    from edge.products.state import read_state

    if label is not None:
        capture.check_label(label)
    state = read_state(station)
    kind = store.read_kind(station.bundles / state.active) if state.active else None
    capture.keep_calibration(station, folder)
    parts, into = live_parts(station.config, count), folder / (label or "")
    note(f"Waiting for parts: {count}.")
    if label is None or grade is not None or kind == "fabric":
        paths = capture.save_swatches(parts, into, folder, state.lot, grade)
    else:
        paths = capture.save_tiles(parts, into)
    for path in paths:
        report(as_json, {"sample": str(path), "label": label, "grade": grade}, str(path))


def _pull(
    station: "StationFolder", selection: "Selection", folder: Path, count: int, as_json: bool
) -> None:
    from edge.commissioning.samples import pull_reviews

    total = 0
    for pulled in pull_reviews(station, selection, folder, count):
        total, verdict = total + 1, pulled.stored.record.verdict
        values = {"record": pulled.stored.id, "label": verdict.label, "reason": verdict.reason}
        report(as_json, {"sample": str(pulled.path), **values}, f"{pulled.path}: {verdict.reason}")
    note(f"Pulled {total} pictures of parts that were held for review.")


def _folder(path: Path) -> "StationFolder":
    from edge.core.errors import InputError
    from edge.core.folder import StationFolder

    station = StationFolder(path)
    if not station.config.is_file() and not station.records.is_dir():
        raise InputError(f"there is no station at {path}; give its folder, or a copy of that")
    return station


def _selection(
    product: str | None,
    lot: str | None,
    roll: str | None,
    since: str | None,
    until: str | None,
    shift: str | None = None,
    hours: float = 0.0,
) -> "Selection":
    from edge.records.reader import Selection
    from edge.reports.period import period_s

    return Selection(product, lot, roll, *period_s(since, until, shift, hours, datetime.now()))
