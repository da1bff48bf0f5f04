#!/bin/bash
# Makes the two Debian roots of `make system-check` under .tools/system, once. Run it as root.
set -euo pipefail
roots=$PWD/.tools/system
packages="debootstrap qemu-system-x86 qemu-user-static e2fsprogs dosfstools mtools"
# shellcheck disable=SC2086
if [ "$(dpkg-query -Wf '${db:Status-Status}\n' $packages 2>&1 | sort -u)" != installed ]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $packages
fi

make_root() {
    local root=$roots/$1
    shift
    [[ ! -e $root.done ]] || return 0
    rm -rf "$root"
    mkdir -p "$root"
    debootstrap --variant=minbase "$@" bookworm "$root" >"$root.log"
}

# Only unpacked: none of its programs has to run until qemu runs its Python.
make_root arm64 --arch=arm64 --foreign --include=python3,libstdc++6,libgomp1
if [[ ! -e $roots/arm64.done ]]; then
    for package in "$roots"/arm64/var/cache/apt/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$roots/arm64"
    done
    touch "$roots/arm64.done"
fi

make_root guest --include=linux-image-amd64,systemd-sysv,udev,dbus,sudo,python3,python3-venv,python3-gi,python3-cairo,gir1.2-aravis-0.8,v4l-utils
rm -f "$roots"/guest/var/cache/apt/archives/*.deb
touch "$roots/guest.done"
