"""The wheel and a Jetson's libraries, on Debian's Arm Python under qemu."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from edge.files.images import write_image, write_sample
from edge.simulator.items import Sheet, centred
from edge.simulator.renderer import Renderer
from edge.simulator.stone import KINDS, make_tile
from export.installer import make_installer
from tests.edge.station.plant import teach_shade
from tests.system.guest import ROOTS

CHECKOUT = Path(__file__).parents[2]
ONNXRUNTIME = "onnxruntime==1.23.*"  # The last for JetPack 6's Python
UNPACKING = """
import numpy as np
from edge.cameras.pixel_formats import choose_transport
data = np.random.default_rng(0).bytes(6000)
for name in ("Mono12p", "Mono12Packed", "Mono10p", "Mono10Packed"):
    print(choose_transport([name], None, name).pixels(data, 40, 100).tolist())
"""


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    """Runs Python there. Its children start through the same script, so they run there too."""
    folder = tmp_path_factory.mktemp("arm")
    make_installer(CHECKOUT, folder / "arm.run", "3.11", "aarch64")
    with (folder / "arm.run").open("rb") as file:
        next(line for line in file if line == b"exit\n")
        with tarfile.open(fileobj=file, mode="r|") as archive:
            archive.extractall(folder / "wheels", filter="data")
    next(folder.glob("wheels/onnxruntime-*")).unlink()
    fetch = ["download", "-q", "--no-deps", "--platform=manylinux_2_28_aarch64", ONNXRUNTIME]
    subprocess.run([sys.executable, "-m", "pip", *fetch, "-d", folder / "wheels"], check=True)
    for wheel in folder.glob("wheels/*.whl"):
        zipfile.ZipFile(wheel).extractall(folder / "packages")
    root, python = folder / "root", folder / "python"
    shutil.copytree(
        ROOTS / "arm64", root, symlinks=True, ignore=shutil.ignore_patterns("dev", "var")
    )
    python.write_text(
        f'#!/bin/sh\nexec qemu-aarch64-static -cpu cortex-a76 -L {root} -0 "$0" '
        f'{root}/usr/bin/python3.11 "$@"\n'
    )
    python.chmod(0o755)

    def run(*arguments):
        own = {"PYTHONHOME": str(root / "usr"), "PYTHONPATH": str(folder / "packages")}
        command = [python, *map(str, arguments)]
        options = {"capture_output": True, "text": True, "cwd": folder}
        return subprocess.run(command, env=os.environ | own, **options)

    assert run("-c", "import platform; print(platform.machine())").stdout == "aarch64\n"
    run.root = root
    return run


@pytest.fixture(scope="module")
def stone(tmp_path_factory, cli_process):
    folder, rng = tmp_path_factory.mktemp("stone"), np.random.default_rng(0)
    for kind in list(KINDS)[:3]:
        for number in range(13):
            where = f"tiles/{kind}/{number}.png" if number else f"{kind}.png"
            write_image(folder / where, make_tile(kind, rng))
    done = cli_process(
        "train", "stone", folder / "tiles", "-o", folder / "model", "--backbone", "resnet18"
    )
    assert done.code == 0, done.err
    return folder / "model", *folder.glob("*.png")


def assert_same_verdicts(arm, cli_process, *arguments):
    here, there = (
        cli_process("inspect", *arguments, "--json"),
        arm("-m", "shadeline", "inspect", *arguments, "--json"),
    )
    assert there.returncode == here.code, there.stderr
    pairs = [
        tuple(map(json.loads, pair))
        for pair in zip(here.out.splitlines(), there.stdout.splitlines(), strict=True)
    ]
    for own, other in pairs:
        for name in ("outcome", "code", "label"):
            assert own.get(name) == other.get(name)
        # Both are shares of their limit. The libraries' Arm builds round differently.
        for name in ("score", "surface"):
            assert (own.get(name) or 0) == pytest.approx(other.get(name) or 0, rel=0.01, abs=0.01)
    return [own for own, _ in pairs]


def test_shade_and_flaws_get_the_same_verdicts(arm, cli_process, tmp_path):
    taught = teach_shade(tmp_path)
    renderer, files = Renderer(taught.optics), []
    for number in range(12):
        items = [centred(taught.piece(de00=number % 4 * 0.5, seed=number).item)]
        items += [centred(Sheet(taught.optics.belt, 2, 2))] * (number > 8)
        files.append(write_sample(tmp_path / str(number), renderer.sample(items)))
    verdicts = assert_same_verdicts(arm, cli_process, taught.bundle, *files)
    assert {"ok", "off_shade", "flaw"} <= {each["code"] for each in verdicts}


def test_packed_frames_unpack_alike(arm):
    here = subprocess.check_output([sys.executable, "-c", UNPACKING], text=True)
    assert arm("-c", UNPACKING).stdout == here


def test_stone_is_sorted_alike_by_onnxruntime(arm, cli_process, stone):
    assert len({each["label"] for each in assert_same_verdicts(arm, cli_process, *stone)}) == 3


def test_a_short_demo_passes_no_bad_part(arm, cli_process, tmp_path):
    words = "demo", "--parts", 12, "--json", "-o"
    there = arm("-m", "shadeline", *words, tmp_path / "there")
    assert there.returncode == 0, there.stderr
    score, own = json.loads(there.stdout.splitlines()[-1]), cli_process(*words, tmp_path).lines[-1]
    counts = {name: value for name, value in own.items() if isinstance(value, int)}
    assert counts.items() <= score.items() and (score["parts"], score["wrongly_passed"]) == (12, 0)


def test_cores_that_are_off_get_a_message_and_not_an_abort(arm, stone):
    cpus = arm.root / "sys/devices/system/cpu"
    cpus.mkdir(parents=True, exist_ok=True)
    for name, text in {
        "present": "0-7",
        "possible": "0-7",
        "online": "0-3",
        "offline": "4-7",
    }.items():
        (cpus / name).write_text(text + "\n")
    assert arm("-c", "import onnxruntime").returncode < 0, "the fault is reproduced"
    refused = arm("-m", "shadeline", "inspect", *stone)
    assert refused.returncode == 2 and "sudo nvpmodel" in refused.stderr
