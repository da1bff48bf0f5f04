"""Customers' terms, their table and their digital standards, through the commands."""

import csv
import json
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from edge.colour.difference import ciede2000
from edge.colour.spectra import WAVELENGTHS_NM, reflectance_to_lab
from edge.files.images import write_image, write_sample
from edge.simulator.fabric import dye_piece
from edge.simulator.items import centred
from edge.simulator.library import shades
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibrate_simulator, save_shots
from tests.edge.products.making import BLUE, RED, cloth, make_bundle
from tests.edge.station.plant import commission, teach_shade


@pytest.fixture
def line(replaying, tmp_path):
    """It runs navy, and on its belt is one piece that is a little light."""
    write_image(tmp_path / "belt/light.png", cloth(np.add(BLUE, 2)))
    for name, rgb in (("red", RED), ("navy", BLUE)):
        assert replaying("flash", make_bundle(tmp_path, name, rgb, name)[0]).code == 0
    return replaying


def test_two_customers_hold_one_shade_to_different_terms(cli, line, tmp_path):
    def run(*job):
        assert line("job", *job).code == 0
        [record] = cli("run", "line", "--json").lines[:-1]
        return record["code"]

    terms = "--customer", "=Acme", "--limit", "dl=-1:0.3", "--formula", "cmc:1.4:1"
    assert line("product", "set", "navy", *terms).code == 0
    assert run("--product", "navy", "--lot", "1", "--roll", "a") == "ok"
    assert run("--customer", "=Acme", "--roll", "b") == "off_limit"
    assert cli("report", "--station", "line", "-o", "report").code == 0
    rolls = list(
        csv.DictReader((tmp_path / "report/rolls.csv").read_text("utf-8-sig").splitlines())
    )
    assert [(row["customer"], row["formula"]) for row in rolls] == [
        ("", "de00"),
        ("'=Acme", "cmc:1.4:1"),
    ]
    assert "=Acme" in line("job", "--customer", "Nobody").refusal
    assert line("product", "remove", "navy", "--customer", "=Acme").code == 2  # It is running.
    assert run("--customer", "") == "ok"
    assert line("job", "--customer", "=Acme", "--after-mm", 8000).code == 0
    assert "may begin before it" in line("job", "--roll", "c", "--after-mm", 1000).refusal


def test_a_customer_is_tightened_by_a_new_version_and_comes_back_with_a_rollback(cli, line):
    def tolerances():
        return [row["specification"]["tolerance"] for row in line("product", "export").lines[:2]]

    def flash(*options):
        write_image(Path("navy.png"), cloth(BLUE))
        cli("train", "fabric", "navy.png", "-o", "navy", *options)
        cli("export", "navy", "-o", "next.bundle")
        return line("flash", "next.bundle").lines[0]

    line("product", "set", "navy", "--customer", "Acme", "--tolerance", 3)
    line("product", "set", "navy", "--customer", "ACME", "--tolerance", 2)
    assert line("job", "--customer", "acme").lines[0]["customer"] == "Acme"
    assert "navy for Acme keeps tolerance: 2" in flash("--tolerance", 1)["notes"][0]
    assert tolerances() == [1, 2]
    assert "Acme" in flash("--tolerance", 0.5)["limits"] and tolerances() == [0.5, 0.5]
    line("flash", "red.bundle")
    assert line("rollback").lines[0]["customer"] == "Acme"


@pytest.mark.parametrize("fault", ["merged", "formula"])
def test_a_workbooks_cell_that_only_looks_filled_is_refused(line, fault):
    book = openpyxl.Workbook()
    for row in (("product", "customer", "tolerance"), ("red", "Budget", 2), ("navy", None, 2)):
        book.active.append(row)
    book.save("terms.xlsx")
    assert line("product", "import", "terms.xlsx").code == 0
    if fault == "merged":
        book.active.merge_cells("B2:B3")
    else:
        book.active["B3"] = "=B2"
    book.save("terms.xlsx")
    assert fault in line("product", "import", "terms.xlsx").refusal


def test_a_table_goes_out_and_comes_back_the_same(line, tmp_path):
    terms = "--limit", "dh=-0.2:0.4", "--limit", "side=0.5", "--illuminants", "D65,TL84"
    line("product", "set", "red", "--customer", "+Åhlén, Ltd", *terms)
    before = line("product", "export").lines
    assert line("product", "export", "-o", "terms.csv").lines[0]["rows"] == 3
    assert not any(row["changed"] for row in line("product", "import", "terms.csv").lines)
    line("product", "remove", "red", "--customer", "+Åhlén, Ltd")
    line("product", "set", "navy", "--tolerance", 5)
    line("product", "import", "terms.csv")
    assert line("product", "export").lines == before


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("product,tolerance\nnavy,0.5\nteal,0.5\n", "teal"),
        ("product,tolerance\nnavy,0.5\nred,wide\n", "wide"),
        ("product,tolerance\nnavy,0.5\nnavy,0.6\n", "repeats navy"),
        ("product,tolerence\nnavy,0.5\n", "tolerence"),
        ("product,dl_min\nnavy,-0.5\n", "both dl_min and dl_max"),
        ("product,illuminants\nnavy,D65 candle\n", "candle"),
        ("product,tolerance,\nnavy,0.7,0.3\n", "under no column name"),
        ("product,tolerance,Tolerance\nnavy,0.5,3\n", "more than one column"),
        ("red,0.4\nproduct,tolerance\nnavy,0.5\n", "above the header"),
    ],
)
def test_a_table_with_one_fault_changes_nothing(line, tmp_path, table, message):
    before = line("product", "export").lines
    (tmp_path / "terms.csv").write_text(table)
    assert message in line("product", "import", "terms.csv").refusal
    assert line("product", "export").lines == before


