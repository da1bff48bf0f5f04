"""Through the commands, on photographs of cloth."""

import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.core.errors import InputError
from edge.files.images import read_image, write_image
from edge.inspector import Inspector, load
from tests.edge.checks.surface.cloths import CREAM, NAVY, RED, painted, plain
from training.surface import teaching
from training.surface.train import train_surface


def folder_of(path, pictures):
    for number, picture in enumerate(pictures):
        write_image(path / f"{number:02}.png", picture)
    return path


@pytest.fixture
def taught(cli, tmp_path):
    def teach(pictures, *options):
        good = folder_of(tmp_path / "good", pictures)
        [said] = cli("train", "surface", good, "-o", tmp_path / "model", "--json", *options).lines
        return load(tmp_path / "model"), said["surface"]

    return teach


@pytest.mark.parametrize(
    ("painting", "kind", "length_mm"),
    [
        ("hole", "hole", 2),
        ("oil spot", "spot", 4),
        ("streak", "line along", 40),
        ("slub", "line across", 10),
    ],
)
def test_one_image_is_enough_to_box_size_and_name_a_flaw(taught, painting, kind, length_mm):
    inspector, _ = taught([plain(0)], "--mm-per-px", 0.2)
    for seed, turn_deg in enumerate((0, 11, 45, 90), 1):
        clean = plain(seed, turn_deg=turn_deg)
        assert inspector.inspect(clean).outcome == "pass"
        picture, mask = painted(clean, painting, 60 * seed, 150)
        verdict = inspector.inspect(picture)
        [flaw] = verdict.flaws
        x, y, width, height = flaw.box
        assert (verdict.code, flaw.kind, verdict.surface) == ("flaw", kind, flaw.score)
        assert mask[y : y + height, x : x + width].sum() > 0.5 * mask.sum()
        assert flaw.size_mm[0] == pytest.approx(length_mm, rel=0.35)


def test_flaws_come_worst_first_and_are_found_at_the_edge(taught):
    inspector, _ = taught([plain(0)])
    picture = painted(painted(plain(1), "oil spot", 200, 200)[0], "hole", 3, 60)[0]
    hole, spot = inspector.inspect(picture).flaws
    assert hole.score > spot.score > 1 and hole.box[0] < 3 < 180 < spot.box[0]
    assert hole.size_mm is None


def test_uneven_light_is_no_flaw_but_a_change_of_hue_alone_is(taught):
    inspector, _ = taught([plain(0, CREAM / 2)])
    shading = np.outer(*[np.cos(np.linspace(-0.3, 0.6, 320))] * 2)[..., None] ** (1 / 2.2)
    assert inspector.inspect(np.uint8(plain(1, CREAM / 2) * shading)).outcome == "pass"
    picture = plain(1, CREAM / 2)
    picture[100:124, 100:124] = picture[100:124, 100:124] + np.array([8, 0, -8])
    assert len(inspector.inspect(picture).flaws) == 1


def test_a_blank_blurred_or_other_cloth_is_not_good(taught):
    inspector, _ = taught([plain(0)])
    noisy = np.clip(plain(1) + np.random.default_rng(0).normal(0, 60, (320, 320, 1)), 0, 255)
    for picture in (np.full((320, 320, 3), 90), cv2.GaussianBlur(plain(1), (0, 0), 1.5), noisy):
        verdict = inspector.inspect(picture.astype(np.uint8))
        assert verdict.outcome == "review" and verdict.surface > 1


def test_the_limit_holds_on_a_far_larger_frame(taught):
    inspector, _ = taught([plain(seed, size=160) for seed in range(12)])
    large = plain(20, size=1200)
    assert inspector.inspect(large).outcome == "pass"
    assert inspector.inspect(painted(large, "oil spot", 900, 300)[0]).code == "flaw"


def test_a_grey_camera_at_any_depth(taught, cli, tmp_path):
    inspector, _ = taught([plain(0)[..., 0]])
    flawed = painted(plain(1), "hole", 99, 99)[0]
    assert inspector.inspect(plain(1)[..., 0].astype(np.uint16) * 257).outcome == "pass"
    write_image(tmp_path / "grey.png", flawed[..., 0])
    [line] = cli(
        "inspect", tmp_path / "model", tmp_path / "grey.png", "--pictures", tmp_path, "--json"
    ).lines
    marked = read_image(line["picture"]).pixels
    assert line["flaws"][0]["kind"] == "hole" and tuple(marked[99, 88]) == (235, 20, 20)
    with pytest.raises(InputError, match="grey"):
        taught([plain(0)])[0].inspect(flawed[..., 0])


def test_flawed_ones_among_the_good_are_named_and_blind_nothing(taught):
    pictures = [plain(seed) for seed in range(14)]
    pictures[0], pictures[9] = (
        painted(pictures[0], "hole", 90, 90)[0],
        painted(pictures[9], "oil spot", 90, 90)[0],
    )
    pictures[5] = cv2.GaussianBlur(pictures[5], (0, 0), 3)
    inspector, said = taught(pictures)
    assert [name[-6:] for name in said["flawed"]] == ["00.png", "05.png", "09.png"]
    assert inspector.inspect(painted(plain(30), "oil spot", 200, 99)[0]).code == "flaw"


def test_the_stated_smallest_flaws_are_found_and_half_of_them_are_not(taught):
    inspector, said = taught([plain(seed) for seed in range(6)], "--mm-per-px", 0.2)
    assert said["held_out"] and 0 < said["smallest_mm"]["hole"] < said["smallest_mm"]["spot"] < 4
    for times, outcome in ((1.5, "review"), (0.3, "pass")):
        picture = painted(
            plain(9), "oil spot", 99, 99, times=times * said["smallest_mm"]["spot"] / 4
        )[0]
        assert inspector.inspect(picture).outcome == outcome


