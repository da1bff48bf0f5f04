"""`make gpu-check`: every GPU test, both demos on the GPU, and the speed targets.

The exit status is 1 if a test fails or skips for no good reason, if a demo goes wrong or runs on
the CPU, or if a ratio is missed.
"""

import json
import os
import platform
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

from edge.gpu.device import find_gpu
from edge.records.reader import RecordReader
from training.speed import timing


def forced_skips():
    """Words of the skips that this machine leaves no way round."""
    forced = []
    if find_spec("tensorrt") is None:
        forced.append("TensorRT cannot be imported")
    if platform.machine() == "aarch64":  # PyPI has no onnxruntime-gpu for a Jetson.
        forced.append("onnxruntime has no CUDA here")
    return forced


def suite_problems(scratch):
    report = scratch / "tests.xml"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-m", "gpu", f"--junitxml={report}"]
    )
    if done.returncode:
        yield "GPU tests failed"
    for case in ElementTree.parse(report).iter("testcase"):
        for skip in case.iter("skipped"):
            if not any(words in skip.get("message") for words in forced_skips()):
                yield f"{case.get('name')} was skipped: {skip.get('message')}"


def demo_problems(name, scratch):
    command = [sys.executable, "-m", "shadeline", "demo", name, "-o", scratch, "--json"]
    environment = {**os.environ, "XDG_CONFIG_HOME": str(scratch)}  # A throwaway signing key
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, env=environment)
    if done.returncode:
        yield f"the {name} demo failed"
        return
    score = json.loads(done.stdout.splitlines()[-1])
    with RecordReader(scratch / f"{name}-station" / "records") as reader:
        activated = next(event.text for _, event in reader.events() if event.kind == "activated")
    runner = activated.rpartition(", on ")[2]
    print(f"{name} demo on {runner}: {score}")
    if "CUDA" not in runner and "TensorRT" not in runner:
        yield f"the {name} demo ran on {runner}"
    for fault in ("wrongly_passed", "wrongly_sorted", "missed_actuations"):
        if score[fault]:
            yield f"the {name} demo has {score[fault]} {fault}"


def ratio_problems(gpu):
    from benchmarks import rvfl_speed, stone_speed

    case = timing.make_case(*timing.SIZES["5mp"], timing.FORMATS["bayer8"])
    ms = timing.time_on_gpu(case, gpu, rounds=5)
    at_least = {
        "the verdict against the paper's recipe in torch": (
            ms.get("paper_ms", 0) / ms["verdict_ms"],
            4,
        ),
        "stone against eager torch": (min(stone_speed.ratios({"auto": "cuda"})), 4),
        "the RVFL search against mealpy": (rvfl_speed.ratios(2).get("cuda", 0), 200),
    }
    for what, (ratio, least) in at_least.items():
        print(f"{what}: {ratio:.1f}x faster (at least {least})")
        if ratio < least:
            yield f"{what} is {ratio:.1f}x, under {least}"
    case = timing.make_case(*timing.SIZES["5mp"], timing.FORMATS["bayer8"], surface=True)
    whole_ms = timing.time_on_gpu(case, gpu, rounds=2)["verdict_ms"]
    print(f"the verdict with the surface check: {whole_ms:.1f} ms (at most 5)")
    if whole_ms > 5:
        yield f"the verdict with the surface check takes {whole_ms:.1f} ms"
    grid = ms["grid_ms"] / ms["floor_ms"]
    print(f"the grid against a bare upload: {grid:.2f}x as long (at most 1.5)")
    if grid > 1.5:
        yield f"the grid takes {grid:.2f}x an upload"


def main():
    gpu = find_gpu()
    if gpu is None:
        sys.exit("pycuda finds no CUDA device; run this on a machine with one")
    print(gpu.name)
    with tempfile.TemporaryDirectory() as folder:
        problems = list(suite_problems(Path(folder)))
        for name in ("fabric", "stone"):
            problems += demo_problems(name, Path(folder))
    problems += ratio_problems(gpu)
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
