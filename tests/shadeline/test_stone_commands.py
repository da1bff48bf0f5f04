"""`train stone`, its demo and its paper, on the real pretrained backbones."""

import shutil

import numpy as np
import pytest

from edge.files.images import write_image
from edge.inference.onnx_cpu import OnnxCpuRunner
from edge.simulator.stone import make_tile
from tests import manual
from tests.edge.checks.sorting.toy import write_tiles

pytestmark = pytest.mark.torch


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("platformdirs.user_cache_path", lambda name: folder)
        yield folder


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    return write_tiles(tmp_path_factory.mktemp("tiles"), count=10)


def test_from_folders_to_a_bundle_that_sorts(cli, tiles, tmp_path):
    options = ["--reject", "white marble", "--gate", "grey granite=2", "--json"]
    (result,) = cli("train", "stone", tiles, "-o", tmp_path / "model", *options).lines
    assert result["cv_accuracy"] == 1
    assert 0.85 < result["cv_interval"][0] < 0.9
    assert result["classes"]["travertine"]["f1"] == 1
    assert (tmp_path / "model/confusion.png").stat().st_size > 1000

    rng, kinds = (
        np.random.default_rng(5),
        ["travertine", "grey granite", "white marble", "red granite"],
    )
    for kind in kinds:
        write_image(tmp_path / f"{kind}.png", make_tile(kind, rng, (144, 96)))
    write_image(tmp_path / "belt.png", rng.normal(30, 2, (144, 96, 3)).astype(np.uint8))
    assert cli("export", tmp_path / "model", "-o", tmp_path / "a.bundle").code == 0
    samples = [tmp_path / f"{name}.png" for name in (*kinds, "belt")]
    lines = cli("inspect", tmp_path / "a.bundle", *samples, "--json").lines
    assert [(line["outcome"], line["label"], line["gate"]) for line in lines] == [
        ("pass", "travertine", None),
        ("pass", "grey granite", 2),
        ("reject", "white marble", None),
        ("review", None, None),
        ("review", None, None),
    ]


def test_the_manuals_commands(cli, tiles, tmp_path, monkeypatch):
    shutil.copytree(tiles, tmp_path / "tiles")
    monkeypatch.chdir(tmp_path)
    trained, inspected = manual.follow("stone.md", cli)
    assert "gate 1" in trained.out
    assert inspected.out.count("travertine is wanted") == 10


def test_retraining_runs_the_network_on_new_images_alone(cli, tiles, tmp_path, cache, monkeypatch):
    folder = shutil.copytree(tiles, tmp_path / "tiles")
    assert cli("train", "stone", folder, "-o", tmp_path / "model").code == 0
    write_image(
        folder / "travertine/wrong.png",
        make_tile("grey granite", np.random.default_rng(7), (144, 96)),
    )
    runs, run = [], OnnxCpuRunner.run
    monkeypatch.setattr(OnnxCpuRunner, "run", lambda *arguments: runs.append(1) or run(*arguments))
    monkeypatch.setattr("export.backbone.export_graphs", None)
    result = cli("train", "stone", folder, "-o", tmp_path / "model")
    assert len(runs) == 3  # The new image's two views, and the self-test's sample
    assert (
        "mislabelled:\n  " + f"{folder / 'travertine/wrong.png'} looks like grey granite"
        in result.out
    )


def test_a_damaged_cache_is_rebuilt(cli, tiles, tmp_path, cache):
    command = ["train", "stone", tiles, "-o", tmp_path / "model", "--json"]
    before = cli(*command).lines
    for path in (*cache.rglob("backbone.onnx"), *cache.rglob("*.npy")):
        path.write_bytes(path.read_bytes()[:500])
    assert cli(*command).lines == before


def test_two_images_a_class_are_enough_to_train(cli, tmp_path):
    folder = write_tiles(tmp_path / "tiles", ["travertine", "grey granite"], count=2)
    assert cli("train", "stone", folder, "-o", tmp_path / "model", "--json").lines[0]["images"] == 4
    (line,) = cli("inspect", tmp_path / "model", folder / "travertine/0.png", "--json").lines
    assert line["label"] == "travertine"


def test_the_papers_set_up_is_a_mode(cli, tiles, tmp_path):
    options = ["--method", "paper", "--backbone", "resnet18", "--size", "96", "--json"]
    (result,) = cli("train", "stone", tiles, "-o", tmp_path / "model", *options).lines
    assert np.sum(result["confusion"]) == 9
    assert result["cv_accuracy"] > 0.7
    assert np.load(tmp_path / "model/arrays.npz")["sample_features"].shape == (1000,)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--reject", "onyx"], "no class onyx"),
        (["--gate", "travertine=4"], "names no gate"),
        (["--gate", "travertine=1", "--reject", "travertine"], "two ways"),
        (["--size", "big"], "no size"),
        (["--statistics", "median"], "statistics"),
        (["--weights", "none.pth"], "not a file"),
    ],
)
def test_a_wrong_option_is_named(cli, tiles, tmp_path, options, cause):
    assert cause in cli("train", "stone", tiles, "-o", tmp_path / "model", *options).refusal
    assert not (tmp_path / "model").exists()


def test_the_demo_sorts_its_tiles(cli, tmp_path):
    score = cli("demo", "stone", "--parts", 15, "-o", tmp_path, "--json").lines[-1]
    assert score["parts"] == 15
    assert min(score["good"], score["bad"]) > 0
    assert score["wrongly_passed"] == score["wrongly_sorted"] == score["missed_actuations"] == 0
    assert score["wrongly_rejected"] == 0
    config = tmp_path / "stone-station/station.toml"
    config.write_text(config.read_text().replace("parts = 15", "parts = 4"))
    assert any(record["label"] for record in cli("run", config, "--json").lines[:-1])


def test_the_paper_is_reproduced_under_both_protocols(tiles, tmp_path, monkeypatch):
    from training.reproduce import marble

    monkeypatch.setattr("training.stone.paper.SIZE_PX", (64, 64))
    found = marble.reproduce(
        tiles, tmp_path, quick=True, seed=0, progress=print, backbones=["resnet18"]
    )["accuracy"]
    assert found["resnet18"][marble.ON_TEST] >= found["resnet18"][marble.HONEST] > 0.7
    assert set(found["resnet18"]) == {marble.ON_TEST, marble.HONEST, marble.RANDOM, marble.UNTUNED}
    assert "k 16, l 15, m 12, 118 centres" in (tmp_path / "backbones.csv").read_text()
    assert (tmp_path / "report.html").read_text().count("data:image/png") == 2
