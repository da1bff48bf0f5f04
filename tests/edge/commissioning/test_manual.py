import re
from pathlib import Path

DOCS = Path(__file__).parents[3] / "docs"


def test_the_commissioning_page_ends_in_a_line_that_grades(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in re.findall(
        r"^\$ shadeline (.+)$", (DOCS / "commissioning.md").read_text("utf-8"), re.M
    ):
        words = [next(Path().glob(word)) if "*" in word else word for word in line.split()]
        result = cli(*words)
        assert result.code == 0, line + result.out + result.err
    config = Path("station/station.toml")
    config.write_text(
        'devices = "simulator"\n[simulator]\nparts = 12\npace = 0\n[page]\nenabled = false\n'
    )
    *records, _ = cli("run", config, "--json").lines
    outcomes = [record["outcome"] for record in records if "outcome" in record]
    assert len(outcomes) == 12 and outcomes[0] == "pass" and "uninspected" not in outcomes


def test_the_simulator_pages_example_runs(capsys):
    [example] = re.findall(r"```python\n(.+?)```", (DOCS / "simulator.md").read_text("utf-8"), re.S)
    exec(example, {})
    assert capsys.readouterr().out.startswith("(512, 640)")
