"""The alert rules and the dashboard, through Prometheus's own promtool."""

import json
import re
import shutil
import subprocess
from dataclasses import asdict

import pytest
from prometheus_client import generate_latest

from edge.station.status import Status
from edge.web.live import Live
from edge.web.metrics import Metrics
from tests.manual import ROOT

RULES, DASHBOARD = ROOT / "monitoring/alerts.yml", ROOT / "monitoring/dashboard.json"


@pytest.fixture
def promtool(needs):
    needs(shutil.which("promtool"), "promtool")

    def run(*arguments, text=None):
        done = subprocess.run(["promtool", *arguments], input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    return run


def test_every_query_parses_and_names_metrics_that_a_station_has(promtool, tmp_path):
    panels = json.loads(DASHBOARD.read_text())["panels"]
    queries = [target["expr"].replace("$station", ".*") for p in panels for target in p["targets"]]
    rules = [{"record": f"panel{at}", "expr": query} for at, query in enumerate(queries)]
    (tmp_path / "rules").write_text(json.dumps({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", RULES, tmp_path / "rules")
    status = Status("running", drift={"A": 0.0}, latency_ms=4.0)
    served = generate_latest(Metrics(Live({"status": asdict(status), "last": {"score": 0.2}})))
    promtool("check", "metrics", text=served.decode())
    used = set(re.findall(r"shadeline_\w+", RULES.read_text() + DASHBOARD.read_text()))
    assert used <= set(re.findall(r"shadeline_\w+", served.decode()))


@pytest.mark.parametrize(
    ("alert", "series"),
    [
        ("ShadelineDown", {'up{job="shadeline"': "0x30"}),
        ("ShadelineFault", {'shadeline_state{state="silent"': "1x30"}),
        ("ShadelineNotRejecting", {'shadeline_job_info{mode="bypass"': "1x30"}),
        ("ShadelineWarning", {"shadeline_warnings{": "1x30"}),
        ("ShadelineLampDrift", {'shadeline_lamp_drift_ratio{lamp="A"': "-0.11+0x30"}),
        ("ShadelineRecordGaps", {"shadeline_unrecorded_parts_total{": "0+1x30"}),
        (
            "ShadelineLowYield",
            {
                'shadeline_parts_total{outcome="pass"': "0+70x30",
                'shadeline_parts_total{outcome="reject"': "0+30x30",
            },
        ),
    ],
)
def test_each_alert_fires_and_no_other(promtool, tmp_path, alert, series):
    inputs = [
        {"series": f'{name},instance="a"}}'.replace("{,", "{"), "values": values}
        for name, values in series.items()
    ]
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "30m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}],
    }
    tests = [{"interval": "1m", "input_series": inputs, "promql_expr_test": [firing]}]
    (tmp_path / "test").write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    promtool("test", "rules", tmp_path / "test")
