#!/bin/sh
# The peers of the MQTT and Prometheus tests. Only promtool is wanted of its package.
set -eu
if ! command -v mosquitto_sub >/dev/null || [ ! -x /usr/sbin/mosquitto ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends mosquitto mosquitto-clients openssl
fi
if ! command -v promtool >/dev/null; then
    apt-get update -qq
    mkdir -p .tools/prometheus
    (cd .tools/prometheus && apt-get download -qq prometheus && dpkg-deb -x prometheus_*.deb .)
    ln -sf "$PWD/.tools/prometheus/usr/bin/promtool" .venv/bin/promtool
fi
