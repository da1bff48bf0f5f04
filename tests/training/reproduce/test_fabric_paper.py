import csv
from dataclasses import replace

import numpy as np
import pytest

from tests import manual
from training.reproduce import fabric, fabric_data
from training.reproduce.fabric_trials import HONEST, ON_TEST, Repeats, Trials, contenders
from training.rvfl.classifier import Tuning

TINY = Tuning(hidden=6, population=3, iterations=2, device="cpu")


@pytest.fixture(autouse=True)
def _tiny_quick_mode(monkeypatch):
    small = {"nodes": (5,), "populations": (3,), "iterations": (1, 2), "repeats": Repeats(2, 1)}
    plan = replace(fabric.QUICK, tuning=TINY, sweep_tuning=TINY, **small)
    monkeypatch.setattr(fabric, "QUICK", plan)
    monkeypatch.setattr(fabric_data, "SAMPLES", 150)


def table(path, grades, header="dH,dS,dV,dL,da,db,grade"):
    features = np.random.default_rng(0).normal(size=(len(grades), header.count(",")))
    features[:, 0] += 8 * np.asarray(grades)
    np.savetxt(path, np.column_stack([features, grades]), "%.3f", ",", header=header, comments="")
    return path


def test_the_default_report_has_every_table_and_figure(cli, tmp_path):
    (line,) = cli("reproduce", "fabric", "--quick", "-o", tmp_path, "--json").lines
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert line["simulated"] and "SIMULATED" in page and page.count("<img") == 4
    written = {path.stem for path in tmp_path.glob("*.csv")}
    assert written == {"activations", "nodes", "budgets", "optimisers", "significance"}
    with (tmp_path / "optimisers.csv").open(encoding="utf-8-sig") as file:
        means = {(r["Protocol"], r["Optimiser"]): float(r["Mean"]) for r in csv.DictReader(file)}
    assert means["the paper", "GWO-HGS"] == 0.9945
    assert means[HONEST, "Random, same budget"] == line["honest"]["Random, same budget"]


def test_a_users_table_is_what_is_measured(cli, tmp_path):
    source = table(tmp_path / "<b>.csv", [1, 3] * 20, header="x,y,grade")
    options = "--quick", "--inputs", "x, y", "-o", tmp_path / "out", "--json"
    (line,) = cli("reproduce", "fabric", source, *options).lines
    assert not line["simulated"] and line["honest"]["GWO-HGS"] == 1
    assert "40 rows of &lt;b&gt;.csv" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("grades", "message"), [([1, 7] * 10, "line 3: the grade is 7"), ([1] * 9 + [2], "5 samples")]
)
def test_an_unusable_table_is_refused(cli, tmp_path, grades, message):
    source = table(tmp_path / "grades.csv", grades)
    assert message in cli("reproduce", "fabric", source, "-o", tmp_path / "out").refusal


def test_options_of_another_paper_and_a_folder_of_tables_are_refused(cli, tmp_path):
    assert "--backbones" in cli("reproduce", "fabric", "--backbones", "alexnet").refusal
    assert "--inputs" in cli("reproduce", "marble", "--inputs", "a").refusal
    (tmp_path / "nodes.csv").write_text("mine")
    assert "choose another" in cli("reproduce", "fabric", "--quick", "-o", tmp_path).refusal


def test_on_pure_noise_only_the_papers_protocol_finds_accuracy():
    rng = np.random.default_rng(0)
    trials = Trials(rng.normal(size=(150, 6)), np.arange(150) % 2, seed=0)
    tuning = replace(TINY, hidden=20, population=10, iterations=10)
    assert trials.run(tuning, ON_TEST, Repeats(1, 5)).mean > 0.65
    assert trials.run(tuning, HONEST, Repeats(1, 5)).mean < 0.6


def test_the_controls_get_the_budget_of_the_chain():
    trials = Trials(*fabric_data.simulate(0), seed=0)
    spent = {
        name: [search.evaluations for search in trials.run(tuning, HONEST, Repeats(1, 1)).searches]
        for name, tuning in contenders(TINY).items()
    }
    assert spent["GWO-HGS"] == spent["Random, same budget"] == spent["HGS, same budget"] == [15]
    assert spent["Untuned"] == []


def test_the_manuals_command(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "report.html" in manual.follow("papers.md", cli)[0].out
