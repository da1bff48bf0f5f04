from datetime import datetime, timedelta

from tests.edge.station.plant import Plant


def test_events_tell_why_the_line_stopped_and_for_how_long(taught, cli, tmp_path):
    with Plant(tmp_path, taught, taught.mixed(12)) as plant:
        plant.wait(lambda: plant.station.reporter.counts.parts == 2)
        plant.rig.camera.plugged = False
        plant.wait(lambda: plant.status.state == "fault")
        plant.rig.camera.plugged = True
        plant.wait(lambda: plant.status.state == "running")
        plant.station.records.flush()
        plant.station.housekeep()
        plant.kill_host()
        last = cli("events", "--station", tmp_path, "--json").lines[-1]
        assert (last["kind"], last["lasts"]) == ("crashed", True)
        plant.start_host()
        plant.finish()
    lines = cli("events", "--station", tmp_path, "--at", f"{datetime.now():%H:%M}", "--json").lines
    stops = [line for line in lines if line["stood_s"] is not None]
    camera = next(line for line in stops if "unplugged" in line["text"])
    again = next(each for each in lines[lines.index(camera) :] if each["kind"] != "fault")
    assert again["time_s"] <= camera["time_s"] + camera["stood_s"] and not camera["lasts"]
    assert [line["kind"] for line in stops if line["kind"] != "fault"] == ["crashed", "stopped"]

    later = (datetime.now() + timedelta(hours=2)).isoformat()
    [line] = cli("events", "--station", tmp_path, "--at", later).out.splitlines()
    assert "stopped" in line and "the line has stood for" in line
    assert "not a time" in cli("events", "--station", tmp_path, "--at", "three").refusal
