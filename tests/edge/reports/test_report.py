import base64
import csv
import re
from dataclasses import replace
from datetime import datetime

import pytest

from edge.checks.verdict import Verdict
from edge.colour.difference import ciede2000
from edge.core.events import Event
from edge.records.cap import RecordSettings
from edge.records.record import Gap, JobName
from edge.records.writer import RecordWriter
from edge.reports import parts as parts_module
from tests.browser import chromium, texts
from tests.edge.records.samples import JOB, STANDARD, fabric_verdict, measurement, picture, record

CLOTH = replace(JOB, continuous=True)
MORNING_S = datetime(2027, 1, 4, 6).timestamp()
NAMES = ("<b>x</b>", "=1+1", "Elazığ Vişne")


@pytest.fixture
def write(tmp_path):
    """Records half a metre long, an hour of them to every 60."""

    def write_records(*items):
        now_s = [MORNING_S]
        clock = lambda: now_s[0]  # noqa: E731
        writer = RecordWriter(tmp_path / "records", RecordSettings(), print, clock, clock)
        for item in items:
            if isinstance(item, Gap):
                writer.gap(item)
            elif isinstance(item, float):  # The clock is set.
                now_s[0] = item
            elif isinstance(item, Event):
                writer.event(item)
            else:
                writer.add(item, measurement(), picture)
                now_s[0] += 60
        writer.close()

    return write_records


@pytest.fixture
def report(cli, tmp_path):
    return lambda *options: cli(
        "report", "--station", tmp_path, "-o", tmp_path / "out", "--json", *options
    )


