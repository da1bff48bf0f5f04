import pytest


@pytest.fixture
def replaying(cli, tmp_path, monkeypatch):
    """Runs a command on the station `line`, whose belt carries the images in `belt`."""
    monkeypatch.chdir(tmp_path)
    cli("init", "line")
    (tmp_path / "line/station.toml").write_text(
        'devices = "simulator"\npage.enabled = false\n[simulator]\npace = 0\nreplay = "../belt"'
    )
    return lambda *arguments: cli(*arguments, "--station", "line", "--json")
