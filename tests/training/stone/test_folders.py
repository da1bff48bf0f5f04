"""Image folders as people really keep them."""

import shutil
import unicodedata

import cv2
import numpy as np
import pytest

from edge.core.errors import InputError
from edge.files.images import read_image, write_image
from tests.edge.checks.sorting.toy import describe, write_tiles
from training.stone.dataset import read_dataset
from training.stone.tiles import TileReader


@pytest.fixture
def folder(tmp_path):
    return write_tiles(tmp_path / "tiles", ["travertine", "white marble"], count=3)


def test_litter_is_ignored_and_odd_names_stay_as_they_are(folder):
    for name in ("Thumbs.db", "travertine/._0.png", "travertine/.DS_Store", "__MACOSX/x/._1.png"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"litter")
    (folder / "travertine").rename(folder / unicodedata.normalize("NFD", "Elazığ Vişne"))
    (folder / "white marble/monday").mkdir()
    (folder / "white marble/0.png").rename(folder / "white marble/monday/0.PNG")
    (folder / "white marble").rename(folder / "=1+1")
    dataset = read_dataset(folder)
    assert dataset.classes == ["=1+1", "Elazığ Vişne"]
    assert dataset.labels.tolist() == [0, 0, 0, 1, 1, 1]


def truncate(path):
    path.write_bytes(path.read_bytes()[:2000])


def copy_first(folder):
    for number in (1, 2):
        shutil.copy(folder / "0.png", folder / f"{number}.png")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: (f.parent / "onyx").mkdir(), "onyx holds no images"),
        (lambda f: [(f / f"{n}.png").unlink() for n in (0, 1)], r"2\.png is the only image"),
        (shutil.rmtree, "1 class folders"),
        (lambda f: truncate(f / "1.png"), r"1\.png"),
        (lambda f: write_image(f / "1.png", np.zeros((99, 99), np.uint8)), r"1\.png: .*grey"),
        (copy_first, r"class travertine is a copy of .*0\.png"),
    ],
)
def test_a_fault_is_named_with_its_file(folder, spoil, message):
    spoil(folder / "travertine")
    with pytest.raises(InputError, match=message):
        describe(folder)


def test_copies_of_one_image_share_a_group_whatever_their_class(folder):
    original = read_image(folder / "travertine/0.png").pixels
    write_image(folder / "travertine/copy-saved.jpg", original)
    write_image(folder / "travertine/copy-mirrored.png", original[:, ::-1])
    write_image(folder / "travertine/copy-resized.png", cv2.resize(original, None, fx=1.7, fy=1.7))
    write_image(folder / "white marble/copy-turned.png", np.rot90(original))
    described = describe(folder)
    together = {
        t.path.stem for t, g in zip(described.tiles, described.groups, strict=True) if g == 0
    }
    assert together == {"0", "copy-saved", "copy-mirrored", "copy-resized", "copy-turned"}
    assert len(set(described.groups)) == 6


def test_plain_tiles_under_one_uneven_lamp_are_not_copies(tmp_path):
    y, x = np.indices((300, 200))
    lamp = 220 - 0.002 * ((x - 80) ** 2 + (y - 100) ** 2) - 80 * (np.hypot(x - 56, y - 48) < 3)
    for number, grain in enumerate(np.random.default_rng(0).normal(0, 3, (6, 300, 200))):
        write_image(
            tmp_path / f"{number % 2}/{number}.png", np.dstack([lamp + grain] * 3).astype("u1")
        )
    assert len(set(describe(tmp_path).groups)) == 6


def test_groups_survive_added_moved_and_deleted_images(folder):
    (folder / "travertine/0.png").rename(folder / "white marble/moved.png")
    rows = ["travertine\\moved.png;travertine;7", "travertine/1.png;travertine;7", "gone/9.png;;7"]
    (folder / "groups.csv").write_text("\n".join(["Path;Label;Group", *rows]), "utf-8-sig")
    dataset = read_dataset(folder)
    groups = dict(zip(dataset.paths, dataset.groups, strict=True))
    assert groups[folder / "white marble/moved.png"] == groups[folder / "travertine/1.png"]
    assert len(set(dataset.groups)) == 5


@pytest.mark.parametrize(
    ("row", "message"),
    [("travertine/1.png,onyx,1", "line 2: .* labelled onyx"), ("a.jpg,a,1", "names none")],
)
def test_a_groups_table_that_contradicts_the_folder_is_refused(folder, row, message):
    (folder / "groups.csv").write_text(f"path,label,group\n{row}\n")
    with pytest.raises(InputError, match=message):
        read_dataset(folder)


@pytest.mark.parametrize(
    ("shape", "size_px"),
    [
        ((700, 400), (448, 256)),
        ((400, 700), (448, 256)),
        ((224, 230), (224, 224)),
        ((9, 9), (96, 96)),
    ],
)
def test_the_input_takes_the_tiles_shape(tmp_path, shape, size_px):
    write_image(tmp_path / "a.png", np.zeros((*shape, 3), np.uint8))
    assert TileReader().input_size_px([tmp_path / "a.png"]) == size_px
