from pathlib import Path

from tests import manual


def test_the_commissioning_page_ends_in_a_line_that_grades(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual.follow("commissioning.md", cli)
    manual.follow("calibration.md", cli)
    config = Path("station/station.toml")
    config.write_text(
        'devices = "simulator"\n[simulator]\nparts = 12\npace = 0\n[page]\nenabled = false\n'
    )
    *records, _ = cli("run", config, "--json").lines
    outcomes = [record["outcome"] for record in records if "outcome" in record]
    assert len(outcomes) == 12 and outcomes[0] == "pass" and "uninspected" not in outcomes


def test_the_simulator_pages_example_runs(capsys):
    [example] = manual.python_examples("simulator.md")
    exec(example, {})
    assert capsys.readouterr().out.startswith("(512, 640)")


def test_the_upkeep_page(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("init", "line1")
    assert "Restored" in manual.follow("upkeep.md", cli)[1].out