def write_qtx(path, name, reflectance):
    values = ",".join(f"{100 * each:.4f}" for each in reflectance)
    path.write_text(
        f"[STANDARD_DATA 0]\nSTD_NAME={name}\nSTD_REFLPOINTS={len(WAVELENGTHS_NM)},\n"
        f"STD_REFLINTERVAL=10,\nSTD_REFLLOW=400,\nSTD_R={values}\n"
    )
    return path


def test_differences_are_from_the_customers_digital_standard(cli, tmp_path):
    renderer, rng, wanted = Renderer(Optics(480, 384)), np.random.default_rng(0), shades()[4]
    calibrate_simulator(renderer).calibration.save(tmp_path / "calibration")
    swatch = dye_piece(wanted, rng, de00=1.4)
    pieces = {"swatch": swatch, "right": dye_piece(wanted, rng, de00=0.3)}
    for name, piece in pieces.items():
        write_sample(tmp_path / name, renderer.sample([centred(piece)]))
    standard = write_qtx(tmp_path / "navy.qtx", "Navy 19", wanted)
    options = "--calibration", tmp_path / "calibration", "-o", tmp_path / "model"
    assert "needs a swatch" in cli("train", "fabric", standard, *options).refusal
    train = "train", "fabric", standard, tmp_path / "swatch", *options, "--reading"
    assert "too far" in cli(*train, "50,0,0").refusal
    reading = write_qtx(tmp_path / "read.qtx", "lot 1", swatch.reflectance())
    standard.write_text(standard.read_text() + "STD_VIEWING=LAV SCI d/8,\n")
    (other := tmp_path / "other.qtx").write_text(reading.read_text() + "STD_VIEWING=LAV SCE,\n")
    assert "measure the swatch as the standard was" in cli(*train, other).refusal
    done = cli(*train, reading)
    assert done.code == 0 and "took its spectra, under D65/10°, gloss included" in done.err
    for (name, piece), outcome in zip(pieces.items(), ("reject", "pass"), strict=True):
        [verdict] = cli("inspect", tmp_path / "model", tmp_path / name, "--json").out.splitlines()
        truth = ciede2000(reflectance_to_lab(wanted), piece.lab())
        verdict = json.loads(verdict)
        assert verdict["outcome"] == outcome and verdict["de00"] == pytest.approx(truth, abs=0.15)


def test_only_the_swatch_that_was_read_can_be_measured_again(cli, tmp_path):
    taught, station = teach_shade(tmp_path), ("--station", tmp_path / "line")
    renderer, swatch = Renderer(taught.optics), taught.piece(1.5).item
    for name, piece in (("swatch", swatch), ("exact", taught.piece().item)):
        write_sample(tmp_path / name, renderer.sample([centred(piece)]))
    commission(tmp_path / "line", taught)
    cli(
        "train", "fabric", write_qtx(tmp_path / "a.qtx", "Navy", taught.standard),
        tmp_path / "swatch", "--reading", write_qtx(tmp_path / "b.qtx", "1", swatch.reflectance()),
        "--calibration", tmp_path / "line/calibration", "-o", tmp_path / "navy",
    )  # fmt: skip
    cli("export", tmp_path / "navy", "-o", tmp_path / "navy.bundle")
    assert cli("flash", tmp_path / "navy.bundle", *station).code == 0
    assert "taught swatch of navy" in cli("remeasure", tmp_path / "exact", *station).refusal
    for command in ("remeasure", "verify"):
        assert cli(command, tmp_path / "swatch", *station).code == 0


def test_calibrate_says_beforehand_which_products_would_stop(cli, tmp_path):
    taught, station = teach_shade(tmp_path), tmp_path / "line"
    commission(station, taught)
    kept = (station / "calibration/manifest.json").read_bytes()
    changed = Optics(lamps={**taught.optics.lamps, "D65": np.ones(31)})
    for name, optics in (("same", taught.optics), ("changed", changed)):
        save_shots(tmp_path / name, Renderer(optics, 4))
        [said] = cli(
            "calibrate", tmp_path / name, "--station", station, "--dry-run", "--json"
        ).lines
        assert ("remeasure" in (said["products"]["shade"] or "")) == (name == "changed")
    assert (station / "calibration/manifest.json").read_bytes() == kept


def test_a_standard_that_was_measured_again_outlives_a_new_version(cli, tmp_path):
    taught, station = teach_shade(tmp_path), ("--station", tmp_path / "line")
    commission(tmp_path / "line", taught)
    renderer = Renderer(Optics(lamps={**taught.optics.lamps, "D65": np.ones(31)}))
    save_shots(tmp_path / "shots", renderer)
    write_sample(tmp_path / "swatch", renderer.sample([centred(taught.piece().item)]))
    assert cli("calibrate", tmp_path / "shots", *station).code == 0

    def problem():
        return cli("product", "show", "shade", *station, "--json").lines[0]["problem"]

    assert "remeasure" in problem()
    assert cli("remeasure", tmp_path / "swatch", *station).code == 0
    teach_shade(tmp_path, readings=20)
    assert cli("flash", taught.bundle, *station).code == 0
    assert len(cli("product", "show", "shade", *station, "--json").lines[0]["versions"]) == 2
    assert problem() is None
