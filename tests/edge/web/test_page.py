"""Each thing that a person can do, in Chromium, against a simulated line that is running."""

from itertools import count, repeat
from urllib.parse import urlencode

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys

from edge.products.install import install
from edge.simulator.belt import Load
from edge.simulator.dyeing import depth_of, reflectance_of
from edge.simulator.fabric import dye_piece
from edge.simulator.library import shades
from edge.simulator.spoiling import hole
from export.packing import export_bundle
from tests.browser import chromium
from tests.edge.station import goods
from tests.edge.station.plant import teach_shade
from tests.edge.web.line import SIZES, Person, ask, events, records, running, until

ODD = "<b>\"Vişne\" 'İ' a/b+#"


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    return teach_shade(tmp_path_factory.mktemp("taught"))


@pytest.fixture(scope="module")
def browser(needs):
    with chromium(needs) as driver:
        yield driver


@pytest.fixture(scope="module")
def line(tmp_path_factory, taught):
    root = tmp_path_factory.mktemp("line")
    export_bundle(taught.bundle.with_suffix(""), root / "odd.bundle", product=ODD)
    with running(root / "station", taught, lambda n: taught.piece(seed=n), 3, name=ODD) as made:
        install(made.folder, root / "odd.bundle", way="hold")
        yield made


@pytest.fixture(params=SIZES)
def person(request, browser, line):
    yield Person(browser, line.url, request.param)
    assert browser.get_log("browser") == []


def next_part(line, load=None, **selection):
    """The record of the first that reaches the sensor from now on, and fits."""
    after = len(records(line)) + (0 if load else 9)
    line.coming.extend([load] if load else [])
    return until(lambda: records(line, after_id=after, **selection))[0]


def test_a_changeover_takes_three_touches_and_a_scanner_names_the_lot(person, line):
    other = "shade" if person.sees("#product", "") == ODD else ODD
    person.touch("nav a", "Job")
    person.touch(".choices label", other)
    person.touch("button", "Start this job")
    assert person.touches == 3 and person.sees("#said", "next part")
    assert person.sees("#product", other) == other and person.read("b:not([id]) b") == []
    assert next_part(line).record.job.product == other
    assert "by the operator on the page" in events(line, "activated")[-1]

    person.open("/job")
    person.touch("button", "Start this job")
    person.sees("#said", "nothing was changed")
    person.run("document.activeElement.blur()")
    lot = f"--{len(records(line))}/<i>"
    ActionChains(person.browser).send_keys(lot, Keys.ENTER, "R-09", Keys.ENTER).perform()
    person.touch("button", "Start this job")
    assert (person.sees("#lot", lot), person.sees("#roll", "R")) == (lot, "R-09")
    until(lambda: int(person.read("#count-pass")[0]))
    assert int(person.read("#count-pass")[0]) <= len(records(line, lot=lot))

    person.open("/job")
    person.type("#seam [name=metres]", "soon")
    person.touch("button", "at the seam")
    person.sees("#said", "must be a number")
    person.type("#seam [name=metres]", "1,5")
    person.touch("button", "at the seam")
    person.sees("#roll", "R-10")
    until(lambda: records(line, lot=lot, roll="R-10"))
    assert "has not finished" in ask(line.url, "/ticket?" + urlencode({"lot": lot}))[1]
    assert "is running" in ask(line.url, "/do/roll", {"roll": "R-10"})["refused"]
    person.open("/job")
    person.touch("[data-print*='R-09']", "Ticket")
    ticket = "return document.querySelector('iframe')?.contentDocument.body?.innerText ?? ''"
    assert lot in until(lambda: person.run(ticket)) and "Conforms" in person.run(ticket)


def test_a_part_for_review_is_opened_and_released_with_the_pin(person, line, taught, cli):
    [holed] = hole(taught.piece(), taught.optics, 6)
    stored = next_part(line, holed, outcomes=("review",))
    person.sees("#last", f"Part {stored.id} ")
    person.touch("nav a", "Held back")
    person.touch(".card", f"{stored.id} ")
    assert person.sees("#findings dd", "a hole of") and person.read("#why") != [""]
    until(lambda: person.run("return [...document.images].filter(i => i.naturalWidth).length") == 2)
    person.touch("button", "Release")
    person.give_pin("0000")
    person.sees("#pin[open] .wrong", "Wrong PIN")
    assert records(line, ids=(stored.id,))[0].ruling is None
    person.give_pin()
    person.sees("#ruling", "Released")
    person.touch("button", "Scrap")
    person.sees("#ruling", "Scrapped")
    assert "released (by a supervisor on the page)" in events(line, "ruled")[-2]
    replayed = cli("replay", stored.id, "--station", line.folder.root).out
    assert replayed.startswith(f"part {stored.id}: review")


