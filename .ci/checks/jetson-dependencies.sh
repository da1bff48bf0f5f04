#!/bin/bash
# The station's dependencies have aarch64 wheels for JetPack 6 (Python 3.10) and 7 (Python 3.12).
# The extras are left out: pycuda is compiled on the device, and PyGObject comes with the system.
set -euo pipefail

resolve() {
    uv pip compile --quiet pyproject.toml --constraint systemd/constraints.txt --only-binary :all: \
        --python-version "$1" --python-platform "aarch64-manylinux_$2" --no-annotate --no-header |
        grep -E '^(numpy|numba|onnxruntime|opencv)' | xargs echo "aarch64, Python $1:"
}

resolve 3.10 2_35
resolve 3.12 2_39
