#!/bin/sh
# The peers of the camera, PLC and service tests.
set -eu
packages="gir1.2-aravis-0.8 libgirepository1.0-dev libcairo2-dev pkg-config iproute2
    socat mbpoll systemd udev shellcheck"
# shellcheck disable=SC2086
if [ "$(dpkg-query -Wf '${db:Status-Status}\n' $packages 2>&1 | sort -u)" != installed ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $packages
fi
python -c 'import gi' 2>/dev/null || python -m pip install --quiet 'PyGObject<3.51'
