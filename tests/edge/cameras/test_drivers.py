"""Runs the suites under isolated/ where they can reach nothing: GigE discovery broadcasts."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ISOLATED = Path(__file__).with_name("isolated")
OWN_NETWORK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && "$@"', "-"]


def run_isolated(*arguments, **environment):
    command = [sys.executable, "-m", "pytest", "--tb=short", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [*OWN_NETWORK, *command, *arguments],
        env={**os.environ, **environment},
        cwd=ISOLATED,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(autouse=True)
def _own_network(needs):
    allowed = shutil.which("unshare") and subprocess.run([*OWN_NETWORK, "true"]).returncode == 0
    needs(allowed, "network namespaces and iproute2")


@pytest.mark.parametrize("suite", ["contract.py", "genicam.py", "makers.py"])
def test_genicam_against_the_fake_gige_camera(needs, suite):
    needs(importlib.util.find_spec("gi"), "the genicam extra and Aravis")
    run_isolated(suite, "-k", "genicam")


def test_v4l2_and_gstreamer(needs, tmp_path):
    needs(shutil.which("gcc"), "gcc")
    device = tmp_path / "uvc.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", device, ISOLATED / "uvc.c"], check=True)
    run_isolated("contract.py", "v4l2.py", "-k", "not genicam", LD_PRELOAD=str(device))


@pytest.mark.realtime
def test_a_whole_station_on_the_fake_gige_camera(needs):
    needs(importlib.util.find_spec("gi"), "the genicam extra and Aravis")
    run_isolated("station.py")
