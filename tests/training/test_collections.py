"""Image collections as they are published."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from edge.core.errors import InputError
from edge.files.images import write_image
from training.collection.samples import good_samples
from training.stone.copies import join_copies
from training.stone.dataset import read_dataset

PHOTO = np.random.default_rng(0).integers(0, 256, (16, 16, 3), dtype=np.uint8)
MASK = np.eye(16, dtype=np.uint8) * 255
FOUR = {"a1": "onyx", "a2": "onyx", "b1": "slate", "b2": "slate"}


def lay_out(folder, pattern, tables=None, names=FOUR, splits=("train", "test")):
    for split in splits:
        for name, label in names.items():
            write_image(folder / pattern.format(split=split, name=name, label=label), PHOTO)
    for name, lines in (tables or {}).items():
        (folder / name).write_text("\n".join(lines))
    return folder


def classes_of(folder, held_out=False):
    dataset = read_dataset(folder, held_out)
    return {p: dataset.classes[n] for p, n in zip(dataset.paths, dataset.labels, strict=True)}


def rows(header, pattern, splits=("",)):
    return [
        header,
        *(
            pattern.format(split=split, name=name, label=label, a=+(name < "b"), b=+(name > "b"))
            for split in splits
            for name, label in FOUR.items()
        ),
    ]


def test_train_and_valid_are_learnt_and_test_is_left_for_evaluate():
    tiles = Path(__file__).parents[1] / "cases/split-folders/tiles"
    assert Counter(classes_of(tiles).values()) == {"sandstone": 9, "slate": 9}
    assert {path.parts[-3] for path in classes_of(tiles)} == {"train", "valid"}
    assert {path.parts[-3] for path in classes_of(tiles, held_out=True)} == {"test"}


ONE_HOT = rows("filename, onyx, slate", "{name}.jpg, {a}, {b}")
BOTH = "train", "test"


@pytest.mark.parametrize(
    ("pattern", "tables"),
    [
        ("archive/{split}/{label}/{name}.jpg", None),
        ("seg_{split}/seg_{split}/{label}/{name}.jpg", None),
        ("{split}/images/{label}/{name}.jpg", None),
        ("{label}/{split}/{name}.jpg", {"metadata.csv": rows("file,lot", "{name}.jpg,7")}),
        ("{split}/{name}.jpg", {"train/_classes.csv": ONE_HOT, "test/_classes.csv": ONE_HOT}),
        ("{split}/{name}.jpg", {f"{s}.csv": rows("id,label", "{name},{label}") for s in BOTH}),
        (
            "{split}/{name}.jpg",
            {"labels.csv": rows("Datei;Stein", "C:\\x\\{split}\\{name}.jpg;{label}", BOTH)},
        ),
        (
            "images/{split}-{name}.jpg",
            {
                "labels.csv": rows(
                    "file,w,class,split", "{split}-{name}.jpg,9,{label},{split}", BOTH
                )
            },
        ),
    ],
)
def test_each_layout_gives_the_same_classes(tmp_path, pattern, tables):
    lay_out(tmp_path, pattern, tables)
    for split in BOTH:
        assert classes_of(tmp_path, held_out=split == "test") == {
            tmp_path / pattern.format(split=split, name=name, label=label): label
            for name, label in FOUR.items()
        }


def test_without_a_test_set_the_validation_set_is_held_out(tmp_path):
    lay_out(tmp_path, "{split}/{label}/{name}.jpg", splits=("Training", "val"))
    assert {path.parts[-3] for path in classes_of(tmp_path)} == {"Training"}
    assert {path.parts[-3] for path in classes_of(tmp_path, held_out=True)} == {"val"}


def test_masks_are_never_samples(tmp_path, caplog):
    samples = classes_of(lay_out(tmp_path, "{label}/{name}.jpg"))
    for name in (
        "onyx/a1.png",
        "onyx/a2_GT.bmp",
        "slate/mask_9.png",
        "masks/a1.png",
        "slate/gt/1.png",
    ):
        write_image(tmp_path / name, MASK)
    write_image(tmp_path / "slate/face_mask.png", PHOTO)
    assert classes_of(tmp_path) == {**samples, tmp_path / "slate/face_mask.png": "slate"}
    assert "as masks" in caplog.text


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([*ONE_HOT[:2], "a2.jpg, 1, 1"], "line 3 marks onyx and slate"),
        ([*ONE_HOT, "a2.jpg, 0, 1"], "line 6 gives a2.jpg a second class"),
        (rows("file,quarry,stone", "{name}.jpg,x,{label}"), "name that column 'class'"),
        (rows("file,class", "other-{name}.jpg,{label}"), "names none of the images"),
    ],
)
def test_an_unclear_table_is_asked_about(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        read_dataset(lay_out(tmp_path, "{name}.jpg", {"labels.csv": lines}))


@pytest.mark.parametrize("nested", [True, False])
def test_only_the_good_class_of_the_training_set_is_good(tmp_path, nested):
    pattern = "archive/{split}/{label}/{name}.jpg"
    write_image(tmp_path / "named/archive/overview.jpg", PHOTO)
    named = lay_out(tmp_path / "named", pattern, names={"1": "OK", "2": "crack"})
    assert good_samples(named, nested) == [named / "archive/train/OK/1.jpg"]
    with pytest.raises(InputError, match=r"which class is good \(onyx, slate\)"):
        good_samples(lay_out(tmp_path / "unnamed", pattern), nested)


def test_a_long_burst_of_near_copies_is_one_group():
    prints = np.random.default_rng(0).normal(size=(900, 16, 16)).astype(np.float32)
    prints[100:] = prints[100] + 0.1 * prints[100:]
    prints /= np.linalg.norm(prints, axis=(1, 2), keepdims=True)
    groups = join_copies(np.arange(900), prints, [str(row) for row in range(900)])
    assert groups.tolist() == [*range(100), *[100] * 800]
