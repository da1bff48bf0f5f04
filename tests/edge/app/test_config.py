import pytest

from edge.app.config import load_config, write_mode
from edge.core.errors import InputError

HEAD = 'devices = "real"\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "names no devices"),
        (HEAD + "format_version = 3\nnovelty = 1", "upgrade Shadeline"),
        (HEAD + "[scene]\nwhite = [0, 0, 0.1, 1]", "scene.white overlaps scene.view"),
        (HEAD + "[lamps]\ndrift_warning = 5", "less than or equal to 0.15"),
        (HEAD + "[belt]\ngate_to_exit_mm = 200", "before the sorting gates"),
        (HEAD + '[simulator]\nfaults = ["gate-stuk"]', "write gate-stuck"),
        (HEAD + '[simulator]\nfaults = ["encoder-slips=nan"]', "a number above 0"),
        (
            HEAD + "camera = {width_px = 640, height_px = 512}\nscene.mm_per_px = 0.3\n"
            "belt.cloth_length_mm = 200",
            "longer than the 154 mm that the camera sees",
        ),
        (HEAD + "[belt]\nrejct_mm = 900", "belt.rejct_mm is not a setting; write belt.reject_mm"),
        (HEAD + "[lamps]\nreject_mm = 900", "write belt.reject_mm"),
        (HEAD + "[bellt]\nreject_mm = 900", "write belt"),
        (HEAD + "[belt]\nticks_per_mm = true", "belt.ticks_per_mm = True"),
        (HEAD + "[belt]\ncamera_mm = nan", "belt.camera_mm"),
        (HEAD + "[belt]\nreject_mm = 300", "reject_mm must be past the camera"),
        (HEAD + "[belt]\nsort_gates_mm = [500]", "must lie after reject_mm"),
        (HEAD + "[camera]\nexposure_us = 900000", "camera.exposure_us = 900000"),
        (HEAD + 'mode = "off"', "'inspect', 'shadow' or 'bypass'"),
        (HEAD + "name = 1,5", "line 2"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(tmp_path, text, words):
    (tmp_path / "station.toml").write_text(text)
    with pytest.raises(InputError) as refusal:
        load_config(tmp_path / "station.toml")
    assert words in str(refusal.value)


def test_changing_the_mode_keeps_the_comments_of_a_file_saved_on_windows(tmp_path):
    path = tmp_path / "station.toml"
    path.write_bytes('\ufeff# Elazığ\r\ndevices = "real"\r\n[belt]\r\ncamera_mm = 300\r\n'.encode())
    write_mode(path, "shadow")
    config = load_config(path)
    assert (config.mode, config.belt.camera_mm) == ("shadow", 300)
    assert "# Elazığ" in path.read_text(encoding="utf-8")


def test_the_gap_between_exposures_is_the_longest_that_anything_needs(tmp_path):
    (tmp_path / "station.toml").write_text(HEAD + "[camera]\nexposure_us = 40000")
    config = load_config(tmp_path / "station.toml")
    assert (config.frame_gap_ms(10), config.frame_gap_ms(62.5)) == (46, 63)