@pytest.fixture
def table(tmp_path):
    def read(name):
        with (tmp_path / "out" / f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return read


def roll(name, first, count=20, lot="L1", **shade):
    job = replace(CLOTH, lot=lot, roll=name)
    return [record(first + n, job=job, verdict=fabric_verdict(**shade)) for n in range(count)]


def de00(dl1, dl2):
    first, second = ((STANDARD[0] + dl, *STANDARD[1:]) for dl in (dl1, dl2))
    return pytest.approx(float(ciede2000(first, second)), abs=0.006)


def test_side_and_end_differences(write, report, table):
    write(*roll("R1", 0, 10, dl=0.0, side_dl=0.8), *roll("R1", 10, 10, dl=0.5, side_dl=0.8))
    assert report("--roll", "R1").lines[0]["parts"] == 20
    (row,) = table("rolls")
    assert float(row["left_centre"]) == de00(1.05, 0.25) and float(row["centre_right"]) == 0
    assert float(row["left_right"]) == de00(1.05, 0.25) and float(row["end_to_end"]) == de00(0, 0.5)
    assert (row["length_m"], row["unmeasured_m"], row["dl"]) == ("10.0", "0.0", "0.25")


def test_rolls_come_in_taper_order_with_their_codes(write, report, table):
    shades = {"a": 0.0, "b": 1.0, "c": -0.6, "d": 0.45, "e": -9.0}
    write(*(r for n, (name, dl) in enumerate(shades.items()) for r in roll(name, 20 * n, dl=dl)))
    report("--lot", "L1", "--box", 0.5)
    rows = table("rolls")
    assert [(row["roll"], row["code_555"]) for row in rows] == [
        ("b", "755"), ("d", "655"), ("a", "555"), ("c", "455"), ("e", "155"),
    ]  # fmt: skip
    assert float(rows[0]["to_next"]) == de00(1.0, 0.45) and rows[-1]["to_next"] == ""


def test_unmeasured_length_counts_all_that_was_not_seen(write, report, table):
    blind = Verdict("uninspected", "no frame")
    write(
        Gap("lost", 2, 7, CLOTH, first_part=0, from_mm=0.0, to_mm=1000.0),
        *roll("R1", 2, 8),
        record(10, job=CLOTH, verdict=blind),
        record(11, job=JobName(), verdict=blind),
        *roll("R1", 16, 4),
        *roll("R2", 20, 9),
        Gap("lost", 1, 7, CLOTH, first_part=29, from_mm=14500.0, to_mm=15000.0),
        *roll("R1", 30, 2),
    )
    (summary,) = report("--roll", "R1").lines
    runs = sorted((row["run"], row["length_m"], row["unmeasured_m"]) for row in table("rolls"))
    assert runs == [("1", "10.0", "4.0"), ("2", "1.5", "0.5")]
    assert (summary["unmeasured_m"], summary["gaps"]) == (4.5, 2)
    metres = {part["part"]: part["roll_m"] for part in table("parts")}
    assert [metres[part] for part in ("2", "16", "30")] == ["1.00", "8.00", "0.50"]


def test_a_shift_that_begins_in_mid_roll_counts_from_its_head(write, report, table, tmp_path):
    lengths = roll("R1", 0, 100)
    lengths[70] = record(70, "reject", CLOTH)
    write(*lengths, *roll("R2", 100, 10))
    report("--shift", "2027-01-04 07:00")
    assert [row["roll_m"] for row in table("parts") if row["outcome"] == "reject"] == ["35.00"]
    found = {row["roll"]: (row["from_m"], row["complete"]) for row in table("rolls")}
    assert found == {"R1": ("30.0", "no"), "R2": ("0.0", "yes")}
    assert "35.0 to 35.5" in (tmp_path / "out/report.html").read_text()


def test_parts_from_before_the_clock_was_set_are_in_their_shift(write, report, table):
    write(*roll("R1", 0, 5), 40.0, *roll("R1", 5, 5), MORNING_S + 3000, *roll("R1", 10, 20))
    done = report("--shift", "2027-01-04 06:00", "--hours", 1)
    assert (done.lines[0]["parts"], done.lines[0]["undated"]) == (20, 5) and "clock" in done.err
    assert report("--shift", "2027-01-04 07:00").lines[0]["undated"] == 0


def test_a_lots_report_names_no_other(write, report, tmp_path):
    (tmp_path / "station.toml").write_text('name = "Stenter 2"')
    write(
        *roll("A", 0, 3, "theirs"), *roll("R1", 3, 3), Event("fault", "ours"), *roll("R1", 6, 3),
        Event("activated", "lot theirs", "b1"), *roll("R1", 9, 1), *roll("B", 10, 1, "theirs"),
        Event("alarm", "during theirs"), *roll("B", 11, 3, "theirs"), *roll("R2", 14, 3),
    )  # fmt: skip
    report("--lot", "L1")
    written = "".join(path.read_text() for path in (tmp_path / "out").iterdir())
    assert "theirs" not in written and "ours" in written and "Stenter 2" in written


def test_moved_parts_join_their_roll_and_keep_their_first_booking(
    write, report, table, cli, tmp_path
):
    write(*roll("R1", 0, 14), *(replace(r, job=replace(r.job, run=9)) for r in roll("R2", 14, 6)))
    move = "move", "--station", tmp_path, "--json", "--to-roll", "R2"
    assert "--first" in cli(*move).refusal
    assert cli(*move, "--lot", "L1", "--roll", "R1", "--first", 11).lines == [{"moved": 4}]
    report()
    assert {(row["roll"], row["length_m"]) for row in table("rolls")} == {
        ("R1", "5.0"),
        ("R2", "5.0"),
    }
    assert [row["booked_as"] for row in table("parts")][9:11] == ["", "lot L1, roll R1"]
    assert "11 to 14" in table("events")[-1]["text"]


def test_a_certificate_is_earned_and_prints_on_one_a4_page(write, cli, tmp_path, needs):
    lengths = roll("R1", 20, 20)
    lengths[5] = record(25, "review", CLOTH)
    write(*roll("R1", -10, 20, outcome="reject"), *roll("R2", 10, 10, side_dl=1.6), *lengths)
    station, page = ("--station", tmp_path), tmp_path / "c.html"

    def certify(name):
        options = "--lot", "L1", "--roll", name, "--order", NAMES[0], "-o", page, "--json"
        return cli("certificate", *station, *options).lines[0]["objections"]

    assert certify("R2") == ["Roll R2 is past its limit from side to side."]
    assert certify("R1") == ["Lengths that did not pass, and are still in the roll: 1."]
    assert "only one for review" in cli("rule", 1, "--release", *station).refusal
    assert (
        "middle of their roll"
        in cli("move", *station, "--first=36", "--last=36", "--to-lot=x").refusal
    )
    assert cli("rule", 36, "--release", *station).code == 0 and certify("R1") == []
    with chromium(needs) as browser:
        browser.get(page.as_uri())
        assert texts(browser, "#order, #result strong") == [NAMES[0], "Conforms"]
        pdf = browser.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})["data"]
    [size] = re.findall(rb"/MediaBox \[0 0 (\d+)\S* (\d+)", base64.b64decode(pdf))
    assert size == (b"594", b"841")
    assert (
        cli("rule", 37, "--scrap", *station).code == 0 and "still in the roll" in certify("R1")[0]
    )
    assert cli("move", *station, "--lot=L1", "--first=36", "--to-roll=R3").code == 0
    assert (
        "not as long as an earlier run" in certify("R1")[0]
        and "15 parts were moved" in page.read_text()
    )


