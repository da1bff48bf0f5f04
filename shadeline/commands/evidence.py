"""Commands that show what a station did, and take samples from its line."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.reports.files import FILES
from shadeline.commands.groups import app
from shadeline.output import JsonFlag, Pictures, note, report
from shadeline.stations import at_stations, open_station
from shadeline.technician import StartBelt, Terminal, agrees

if TYPE_CHECKING:
    from edge.records.reader import Selection


Product = Annotated[str | None, typer.Option(help="Only this product.")]
Lot = Annotated[str | None, typer.Option(help="Only this lot.")]
Roll = Annotated[str | None, typer.Option(help="Only this roll.")]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="As '2027-01-31 06:00', local.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="A date alone includes that day.")]


@app.command("report")
@at_stations(writes={"output": FILES})
def write_report(
    station: Path,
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
    folder = StationFolder.existing(station)
    done = write_report(folder.records, selection, output, _name_of(folder), box)
    if done.undated:
        note(f"Warning: {done.undated:,} of these parts ran while the station's clock was not set.")
    parts = sum(done.counts.values())
    text = f"Wrote {done.page}: {parts:,} parts, {done.counts['pass']:,} passed"
    if done.rolls:
        text += f"; rolls: {done.rolls}, unmeasured: {done.unmeasured_m:,.1f} m"
    if done.gaps:
        text += f"; gaps in the record: {done.gaps}"
    report(as_json, {**vars(done), "page": str(done.page), "parts": parts}, text)


@app.command()
@at_stations(several=True)
def events(
    station: Path,
    at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Half an hour on each side, as of 15:00.")
    ] = None,
    since: Since = None,
    until: Until = None,
    as_json: JsonFlag = False,
) -> None:
    """Tell why the line stopped, and what was changed. By default, the latest events."""
    from edge.reports.history import history
    from edge.reports.period import around_s

    if at and (since or until):
        raise InputError("--at sets both ends; leave out --since and --until")
    span = _selection(None, None, None, since, until)
    span_s = around_s(at, datetime.now()) if at else (span.since_s, span.until_s)
    entries = history(StationFolder.existing(station), *span_s)
    if at:
        note("From {:%Y-%m-%d %H:%M} to {:%H:%M}:".format(*map(datetime.fromtimestamp, span_s)))
    for entry in entries:
        report(as_json, entry.as_json(), str(entry))
    if not entries:
        note("The station recorded no event in that time.")


@app.command()
@at_stations(writes={"output": ()})
def certificate(
    station: Path,
    lot: Annotated[str, typer.Option(help="The lot to certify.")],
    roll: Roll = None,
    product: Product = None,
    order: Annotated[str, typer.Option(help="The customer's order.")] = "",
    customer: Annotated[str | None, typer.Option(help="Default: the job's.")] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="An HTML file.")] = Path(
        "certificate.html"
    ),
    as_json: JsonFlag = False,
) -> None:
    """Write a lot's or a roll's certificate, to print on A4."""
    from edge.records.reader import Selection
    from edge.reports.certificate import certify

    if output.suffix.lower() != ".html":
        raise InputError(f"a certificate is an HTML file; call it {output.stem}.html")
    if output.exists() and b"Shadeline certificate" not in output.read_bytes()[:1000]:
        raise InputError(f"{output} is no certificate; choose another name")
    folder = StationFolder.existing(station)
    made = certify(folder, Selection(product, lot, roll), _name_of(folder), order, customer)
    output.write_text(made.html, encoding="utf-8", errors="replace")
    values = {"page": str(output), "conforms": made.conforms, "objections": made.objections}
    result = (
        "it conforms." if made.conforms else " ".join(["it does not conform.", *made.objections])
    )
    report(as_json, values, f"Wrote {output}: {result}")


@app.command()
@at_stations()
def move(
    station: Path,
    lot: Lot = None,
    roll: Roll = None,
    product: Product = None,
    first: Annotated[int | None, typer.Option(min=1, help="From this part on.")] = None,
    last: Annotated[int | None, typer.Option(min=1, help="Up to this part.")] = None,
    to_lot: Annotated[str | None, typer.Option(help="The lot that they belong to.")] = None,
    to_roll: Annotated[str | None, typer.Option(help="The roll that they belong to.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Book parts to another lot or roll. The records keep what each was first booked to."""
    from edge.products.changes import by_user
    from edge.records import corrections
    from edge.records.reader import Selection

    if to_lot is None and to_roll is None:
        raise InputError("give --to-lot or --to-roll")
    if lot is None and not (first and last):
        raise InputError("give the parts' --lot, or both --first and --last")
    wanted = Selection(product, lot, roll, after_id=(first or 1) - 1, before_id=last and last + 1)
    folder = StationFolder.existing(station)
    count = corrections.move(folder, wanted, to_lot, to_roll, by_user("moved"))
    report(as_json, {"moved": count}, f"Moved {count:,} parts.")


