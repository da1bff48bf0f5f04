"""What `doctor` asks of the computer: JetPack, its power mode, and the GPU's libraries."""

import re
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from edge.commissioning.diagnosis import Diagnoses, Diagnosis, tried
from edge.core.cores import ALL_CORES, offline_cores
from edge.gpu.device import find_gpu
from edge.inference.tensorrt_runner import OLDEST_VERSION

ROOT = Path("/")
JETPACKS = {36: "6", 38: "7", 39: "7"}  # By the release of Jetson Linux
REINSTALL, NEWER = "run the installer again, with --afresh", "install JetPack 6.2 or later"


def is_jetson() -> bool:
    return (ROOT / "etc/nv_tegra_release").exists()


def check_computer() -> Diagnoses:
    if cores := offline_cores():
        yield Diagnosis("cores", "warning", f"cores {cores} are switched off", ALL_CORES)
    if is_jetson():
        yield from tried("JetPack", _jetpack, NEWER)
        yield from tried("power mode", _power_mode, "see: sudo nvpmodel -q")
        yield from tried("pycuda", _pycuda, REINSTALL)
        yield from tried("TensorRT", _tensorrt, "sudo apt install nvidia-jetpack")


def _jetpack() -> Diagnoses:
    line = (ROOT / "etc/nv_tegra_release").read_text().partition("\n")[0]
    found = re.match(r"# R(\d+) \(release\), REVISION: ([\d.]+)", line)
    if found is None or int(found[1]) not in JETPACKS:
        raise ValueError(f"{line[:40]} is not of JetPack 6 or 7")
    yield Diagnosis(
        "JetPack", "ok", f"{JETPACKS[int(found[1])]} (Jetson Linux {found[1]}.{found[2]})"
    )


def _power_mode() -> Diagnoses:
    listed = re.findall(
        r"^< POWER_MODEL ID=(\d+) NAME=(\S+) >", (ROOT / "etc/nvpmodel.conf").read_text(), re.M
    )
    modes = {int(number): name for number, name in listed}
    status = (ROOT / "var/lib/nvpmodel/status").read_text()
    present, best = (
        int(re.findall(r"pmode:(\d+)", status)[0]),
        max(modes, key=lambda n: _watts(modes[n])),
    )
    if _watts(modes[present]) < _watts(modes[best]):
        detail = f"{modes[present]}, which is slower than {modes[best]}"
        yield Diagnosis("power mode", "warning", detail, f"sudo nvpmodel -m {best}")
    else:
        yield Diagnosis("power mode", "ok", modes[present])


def _watts(name: str) -> float:
    """MAXN has no limit."""
    return float("inf") if "MAXN" in name else float(re.findall(r"(\d+)W", name + " 0W")[0])


def _pycuda() -> Diagnoses:
    try:
        release = version("pycuda")
    except PackageNotFoundError:
        yield Diagnosis("pycuda", "warning", "it is absent, so the GPU is not used", REINSTALL)
        return
    if gpu := find_gpu():
        yield Diagnosis("pycuda", "ok", f"{release}, on {gpu.name}")
    else:
        remedy = "be in the groups video and render, and log in again"
        yield Diagnosis("pycuda", "warning", f"{release} finds no GPU", remedy)


def _tensorrt() -> Diagnoses:
    try:
        release = import_module("tensorrt").__version__
    except ImportError:
        remedy = "sudo apt install nvidia-jetpack"
        yield Diagnosis("TensorRT", "warning", "it is absent, so stone sorts slowly", remedy)
        return
    if int(release.split(".")[0]) < OLDEST_VERSION:
        yield Diagnosis("TensorRT", "warning", f"{release} is too old", NEWER)
    else:
        yield Diagnosis("TensorRT", "ok", release)
