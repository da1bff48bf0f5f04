#!/bin/sh
# The real MicroPython, for the firmware's tests.
set -eu
[ -x .tools/micropython/bin/micropython ] ||
    micromamba create -y -q -p "$PWD/.tools/micropython" -c conda-forge micropython
