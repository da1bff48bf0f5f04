#!/bin/sh
# The CUDA kernels are compiled with nvcc, and run on the CPU through g++.
set -eu
if ! command -v g++ >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends g++
fi
if ! command -v nvcc >/dev/null; then
    micromamba create --quiet --yes --prefix "$PWD/.tools/cuda" --channel conda-forge cuda-nvcc-impl
    printf '#!/bin/sh\nexec "%s" "$@"\n' "$PWD/.tools/cuda/bin/nvcc" > .venv/bin/nvcc
    chmod +x .venv/bin/nvcc
fi
