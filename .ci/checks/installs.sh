#!/bin/bash
# A git URL of the last commit installs into a clean environment, and its commands start.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
uv venv --quiet --python "$(command -v python)" "$scratch"
uv pip install --quiet --python "$scratch" "git+file://$PWD"
cd "$scratch"
export XDG_CONFIG_HOME=$scratch/config
bin/shadeline init station >/dev/null
bin/shadeline status --station station
