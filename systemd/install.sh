#!/bin/bash
# Installs or upgrades Shadeline as a service on JetPack 6 or 7. It can be run again at any time.
set -euo pipefail
umask 022

here=$(dirname "$(readlink -f "$0")")
source=$(dirname "$here")
technician=${SUDO_USER:-}
root='' trust='' csi='' onnxruntime_gpu=''

usage() {
    cat <<'END'
Usage: sudo bash install.sh [OPTIONS] [CHECKOUT or WHEEL]
  --trust FILE.pub         the public key whose bundles the station takes; needed the first time
  --technician USER        who may flash and commission; by default, whoever ran sudo
  --csi                    use JetPack's OpenCV, which has GStreamer, for a CSI camera
  --onnxruntime-gpu WHEEL  for the cuda runner: a wheel, or on JetPack 7 the name onnxruntime-gpu
  --root DIR               a trial under DIR; commands for the live system are printed, not run
END
}

fail() {
    echo "install.sh: $*" >&2
    exit 2
}

on_the_live_system() {
    if [[ $root ]]; then echo "not run: $*"; else "$@"; fi
}

read_options() {
    while (($#)); do
        case $1 in
        --trust | --technician | --onnxruntime-gpu | --root)
            (($# > 1)) || fail "$1 needs a value; see --help"
            local name=${1#--}
            printf -v "${name//-/_}" %s "$2"
            shift
            ;;
        --csi) csi=1 ;;
        -h | --help) usage && exit ;;
        -*) fail "$1 is not an option; see --help" ;;
        *) source=$1 ;;
        esac
        shift
    done
    source=$(realpath -m "$source")
    root=${root:+$(realpath -m "$root")}
    station=$root/var/lib/shadeline
}

check_before_changing_anything() {
    ((EUID == 0)) || fail "this changes the system; run it with sudo"
    [[ -f $source/pyproject.toml || (-f $source && $source == *.whl) ]] ||
        fail "$source is neither a checkout nor a wheel; name one"
    case $(head -n 1 "$root/etc/nv_tegra_release" 2>/dev/null) in
    '# R36 (release), REVISION: '[0-3].*)
        echo "JetPack 6.0's TensorRT is too old for the stone sorter; 6.1 or later is faster." >&2
        ;;
    '# R36 '* | '# R38 '* | '# R39 '*) ;;
    *) fail "this is not JetPack 6 or 7; on other machines run: pip install ." ;;
    esac
    [[ $trust || -f $station/station.toml ]] ||
        fail "a new station must trust a key; give --trust and the .pub file that 'shadeline key' names on the workstation"
    [[ -z $trust || -f $trust ]] || fail "$trust is not a file; give the public key"
    [[ -z $technician ]] || cut -d: -f1 "$root/etc/passwd" | grep -qxF -- "$technician" ||
        fail "there is no user $technician; name the one who logs in by ssh"
}

install_system_packages() {
    on_the_live_system apt-get update
    on_the_live_system env DEBIAN_FRONTEND=noninteractive apt-get install --yes \
        nvidia-jetpack g++ python3-dev python3-venv python3-gi python3-cairo gir1.2-aravis-0.8 v4l-utils
}

# Into whichever of two folders is not in use, so that a failure leaves the running station whole.
install_program() {
    local slot=a
    [[ $(readlink "$root/opt/shadeline/current") != a ]] || slot=b
    program=$root/opt/shadeline/$slot
    # TensorRT and PyGObject come with the system.
    python3 -m venv --clear --system-site-packages "$program"
    local pip=("$program/bin/python" -m pip) pins=(--constraint "$here/constraints.txt")
    # pycuda is compiled now, and finds CUDA by nvcc.
    PATH=/usr/local/cuda/bin:$PATH "${pip[@]}" install "${pins[@]}" "${source}[gpu,genicam]"
    if [[ $onnxruntime_gpu ]]; then # The two would overwrite each other's files.
        "${pip[@]}" uninstall --yes onnxruntime
        "${pip[@]}" install "${pins[@]}" "$onnxruntime_gpu"
    fi
    if [[ $csi ]]; then "${pip[@]}" uninstall --yes opencv-python-headless; fi
    "$program/bin/python" -I -c 'import cv2, numba, onnxruntime, shadeline.cli'
}

install_system_files() {
    local etc=$root/etc group
    install -D -m 644 "$here/shadeline.service" "$etc/systemd/system/shadeline.service"
    install -D -m 644 "$here/70-shadeline.rules" "$etc/udev/rules.d/70-shadeline.rules"
    install -D -m 644 "$here/sysctl.conf" "$etc/sysctl.d/70-shadeline.conf"
    install -D -m 644 "$here/tmpfiles.conf" "$etc/tmpfiles.d/shadeline.conf"
    install -D -m 644 "$here/sysusers.conf" "$etc/sysusers.d/shadeline.conf"
    rm -f "$etc/systemd/system/shadeline.service.d/csi.conf"
    if [[ $csi ]]; then
        install -D -m 644 "$here/csi.conf" "$etc/systemd/system/shadeline.service.d/csi.conf"
    fi
    systemd-sysusers --root="${root:-/}" shadeline.conf
    if [[ $technician ]]; then
        for group in shadeline video render dialout; do
            systemd-sysusers --root="${root:-/}" --inline "m $technician $group"
        done
    fi
    systemd-tmpfiles --root="${root:-/}" --create shadeline.conf
}

make_station() {
    if [[ ! -f $station/station.toml ]]; then
        "$program/bin/shadeline" init "$station" --real --trust "$trust"
    elif [[ $trust ]]; then
        # Through a scratch station, because init checks that the file is a public key.
        "$program/bin/shadeline" init "$program/scratch" --trust "$trust" >/dev/null
        mkdir -p "$station/trusted"
        cp "$program"/scratch/trusted/*.pub "$station/trusted/"
        rm -r "$program/scratch"
    fi
}

switch_over() {
    ln -sfn "$(basename "$program")" "$root/opt/shadeline/next"
    sync --file-system "$program"
    mv -T "$root/opt/shadeline/next" "$root/opt/shadeline/current"
    mkdir -p "$root/usr/local/bin"
    ln -sfn "$root/opt/shadeline/current/bin/shadeline" "$root/usr/local/bin/shadeline"
    systemctl --root="${root:-/}" enable shadeline.service
    on_the_live_system sysctl --quiet --load /etc/sysctl.d/70-shadeline.conf
    on_the_live_system udevadm control --reload
    on_the_live_system udevadm trigger --subsystem-match=tty --subsystem-match=usb
    on_the_live_system systemctl daemon-reload
    # A new station stays stopped, because commissioning needs its devices.
    on_the_live_system systemctl try-restart shadeline.service
}

read_options "$@"
check_before_changing_anything
install_system_packages
install_program
install_system_files
make_station
switch_over
echo "Shadeline is installed. Log in again, so that new groups count; then: shadeline doctor --station /var/lib/shadeline"
