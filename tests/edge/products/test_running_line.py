import shutil
from itertools import groupby

from edge.files.images import write_image
from edge.products.state import read_state
from tests.edge.products.making import BLUE, FAULTS, cloth, write_faulty
from tests.edge.products.running import recorded, running, wait_for, wait_for_parts

IN_FLIGHT = 8  # More parts than fit between the sensor and the last gate


def test_the_line_runs_on_through_refusals_flashes_and_a_rollback(cli, station, bundles, tmp_path):
    def command(*arguments):
        return cli(*arguments, "--station", station.root, "--json")

    (old, old_id), (new, new_id), (twill, twill_id) = bundles.values()
    write_image(tmp_path / "blue.png", cloth(BLUE))
    for folder in ("parts", "media/STICK"):
        (station.root / folder).mkdir(parents=True)
    for number in range(5000):
        (station.root / "parts" / f"{number}.png").symlink_to(tmp_path / "blue.png")
    station.config.write_text(
        'devices = "simulator"\n'
        '[models]\nsticks = ["media"]\n[page]\nenabled = false\n[alarms]\nreject_run = 10000\n'
        '[simulator]\nreplay = "parts"\npace = 10\n'
    )
    command("flash", old)
    with running(station) as line:
        wait_for_parts(station, line, old_id, IN_FLIGHT)
        for fault in FAULTS:
            words = write_faulty(fault, new, tmp_path / "faulty")
            assert words in command("flash", tmp_path / "faulty").refusal
        (status,) = command("status").lines
        assert (status["active"], status["state"]) == (old_id, "running")

        command("flash", new)
        wait_for_parts(station, line, new_id, IN_FLIGHT)
        command("rollback")
        wait_for_parts(station, line, old_id, IN_FLIGHT)
        command("job", "--lot", "Elazığ Vişne", "--roll", "=1+1", "--after-mm", 2000)
        wait_for(station, line, lambda status: status.roll)
        wait_for_parts(station, line, old_id, IN_FLIGHT)
        for bundle in (new, twill):
            shutil.copy(bundle, station.root / "media/STICK")
        wait_for(station, line, lambda _: "twill" in read_state(station).products)
        wait_for_parts(station, line, old_id, IN_FLIGHT)
        command("product", "set", "shirting", "--tolerance", 0.7)
        wait_for_parts(station, line, old_id, IN_FLIGHT + 5)
        command("job", "--product", "twill")
        wait_for_parts(station, line, twill_id, IN_FLIGHT)

    stored, events, gaps = recorded(station)
    parts = [each.record for each in stored]
    assert not gaps
    assert [part.part for part in parts] == list(range(parts[0].part, parts[-1].part + 1))
    graded = [part for part in parts if part.verdict.outcome != "uninspected"]
    assert parts[parts.index(graded[0]) : parts.index(graded[-1]) + 1] == graded
    runs = groupby(graded, lambda part: (part.job.bundle, part.job.roll, part.verdict.outcome))
    assert [run for run, _ in runs] == [
        (old_id, "", "pass"),
        (new_id, "", "reject"),
        (old_id, "", "pass"),
        (old_id, "=1+1", "pass"),
        (twill_id, "", "reject"),
    ]
    activations = [event for event in events if event.kind == "activated"]
    assert [event.bundle for event in activations] == [old_id, new_id, old_id, old_id, twill_id]
    seam_mm = activations[3].position_mm
    shirting = [part for part in graded if part.job.product == "shirting"]
    assert all(bool(part.job.roll) == (part.position_mm >= seam_mm) for part in shirting)
    assert [limit for limit, _ in groupby(part.verdict.tolerance for part in shirting)] == [1, 0.7]
    (change,) = [event.text for event in events if event.kind == "specification"]
    assert "tolerance from 1.0 to 0.7 (set by " in change
    assert ["was rolled back" in event.text for event in events if event.kind == "refused"] == [
        True
    ]
