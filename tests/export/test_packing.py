import shutil
import stat
import subprocess
import zipfile

import pytest

from edge.bundle.trust import read_public_key
from export.keys import signing_key, user_key_path
from tests.edge.products.making import make_model, make_station


@pytest.fixture
def model(tmp_path):
    return make_model(tmp_path / "Elazığ Vişne")


def test_the_users_key_is_made_once_and_is_private(cli, model, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    first, second = (cli("export", model, "-o", tmp_path / "a.bundle", "--json") for _ in range(2))
    (key,) = cli("key", "--json").lines
    assert first.lines[0]["signer"] == second.lines[0]["signer"] == key["fingerprint"]
    assert first.lines[0]["product"] == "Elazığ Vişne"
    assert user_key_path().is_relative_to(tmp_path / "config")
    assert stat.S_IMODE(user_key_path().stat().st_mode) == 0o600
    assert read_public_key(user_key_path().with_suffix(".pub")) == signing_key().public_key()


@pytest.mark.parametrize("maker", ["shadeline", "ssh-keygen"])
def test_another_key_works_once_the_station_trusts_it(cli, model, tmp_path, needs, maker):
    key, bundle, station = tmp_path / "plant", tmp_path / "b", make_station(tmp_path / "station")
    assert "shadeline key" in cli("export", model, "-o", bundle, "--key", key).refusal
    if maker == "shadeline":
        assert cli("key", key).code == 0
    else:
        needs(shutil.which(maker), maker)
        subprocess.run([maker, "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    assert "not its .pub" in cli("export", model, "-o", bundle, "--key", f"{key}.pub").refusal
    (exported,) = cli("export", model, "-o", bundle, "--key", key, "--json").lines
    assert exported["signer"] in cli("flash", bundle, "--station", station.root).refusal
    shutil.copy(f"{key}.pub", station.trusted_keys)
    (flashed,) = cli("flash", bundle, "--station", station.root, "--json").lines
    assert flashed["active"] == exported["bundle_id"]


def test_only_the_model_is_packed_and_never_a_private_key(cli, model):
    def packed():
        assert cli("export", model, "-o", model / "inside.bundle").code == 0
        with zipfile.ZipFile(model / "inside.bundle") as bundle:
            return set(bundle.namelist())

    wanted = packed()
    assert {"bundle.json", "manifest.json", "arrays.npz", "calibration/arrays.npz"} <= wanted
    for name in (".DS_Store", "._manifest.json", "Thumbs.db"):
        (model / name).write_bytes(b"litter")
    shutil.copy(user_key_path(), model / "notes.txt")
    assert packed() == wanted
    (model / ".written").unlink()
    assert "private key" in cli("export", model, "-o", model / "inside.bundle").refusal
    (model / "notes.txt").unlink()
    assert packed() == wanted


def test_export_overwrites_nothing_but_a_bundle(cli, model, tmp_path):
    (tmp_path / "readings.csv").write_text("L,a,b\n")
    for output in (tmp_path / "readings.csv", model / "arrays.npz", model):
        assert "is not a bundle" in cli("export", model, "-o", output).refusal
    assert (tmp_path / "readings.csv").read_text() == "L,a,b\n"


def test_export_refuses_what_is_not_a_whole_model(cli, model, tmp_path):
    assert "not a model folder" in cli("export", tmp_path / "absent", "-o", tmp_path / "b").refusal
    assert "no manifest.json" in cli("export", tmp_path, "-o", tmp_path / "b").refusal
    (model / "arrays.npz").write_bytes(b"")
    assert "damaged" in cli("export", model, "-o", tmp_path / "b").refusal
    assert not (tmp_path / "b").exists()


def test_a_recipe_exports_and_predicts_but_no_station_takes_it(cli, tmp_path):
    rows = [(a, b, 80 - 5 * a, 4 * a - b, 6 * b) for a in range(5) for b in range(5)]
    table, bundle = tmp_path / "dyeings.csv", tmp_path / "recipe.bundle"
    table.write_text("madder,weld,L,a,b\n" + "".join(f"{','.join(map(str, r))}\n" for r in rows))
    model = tmp_path / "recipe"
    options = ("--inputs", "madder,weld", "--method", "linear")
    assert cli("train", "recipe", table, *options, "-o", model).code == 0
    assert cli("export", model, "-o", bundle, "--json").lines[0]["kind"] == "recipe"
    from_folder, from_bundle = (
        cli("recipe", "predict", m, table, "--json") for m in (model, bundle)
    )
    assert from_folder.lines == from_bundle.lines
    station = make_station(tmp_path / "station")
    assert "inspects no images" in cli("flash", bundle, "--station", station.root).refusal
