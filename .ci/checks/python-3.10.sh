#!/bin/bash
# The station's tests as on JetPack 6: Python 3.10, numpy 1.26, OpenCV 4 and no torch.
set -euo pipefail
environment=$PWD/.tools/station-3.10

uv venv --quiet --allow-existing --python "$(bash .ci/steps/python-3.10.sh)" "$environment"
uv pip install --quiet --exact --python "$environment" --constraint systemd/constraints.txt \
    --editable '.[genicam]' hypothesis pytest pytest-xdist
"$environment/bin/python" -c '
import importlib.util, sys, cv2, numpy
print("Python", sys.version.split()[0], "numpy", numpy.__version__, "OpenCV", cv2.__version__)
assert sys.version_info[:2] == (3, 10) and numpy.__version__.startswith("1.26")
assert importlib.util.find_spec("torch") is None'
# Left to the main run: the browser's tests, the workstation's, and long ones of logic alone.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PATH=$environment/bin:$PATH "$environment/bin/python" -m pytest -q -n auto --dist loadscope \
    tests/edge tests/firmware_bridge -m "not torch and not gpu and not realtime" \
    --ignore tests/edge/reports --ignore tests/edge/recipe --ignore tests/edge/products/test_sticks.py \
    --ignore-glob 'tests/edge/station/test_*faults.py' --ignore tests/edge/web/test_page.py \
    --ignore tests/firmware_bridge/test_pico.py \
    -k "not chromium and not killed_at_any_file_operation and not genicam.py and not v4l2 \
        and not live_demo and not a_crash and not busy_port and not photographs"
