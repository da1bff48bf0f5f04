import pytest

from edge.calibration.fitting import assume_srgb
from edge.commissioning.standard import remeasure, shade_product
from edge.core.errors import InputError
from edge.products.changes import change_job
from edge.products.install import install
from edge.products.loading import open_kept
from tests.edge.products.making import BLUE, GREEN, RED, cloth
from tests.edge.products.test_watcher import Line


def calibrate(station, lamp):
    calibration = assume_srgb([lamp])
    calibration.save(station.calibration)
    return calibration


def measure_again(station, name, rgb):
    remeasure(station, shade_product(station, name), cloth(rgb), anyway=True)


def test_a_bundle_from_other_optics_is_refused_until_its_standard_is_measured(station, bundles):
    path, bundle_id = bundles["twill"]
    calibrate(station, "A")
    with pytest.raises(InputError, match="another camera or lamps"):
        install(station, path)
    assert install(station, path, way="hold").active is None
    with pytest.raises(InputError, match="another camera or lamps"):
        change_job(station, product="twill")
    measure_again(station, "twill", GREEN)
    assert change_job(station, product="twill").active == bundle_id


def test_a_running_station_follows_its_calibration_and_keeps_what_records_name(station, bundles):
    calibrate(station, "D65")
    for name in ("old", "new"):
        install(station, bundles[name][0])
    line = Line(station)
    jobs = [line.next_job()]

    calibration = calibrate(station, "A")
    assert line.next_job() is None
    assert "measure it again" in line.problem
    assert not line.said("rolled_back")
    for rgb in (BLUE, GREEN):
        measure_again(station, "shirting", rgb)
        jobs.append(line.next_job())
        assert jobs[-1].loaded.calibration_id == calibration.id

    install(station, bundles["twill"][0], way="hold")
    for job, rgb in zip(jobs, (RED, BLUE, GREEN), strict=True):
        kept = open_kept(station, job.bundle_id, job.loaded.calibration_id, job.loaded.standard_id)
        assert kept.inspect(cloth(rgb)) == job.inspector.inspect(cloth(rgb))
        assert kept.inspect(cloth(rgb)).outcome == "pass"
