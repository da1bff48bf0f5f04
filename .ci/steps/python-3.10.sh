#!/bin/bash
# JetPack 6's Python. Prints where it is.
set -euo pipefail
for folder in "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.10.*/bin "$PWD/.tools/python-3.10/bin"; do
    PATH=$folder:$PATH
done
if ! uv python find --quiet --system 3.10 >/dev/null 2>&1; then
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$PWD/.tools/python-3.10" --channel conda-forge python=3.10 >&2
    else
        uv python install --quiet 3.10
    fi
fi
uv python find --system 3.10