def test_a_certificate_is_for_the_customer_whose_terms_graded_it(write, cli, tmp_path):
    job = replace(CLOTH, specification='{"customer": "Zeta", "tolerance": 5}')
    write(*(record(part, job=job) for part in range(5)))
    options = "certificate", "--station", tmp_path, "--lot", "L1", "-o", tmp_path / "c.html"
    assert "graded for Zeta" in cli(*options, "--customer", "Acme").refusal
    assert cli(*options, "--json").lines[0]["conforms"]


def test_a_certificate_counts_the_rejects_that_no_sensor_confirmed(write, cli, tmp_path):
    rejects = enumerate(("confirmed", "commanded", "commanded"), 1)
    write(
        record(0),
        *(replace(record(n, "reject"), action="rejected", confirmation=how) for n, how in rejects),
    )
    assert (
        cli("certificate", "--station", tmp_path, "--lot", "L1", "-o", tmp_path / "c.html").code
        == 0
    )
    assert "No sensor confirmed it for 2 of them" in (tmp_path / "c.html").read_text()


def test_a_roll_that_was_never_measured_has_no_shade(write, report, table):
    write(record(1, job=CLOTH, verdict=Verdict("uninspected", "no frame")), Gap("lost", job=CLOTH))
    report()
    (row,) = table("rolls")
    assert (row["code_555"], row["de00"], row["complete"]) == ("", "", "no")


def test_one_bad_length_shows_in_a_long_roll(write, report, tmp_path):
    lengths = roll("R1", 0, 2052)
    lengths[1025] = record(1025, job=CLOTH, verdict=fabric_verdict("reject", 0.1, 2.0))
    write(*lengths)
    report()
    strips = (tmp_path / "out/report.html").read_text().split('<g class="strip"')[1:]
    faults = [re.findall(r'class="(?:level4|reject)" d="M(\d+) 0H(\d+)', strip) for strip in strips]
    assert faults == [[("256", "257")], [], [], [("256", "257")]]


def test_a_shift(write, report, table):
    write(*roll("R1", 0, 180))
    assert report("--shift", "2027-01-04 07:00", "--hours", 1).lines[0]["parts"] == 60
    assert table("parts")[0]["time"].startswith("2027-01-04T07:00:00")
    assert report("--since", "2027-01-04 08:30").lines[0]["parts"] == 30
    assert report("--until", "2027-01-04").lines[0]["parts"] == 180


def test_names_stay_text_in_the_page_and_the_tables(write, report, table, tmp_path, needs):
    stone = JobName("stone", "b2", lot=NAMES[1], checks="outline class")
    write(
        Event("activated", NAMES[0], "b1"),
        *(each for n, name in enumerate(NAMES) for each in roll(name, 5 * n, 5, NAMES[1], dl=-n)),
        *(
            record(20 + n, job=stone, verdict=Verdict(outcome, name, label=name))
            for n, (name, outcome) in enumerate(
                zip(NAMES, ("reject", "pass", "review"), strict=True)
            )
        ),
    )
    assert report("--lot", "=1+1").lines[0]["parts"] == 18
    marked = ["<b>x</b>", "'=1+1", "Elazığ Vişne"]
    assert [row["roll"] for row in table("rolls")] == marked
    assert [row["label"] for row in table("parts")[-3:]] == marked
    assert [(row["label"], row["reject"]) for row in table("classes")] == [
        (marked[0], "1"), (marked[1], "0"), (marked[2], "0"),
    ]  # fmt: skip
    with chromium(needs) as browser:
        browser.get((tmp_path / "out/report.html").as_uri())
        assert texts(browser, "h1") == ["Lot =1+1"]
        assert texts(browser, ".taper td:nth-child(3)") == list(NAMES)
        assert texts(browser, "#classes td:first-child") == list(NAMES)
        assert "x" not in texts(browser, "b") and len(texts(browser, "svg.map")) == 3
        widths = browser.execute_script("return [...document.images].map(i => i.naturalWidth)")
        assert widths == [32] * 3
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        assert browser.get_log("browser") == []


def test_mistakes_are_named(write, report, cli, tmp_path, monkeypatch):
    assert "no station at" in report().refusal
    write(*roll("R1", 0))
    assert "no record has lot 'L9'; the latest are: 'L1'" in report("--lot", "L9").refusal
    assert "'noon' is not a time" in report("--since", "noon").refusal
    (tmp_path / "parts.csv").write_text("mine")
    assert "choose another" in cli("report", "--station", tmp_path, "-o", tmp_path).refusal
    assert (tmp_path / "parts.csv").read_text() == "mine"
    monkeypatch.setattr(parts_module, "MAX_PARTS", 19)
    assert "up to 19 parts" in report().refusal
