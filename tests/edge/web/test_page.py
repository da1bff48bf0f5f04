import http.client
import os
import socket
import time
from dataclasses import asdict, replace
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from edge.checks.verdict import Verdict
from edge.station.status import Counts, Status
from edge.web import page as page_module
from edge.web.page import PageSettings, StatusPage
from edge.web.view import View
from tests.browser import chromium, texts
from tests.edge.records.samples import picture, record

STATUS = Status(
    "running", name="Line 1", product="<b>x</b>", lot='=1+1 "\\\n', roll="Elazığ Vişne",
    counts=Counts(7, 2, 1, 0), drift={"D65": 0.004, "A": 0.01}, speed_mm_s=500.0, latency_ms=4.0,
)  # fmt: skip


def until(condition):
    deadline = time.monotonic() + 90
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@pytest.fixture
def station():
    class Station:
        status, warnings, pages = STATUS, [], []

        def serve(self, **settings):
            def status():
                return replace(self.status, stepped_s=time.monotonic())

            settings = PageSettings(**{"port": 0, **settings})
            self.pages.append(StatusPage(settings, status, self.warnings.append))
            return self.pages[-1]

    yield Station()
    for page in Station.pages:
        page.close()


def ask(page, path, method="GET", **headers):
    connection = http.client.HTTPConnection(urlsplit(until(lambda: page.url)).netloc, timeout=60)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as answer:
        return answer.status, answer.read().decode()


def test_the_page_in_chromium(station, needs):
    page = station.serve()
    page.add(record(1), picture)
    with chromium(needs) as browser:
        browser.get(until(lambda: page.url))
        assert texts(browser, "#state") == ["Running"]
        assert texts(browser, "#product, #roll") == ["<b>x</b>", "Elazığ Vişne"]
        assert browser.execute_script("return document.images[0].naturalWidth") == 32
        assert len(texts(browser, "svg")) == 2

        page.add(record(2, verdict=Verdict("review", "<img src=x onerror=alert(1)>")))
        station.status = replace(STATUS, state="fault", reason="lamp A is dark")
        until(lambda: texts(browser, "#state") == ["Fault lamp A is dark"])
        until(lambda: "<img src=x onerror=alert(1)>" in texts(browser, "#recent td"))
        assert texts(browser, "b, #recent img") == [] and browser.get_log("browser") == []

        station.status = STATUS
        until(lambda: texts(browser, ".banner.running"))
        page.close()
        until(lambda: texts(browser, ".banner.silent strong") == ["No answer"])


def test_metrics_parse_and_keep_names(station):
    page = station.serve()
    page.add(record(1))
    families = text_string_to_metric_families(ask(page, "/metrics")[1])
    samples = [sample for family in families for sample in family.samples]
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert values["shadeline_parts_total", "reject"] == 2
    assert values["shadeline_state", "running"] == 1 and values["shadeline_state", "fault"] == 0
    assert values["shadeline_lamp_drift_ratio", "A"] == 0.01
    assert values["shadeline_last_score",] == 0.25
    (job,) = [sample.labels for sample in samples if sample.name == "shadeline_job_info"]
    assert (job["product"], job["lot"], job["roll"]) == (STATUS.product, STATUS.lot, STATUS.roll)


def test_it_is_private_read_only_and_at_the_lowest_priority(station):
    page = station.serve()
    assert ask(page, "/")[0] == 200 and page.url.startswith("http://127.0.0.1:")
    assert ask(page, "/", "POST")[0] == 501 and ask(page, "/../station.toml")[0] == 404
    assert ask(page, "/", Host="elsewhere.example")[0] == 403
    assert os.getpriority(os.PRIO_PROCESS, page._server.pid) == 19


def test_a_busy_port_warns_once_and_is_taken_when_free(station, monkeypatch):
    monkeypatch.setattr(page_module, "RETRY_EVERY_S", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as busy:
        page = station.serve(port=busy.getsockname()[1])
        until(lambda: station.warnings)
    assert ask(page, "/")[0] == 200
    assert len(station.warnings) == 1 and "in use" in station.warnings[0]


def test_a_page_that_is_off_starts_nothing(station):
    page = station.serve(enabled=False)
    page.add(record(1), picture)
    page.close()
    assert page.url is None and page._server is None


def test_a_frozen_station_is_not_shown_running():
    def update(age_s):
        status = replace(STATUS, stepped_s=time.monotonic() - age_s)
        return {"status": asdict(status), "parts": [], "frame": None}

    view = View(update(0))
    assert view.state == "running"
    view.update(update(6))
    assert view.state == "silent" and "No answer" in view.html()
    view.update(update(0))
    assert view.state == "running"
