#!/bin/sh
# Flashing over ssh is tested against a real sshd, which the tests start on loopback.
set -eu
if [ ! -x /usr/sbin/sshd ] || ! command -v ssh >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends openssh-server openssh-client
fi
mkdir -p /run/sshd