def test_nothing_moves_under_a_person_while_the_line_runs(person, line, taught):
    def layout():
        script = "return [...document.querySelectorAll('main > *, .card')].map(e => e.offsetTop)"
        return person.run(script)

    before = layout()
    person.sees("#last", f"Part {next_part(line, taught.piece(5), outcomes=('reject',)).id} ")
    assert layout() == before
    person.open("/held")
    person.type("#find input", "1")
    before = layout(), person.read(".card")
    next_part(line, taught.piece(5), outcomes=("reject",))
    until(lambda: person.read("#newer.shown"))
    assert (layout(), person.read(".card")) == before
    person.browser.switch_to.active_element.send_keys(Keys.ENTER)
    person.sees("h1", "Part 1 ")


def test_shadow_needs_the_pin_and_stays_in_sight_during_a_fault(person, line):
    person.touch("nav a", "Station")
    person.touch("button", "Shadow")
    person.touch("#pin[open] button", "Cancel")
    assert line.station.status().mode == "inspect"
    person.touch("button", "Shadow")
    person.give_pin()
    person.sees("#state", "Shadow")
    line.orders.put(lambda: line.rig.rehearsal.begin("lamp-dead", line.rig.belt.position_mm, 0))
    person.sees("#state", "Fault")
    assert "lamp" in person.read("#cause")[0] and "lamp" in person.read("#remedy")[0]
    assert person.read("#mode") == ["shadowevery part passes"]
    person.touch("nav a", "Station")
    person.touch("button", "Inspect")
    until(lambda: not person.read("#mode") and not line.station.status().permit)
    person.touch("nav a", "Station")
    person.touch("button", "Bypass")
    person.give_pin()
    person.touch("#consent[open] button", "No")
    assert line.station.status().mode == "inspect"
    line.orders.put(line.rig.rehearsal.mend)
    person.sees("#state", "Running")
    assert "shadow. (by a supervisor on the page)" in events(line, "page")[-2]


def test_a_specification_is_changed_and_the_station_verified(person, line):
    person.open("/station")
    person.touch("a", "Change")
    person.type("[name=dl_min]", "-0,9")
    person.type("[name=dl_max]", "")
    person.touch("button", "Save")
    person.give_pin()
    person.sees("#said", "both limits")
    person.type("[name=dl_max]", most := f"0.9{len(events(line, 'page'))}1")
    person.touch("button", "Save")
    person.give_pin()
    person.sees(".facts", f"-0.9 to +{most}")
    person.open("/station")
    person.touch("button", "Verify")
    person.sees("#said", "the station is proven")


def test_a_drift_is_told_before_it_reaches_a_limit_and_an_alarm_is_acknowledged(
    browser, tmp_path, taught
):
    steps = repeat(0)

    def darker(number):
        shade = reflectance_of(depth_of(taught.standard) + 0.0018 * min(next(steps), 70))
        return Load(dye_piece(shade, np.random.default_rng(number)), None)

    with running(tmp_path, taught, darker, 6) as line:
        person = Person(browser, line.url, "tablet")
        steps = count()  # Only once someone is looking
        person.sees("#drift", "Drifting")
        assert person.read("#count-reject") == ["0"]
        person.sees("#drift", "darker")
        person.sees("#calls", "in a row were held back")
        person.touch("button", "Acknowledge")
        until(lambda: person.read("#calls") == [""])
        assert "in a row" in events(line, "acknowledged")[0]

        line.usual = lambda number: Load(dye_piece(shades()[1], np.random.default_rng(number)))
        person.open("/teach")
        person.type("[name=name]", "Shade")
        person.touch("button", "Teach")
        person.give_pin()
        person.sees("#said", "on the station already")
        person.type("[name=name]", ODD)
        person.touch("button", "Teach")
        person.give_pin()
        person.sees("#product", ODD)
        assert next_part(line).record.verdict.outcome == "pass"
    person.sees("#state", "Stopped")


def test_tiles_are_counted_by_class_and_a_corrected_one_is_offered_to_training(
    browser, tmp_path, cli
):
    tiles = goods.tiles(tmp_path)
    lot = tiles.lot(10_000, 0)
    with running(tmp_path / "line", tiles.taught, lambda _: next(lot), 4) as line:
        person = Person(browser, line.url, "phone")
        person.sees("#classes", "white marble")
        person.open(f"/parts/{until(lambda: records(line, outcomes=('reject',)))[0].id}")
        person.touch("button", "grey granite")
        person.sees("#ruling", "Grey granite")
        [pulled] = cli(
            "capture", tmp_path / "more", "--ruled", "--station", tmp_path / "line", "--json"
        ).lines
        assert "/more/grey granite/" in pulled["sample"]

        line.orders.put(
            lambda: line.rig.rehearsal.begin("gate-stuck", line.rig.belt.position_mm, 0)
        )
        person.sees("#calls", "The belt stands")
        line.orders.put(line.rig.rehearsal.mend)
        person.touch("button", "Resume")
        person.touch("#consent[open] button", "Yes")
        person.sees("#said", "may run again")
        until(lambda: line.station.status().permit)
