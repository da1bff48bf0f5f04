#!/bin/bash
# A wheel built here, and a git URL of the last commit, each work in a clean environment elsewhere.
set -euo pipefail
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export XDG_CONFIG_HOME=$scratch/config

# Every file that is not Python is one that packaging can lose; so is the firmware.
carried=$(git ls-files shadeline export training edge firmware_bridge | grep -Ev '\.py$'
    git ls-files firmware_bridge/controller)

check() {
    local name=$1 source=$2 file
    local environment=$scratch/$name
    uv venv --quiet --python "$(command -v python)" "$environment"
    uv pip install --quiet --python "$environment" "$source"
    cd "$environment"
    for file in $carried; do
        ls lib/python*/site-packages/"$file" >/dev/null
    done
    diff <(ls "$checkout/systemd") <(ls "$(bin/shadeline systemd)")
    bin/shadeline demo --parts 12 --json | tail -n 1 | bin/python -c '
import json, sys
score = json.load(sys.stdin)
assert (score["parts"], score["wrongly_passed"], score["missed_actuations"]) == (12, 0, 0), score'
    echo "installed from $name: the demo runs"
}

uv build --quiet --wheel --out-dir "$scratch"
(check wheel "$scratch"/shadeline-*.whl)
(check git "git+file://$checkout")
