#!/bin/bash
# Shadeline with all its libraries. On a station, run: sudo bash THIS-FILE [--help]
set -euo pipefail
made_for='@MADE_FOR@' sha256='@SHA256@'

fail() {
    echo "$0: $*" >&2
    exit 2
}

archive() {
    tail --lines=+@LINES@ "$0"
}

[[ $(archive | sha256sum) == "$sha256  -" ]] || fail "this file is damaged; copy it again"
found=$(python3 -c 'import platform; print("--python {}.{}".format(*platform.python_version_tuple()), "--machine", platform.machine())')
[[ $found == "$made_for" ]] || fail "it is for another computer; make it with: shadeline installer $found"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
archive | tar --extract --directory "$scratch"
bash "$scratch/systemd/install.sh" --wheels "$scratch" "$@" "$scratch"/shadeline-*.whl
exit