def test_the_specification_moves_the_limit_and_sets_the_smallest_flaw(taught, cli, tmp_path):
    hole, spot = (painted(plain(1), kind, 99, 99)[0] for kind in ("hole", "oil spot"))
    score = taught([plain(0)])[0].inspect(spot).surface
    verdict = taught([plain(0)], "--flaw-limit", 2 * score)[0].inspect(spot)
    assert verdict.outcome == "pass" and verdict.surface == pytest.approx(0.5)
    inspector, _ = taught(
        [plain(0)], "--flaw-limit", 1, "--smallest-flaw-mm", 3, "--mm-per-px", 0.2
    )
    assert inspector.inspect(hole).outcome == "pass" and inspector.inspect(spot).code == "flaw"
    for x, y in np.mgrid[30:300:36, 30:300:36].reshape(2, -1).T:
        spot = painted(spot, "hole", x + 1, y + 1, times=0.5)[0]
    assert inspector.inspect(spot).outcome != "pass"
    unscaled = ("train", "surface", tmp_path / "good", "-o", tmp_path / "other")
    assert "needs a scale" in cli(*unscaled, "--smallest-flaw-mm", 3).refusal


def test_accepted_marks_are_taught_on_top_and_pardon_nothing_else(taught, tmp_path):
    slubs = [painted(plain(seed), "slub", 40 * seed - 340, 150)[0] for seed in range(10, 16)]
    accepted = folder_of(tmp_path / "accepted", slubs[:5])
    assert taught([plain(0)])[0].inspect(slubs[5]).code == "flaw"
    inspector, said = taught([plain(seed) for seed in range(4)], "--accepted", accepted)
    assert said["marks"]["used"] and inspector.inspect(slubs[5]).outcome == "pass"
    for kind in ("hole", "oil spot", "streak"):
        assert inspector.inspect(painted(slubs[5], kind, 60, 200)[0]).code == "flaw"


def test_a_strong_accepted_mark_is_pardoned_with_its_flanks(taught, tmp_path):
    def knotted(seed):
        picture = plain(seed, CREAM)
        picture[100 + 7 * seed :, 13 * seed + 50 :][:3, :20] //= 2
        return picture

    accepted = folder_of(tmp_path / "accepted", map(knotted, range(8)))
    inspector, _ = taught([plain(seed, CREAM) for seed in range(20, 24)], "--accepted", accepted)
    assert sum(inspector.inspect(knotted(seed)).outcome == "pass" for seed in range(8, 14)) > 4
    assert inspector.inspect(painted(knotted(9), "hole", 60, 60)[0]).code == "flaw"


def test_a_streak_does_not_hide_behind_specks_that_are_too_small_to_count(taught):
    inspector, _ = taught([plain(0, CREAM)], "--smallest-flaw-mm", 5, "--mm-per-px", 0.2)
    for seed in range(8):
        picture = plain(seed, CREAM)
        for x, y in [*np.random.default_rng(seed).integers(10, 310, (3, 2)), (154, 45 + 20 * seed)]:
            picture = painted(picture, "hole", x, y, times=0.4)[0]
        assert inspector.inspect(painted(picture, "streak", 150, 160)[0]).outcome == "review"


def test_missed_flaws_are_taught_on_top_only_where_that_wins(taught, tmp_path):
    good = [plain(seed) for seed in range(12)]
    inspector, _ = taught(good)
    faint = (painted(plain(seed), "oil spot", 99, 99, times=0.25)[0] for seed in range(80, 160))
    missed = [each for each in faint if 0.65 < inspector.inspect(each).surface < 1]
    inspector, said = taught(good, "--flawed", folder_of(tmp_path / "flawed", missed[:8]))
    assert said["marks"]["used"] and len(missed) > 10
    assert np.mean([inspector.inspect(each).code == "flaw" for each in missed[8:]]) > 0.7
    assert all(inspector.inspect(plain(seed)).outcome == "pass" for seed in range(70, 80))
    holes = folder_of(tmp_path / "holes", [painted(plain(20), "hole", 99, 99)[0]])
    assert not taught(good, "--flawed", holes)[1]["marks"]["used"]


def test_memory_does_not_grow_past_the_samples_that_set_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(teaching, "MOST_SAMPLES", 12)
    pictures = [plain(seed, NAVY, 96) for seed in range(72)]
    pictures[-1] = painted(pictures[-1], "oil spot", 50, 50)[0]
    paths, kept = sorted(folder_of(tmp_path, pictures).iterdir()), []
    for count in (12, 24, 72):
        tracemalloc.start()
        fit = train_surface(paths[:count])[1]
        kept.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert kept[2] < 1.05 * kept[1] and str(paths[-1]) in fit.flawed


def test_the_self_test_notices_a_wrong_filter(taught, monkeypatch):
    inspector, _ = taught([plain(0, RED)])
    inspector.self_test()
    surface = replace(inspector.model.surface, sample=plain(1))
    with pytest.raises(InputError, match="stored surface"):
        Inspector(replace(inspector.model, surface=surface), inspector.specification).self_test()


def test_real_flaws_are_scored_on_the_usual_layout(cli, data, tmp_path):
    folder = data / "surface" / "pattern-box"
    assert (
        cli("train", "surface", folder, "-o", tmp_path / "model", "--json").lines[0]["images"] == 34
    )
    *kinds, last = cli("evaluate", tmp_path / "model", folder, "--json").lines
    assert {line["class"] for line in kinds} >= {"good", "hole"} and last["samples"] == 64
    assert last["auroc"] > 0.95 and last["caught"] > 0.7 and last["on_mask"] > 0.9
    assert "test/good" in cli("evaluate", tmp_path / "model", folder / "masks").refusal