@app.command()
@at_stations(writes={"pictures": ()})
def replay(
    station: Path,
    records: Annotated[
        list[int] | None, typer.Argument(help="Parts' numbers. Default: all.")
    ] = None,
    product: Product = None,
    lot: Lot = None,
    roll: Roll = None,
    since: Since = None,
    until: Until = None,
    pictures: Pictures = None,
    as_json: JsonFlag = False,
) -> None:
    """Judge recorded parts again. Exit status 1 if a verdict differs."""
    from edge.files.pictures import PictureFolder
    from edge.reports.replay import replay

    selection = replace(_selection(product, lot, roll, since, until), ids=tuple(records or ()))
    total, differing, folder = 0, 0, PictureFolder(pictures) if pictures else None
    for each in replay(StationFolder.existing(station), selection):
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
        if folder:
            values["picture"] = folder.write(f"record-{each.stored.id}", each.draw())
        text = f"part {each.stored.id}: {verdict.outcome}, {verdict.reason}"
        if not each.same:
            text += f". DIFFERS from the record: {record.verdict.outcome}, {record.verdict.reason}"
        elif verdict.outcome != record.verdict.outcome:
            text += f" (overruled on the line: {record.verdict.reason})"
        report(as_json, {**values, **verdict.as_json()}, text)
    note(f"{total - differing:,} of {total:,} replayed parts gave the recorded verdict.")
    if differing:
        raise typer.Exit(1)


@app.command()
@at_stations(asks=True, writes={"folder": (".calibration/*", "graded*.csv", "*/*-record-*.png")})
def capture(
    folder: Annotated[Path, typer.Argument(help="Where the samples go.")],
    station: Path,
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
    ruled: Annotated[
        bool, typer.Option("--ruled", help="Pull the parts that people have ruled on, sorted.")
    ] = False,
    product: Annotated[str | None, typer.Option(help="With --review: only this product.")] = None,
    lot: Annotated[str | None, typer.Option(help="With --review: only this lot.")] = None,
    since: Annotated[str | None, typer.Option(help="With --review: from this time on.")] = None,
    start_belt: StartBelt = False,
    as_json: JsonFlag = False,
) -> None:
    """Save the next parts on the line as training samples."""
    if (review or ruled) and (label or grade):
        raise InputError("this pulls recorded pictures; leave out --label and --grade")
    if review or ruled:
        selection = replace(_selection(product, lot, None, since, None), ruled=ruled)
        _pull(StationFolder.existing(station), selection, folder, count or 200, as_json)
    elif product or lot or since:
        raise InputError("--product, --lot and --since choose among recorded parts; add --review")
    else:
        from edge.app.devices import live_parts
        from edge.commissioning.samples import save_samples

        line, count = StationFolder.existing(station), count or 20
        parts = live_parts(line, count, Terminal(start_belt))
        paths = save_samples(line, parts, folder, label, grade)
        note(f"Waiting for parts: {count}.")
        for path in paths:
            report(as_json, {"sample": str(path), "label": label, "grade": grade}, str(path))


@app.command()
@at_stations(asks=True)
def prune(
    station: Path,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Delete the oldest records and unused bundles, down to a size cap that was lowered."""
    from edge.records import cap
    from edge.station.liveness import holding

    folder, config = open_station(station)
    cap_mb = config.records.size_cap_mb
    with holding(folder.devices_lock):
        if not yes and not agrees(f"Delete for good all but the latest {cap_mb:g} MB of records?"):
            raise InputError("nothing was deleted; answer y, or give --yes")
        cap.prune(folder, config.records)
    report(as_json, {"size_cap_mb": cap_mb}, f"The records now fit in {cap_mb:g} MB.")


def _pull(
    station: StationFolder, selection: "Selection", folder: Path, count: int, as_json: bool
) -> None:
    from edge.commissioning.samples import pull_reviews

    total = 0
    for pulled in pull_reviews(station, selection, folder, count):
        total, verdict = total + 1, pulled.stored.record.verdict
        values = {"record": pulled.stored.id, "label": verdict.label, "reason": verdict.reason}
        report(as_json, {"sample": str(pulled.path), **values}, f"{pulled.path}: {verdict.reason}")
    which = "ruled on" if selection.ruled else "held for review"
    note(f"Pulled {total} pictures of parts that were {which}.")


def _name_of(folder: StationFolder) -> str:
    """A copy of the records alone has only its folder's."""
    from edge.app.config import read_document

    named = read_document(folder.config).get("name") if folder.config.is_file() else None
    return str(named or folder.root.resolve().name)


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
