import re

from pydantic import BaseModel

from edge.app.config import StationConfig, load_config
from edge.app.template import commented_toml
from edge.bundle.trust import trusted_keys
from edge.core.folder import StationFolder
from export.keys import signing_key, user_key_path


def settings_of(section):
    for name, field in type(section).model_fields.items():
        yield name, field.description
        if isinstance(getattr(section, name), BaseModel):
            yield from settings_of(getattr(section, name))


def test_the_file_holds_the_defaults_and_explains_every_setting(station):
    config = load_config(station / "station.toml")
    assert config == StationConfig(devices="simulator", belt={"gate_to_exit_mm": 100})
    text = " ".join((station / "station.toml").read_text().replace("#", " ").split())
    for name, description in settings_of(config):
        assert re.search(rf"{re.escape(description)} ({name} =|\[{name}\])", text), name
    assert trusted_keys(StationFolder(station)) == {signing_key().public_key().public_bytes_raw()}


def test_any_text_and_tables_survive(tmp_path):
    config = StationConfig(
        devices="real", name='Elazığ "Vişne" \\ #1', camera={"features": {"ReverseX": True}}
    )
    (tmp_path / "station.toml").write_text(commented_toml(config), encoding="utf-8")
    assert load_config(tmp_path / "station.toml") == config


def test_a_configuration_is_never_overwritten(cli, station, configure):
    configure(name="mine")
    assert "exists already" in cli("init", station).refusal
    assert load_config(station / "station.toml").name == "mine"
    assert "is a file" in cli("init", station / "station.toml").refusal


def test_on_a_device_no_private_key_is_made(cli, tmp_path, monkeypatch):
    [key] = cli("key", tmp_path / "laptop", "--json").lines
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "device"))
    assert "private key" in cli("init", tmp_path / "s", "--trust", key["key"]).refusal
    [made] = cli("init", tmp_path / "s", "--real", "--trust", key["public_key"], "--json").lines
    assert made["trusted"] == [key["fingerprint"]]
    assert load_config(tmp_path / "s" / "station.toml").devices == "real"
    assert not user_key_path().exists()
