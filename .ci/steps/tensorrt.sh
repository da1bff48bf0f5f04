#!/bin/sh
# TensorRT for RTX has TensorRT 10's builder, and compiles a plan without a GPU.
set -eu
python -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("tensorrt_rtx"))' ||
    python -m pip install --quiet 'tensorrt-rtx>=1.7,<2'
