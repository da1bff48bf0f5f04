#!/bin/bash
# Installs, upgrades or takes back Shadeline as a service. It can be run again at any time.
set -euo pipefail
umask 022

here=$(dirname "$(readlink -f "$0")")
source=$(dirname "$here")
technician=${SUDO_USER:-}
root='' trust='' wheels='' back='' csi='' no_gpu='' onnxruntime_gpu='' afresh=''

usage() {
    cat <<'END'
Usage: sudo bash install.sh [OPTIONS] [CHECKOUT or WHEEL]
  --trust FILE.pub         the public key whose bundles the station takes; needed the first time
  --technician USER        who may flash and commission; by default, whoever ran sudo
  --csi                    use JetPack's OpenCV, which has GStreamer, for a CSI camera
  --onnxruntime-gpu WHEEL  for the cuda runner: a wheel, or on JetPack 7 the name onnxruntime-gpu
  --no-gpu                 for a Debian or Ubuntu computer that is no Jetson
  --afresh                 keep nothing of the present program, nor the three options above
  --wheels DIR             take every library from this folder, and none from the internet
  --back                   return to the program from before the last upgrade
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

# With the service's own rights and cache, so that it finds nothing of root's in its way
as_the_service() {
    local user=(runuser --user shadeline --) cache=$root/var/cache/shadeline
    [[ -z $root ]] || user=()
    (cd / && "${user[@]}" env XDG_CACHE_HOME="$cache" NUMBA_CACHE_DIR="$cache/numba" "$@")
}

read_options() {
    while (($#)); do
        local name=${1#--}
        case $1 in
        --trust | --technician | --onnxruntime-gpu | --wheels | --root)
            (($# > 1)) || fail "$1 needs a value; see --help"
            printf -v "${name//-/_}" %s "$2"
            shift
            ;;
        --csi | --no-gpu | --afresh | --back) printf -v "${name//-/_}" 1 ;;
        -h | --help) usage && exit ;;
        -*) fail "$1 is not an option; see --help" ;;
        *) source=$1 ;;
        esac
        shift
    done
    source=$(realpath -m "$source")
    root=${root:+$(realpath -m "$root")}
    station=$root/var/lib/shadeline opt=$root/opt/shadeline
    drop_in=$root/etc/systemd/system/shadeline.service.d/csi.conf
    jetpack=$(head -n 1 "$root/etc/nv_tegra_release" 2>/dev/null || true)
    # Wheels that fit this JetPack's CUDA alone, kept for upgrades without the internet
    kept=$opt/wheels/$(cksum <<<"$jetpack" | cut -d' ' -f1)
    if [[ -z $afresh ]]; then
        [[ ! -f $drop_in ]] || csi=1
        [[ ! -f $opt/current/no-gpu ]] || no_gpu=1
        [[ $onnxruntime_gpu || ! -f $opt/current/onnxruntime-gpu ]] || onnxruntime_gpu=kept
    fi
}

check_before_changing_anything() {
    [[ -f $source/pyproject.toml || (-f $source && $source == *.whl) ]] ||
        fail "$source is neither a checkout nor a wheel; name one"
    case $no_gpu$jetpack in
    '# R36 (release), REVISION: '[0-3].*)
        echo "JetPack 6.0's TensorRT is too old for the stone sorter; 6.1 or later is faster." >&2
        ;;
    1* | '# R36 '* | '# R38 '* | '# R39 '*) ;;
    *) fail "this is not JetPack 6 or 7; on another computer, give --no-gpu" ;;
    esac
    [[ $trust || -f $station/station.toml ]] ||
        fail "a new station must trust a key; give --trust and the .pub file that 'shadeline key' names on the workstation"
    [[ -z $trust || -f $trust ]] || fail "$trust is not a file; give the public key"
    [[ -z $technician ]] || cut -d: -f1 "$root/etc/passwd" | grep -qxF -- "$technician" ||
        fail "there is no user $technician; name the one who logs in by ssh"
}

take_turn() {
    mkdir -p "$opt"
    exec 9<"$opt"
    flock --nonblock 9 || fail "another installation is running; wait for it to end"
}

install_system_packages() {
    local packages=(python3-venv python3-gi python3-cairo gir1.2-aravis-0.8 v4l-utils)
    [[ $no_gpu ]] || packages+=(nvidia-jetpack g++ python3-dev)
    # shellcheck disable=SC2016
    [[ $(dpkg-query -Wf '${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u) != installed ]] ||
        return 0
    on_the_live_system apt-get update &&
        on_the_live_system env DEBIAN_FRONTEND=noninteractive apt-get install --yes "${packages[@]}" &&
        return
    fail "apt cannot install ${packages[*]}; the first installation needs the internet"
}

# Beside the program in use and the one before it, so that a failure spoils neither.
install_program() {
    local slot
    for slot in a b c; do
        [[ $opt/$slot -ef $opt/current || $opt/$slot -ef $opt/previous ]] || program=$opt/$slot
    done
    pip=("$program/bin/python" -m pip --disable-pip-version-check --no-input --quiet)
    pins=(--constraint "$here/constraints.txt")
    local install=("${pip[@]}" install --no-warn-conflicts "${pins[@]}")
    [[ -z $wheels ]] || install+=(--no-index --find-links "$wheels")
    # TensorRT and PyGObject come with the system. Of all else, its versions are too old.
    local venv=(python3 -m venv --clear --system-site-packages "$program")
    if [[ -f $wheels/requirements.txt && -z $afresh && $opt/current/bin/python -ef $(command -v python3) ]]; then
        # Most libraries are as they were, and a second link to each file takes no time or room.
        "${venv[@]}" --without-pip
        cp --archive --link "$opt/current/lib/." "$program/lib"
        "${pip[@]}" uninstall --yes shadeline ${onnxruntime_gpu:+onnxruntime-gpu}
        "${install[@]}" --no-deps --requirement "$wheels/requirements.txt" "$source"
    else
        "${venv[@]}"
        # JetPack 6's pip lets those old versions into every build.
        "${install[@]}" --upgrade pip
        "${install[@]}" --ignore-installed "$source"
    fi
    if [[ $no_gpu ]]; then touch "$program/no-gpu"; else install_kept pycuda pycuda; fi
    if [[ $onnxruntime_gpu ]]; then # The two would overwrite each other's files.
        "${pip[@]}" uninstall --yes onnxruntime
        [[ $onnxruntime_gpu == kept ]] || rm -f "$kept"/onnxruntime_gpu-*.whl
        install_kept onnxruntime_gpu "${onnxruntime_gpu/#kept/onnxruntime-gpu}"
        touch "$program/onnxruntime-gpu"
    fi
    if [[ $csi ]]; then "${pip[@]}" uninstall --yes opencv-python-headless; fi
    # Not onnxruntime, which aborts in a power mode that switches cores off; doctor says so.
    "$program/bin/python" -I -c 'import cv2, edge.app.service, shadeline.cli'
    sync --file-system "$program"
}

install_kept() {
    local name=$1 requirement=$2
    if ! compgen -G "$kept/$name-*.whl" >/dev/null; then
        rm -rf "$kept.new"
        # pycuda is compiled now, and finds CUDA by nvcc.
        PATH=/usr/local/cuda/bin:$PATH "${pip[@]}" wheel "${pins[@]}" --wheel-dir "$kept.new" "$requirement" ||
            fail "$name cannot be fetched or built; that needs the internet, once for each JetPack"
        sync --file-system "$kept.new"
        mkdir -p "$kept"
        mv "$kept.new/"*.whl "$kept"
    fi
    "${pip[@]}" install --no-warn-conflicts "${pins[@]}" --no-index --find-links "$kept" "$name"
}

# A power cut must not leave a file empty: systemd would take an empty unit for a masked one.
put() {
    cmp --silent "$1" "$2" && return
    install -D -m 644 "$1" "$2.new"
    sync "$2.new"
    mv "$2.new" "$2"
}

install_system_files() {
    local files=$1 etc=$root/etc
    put "$files/shadeline.service" "$etc/systemd/system/shadeline.service"
    put "$files/70-shadeline.rules" "$etc/udev/rules.d/70-shadeline.rules"
    put "$files/sysctl.conf" "$etc/sysctl.d/70-shadeline.conf"
    put "$files/tmpfiles.conf" "$etc/tmpfiles.d/shadeline.conf"
    put "$files/sysusers.conf" "$etc/sysusers.d/shadeline.conf"
    if [[ $csi ]]; then put "$files/csi.conf" "$drop_in"; else rm -f "$drop_in"; fi
    systemd-sysusers --root="${root:-/}" shadeline.conf
    systemd-tmpfiles --root="${root:-/}" --create shadeline.conf
}

admit_technician() {
    local group
    for group in ${technician:+shadeline video render dialout systemd-journal}; do
        systemd-sysusers --root="${root:-/}" --inline "m $technician $group"
    done
}

make_station() {
    if [[ ! -f $station/station.toml ]]; then
        "$program/bin/shadeline" init "$station" --real --trust "$trust" >/dev/null
    elif [[ $trust ]]; then
        # Through a scratch station, because init checks that the file is a public key.
        "$program/bin/shadeline" init "$program/scratch" --trust "$trust" >/dev/null
        for key in "$program"/scratch/trusted/*.pub; do
            put "$key" "$station/trusted/$(basename "$key")"
        done
        rm -r "$program/scratch"
    fi
}

packages_of() {
    echo "$1"/lib/python3*/site-packages
}

# Prints why `program` cannot read the station, if it cannot.
objection() {
    local script
    script=$(packages_of "$program")/edge/app/readable.py
    [[ -f $script ]] || script=$(packages_of "$opt/current")/edge/app/readable.py
    [[ -f $station/station.toml ]] || return 0
    local said
    said=$(as_the_service "$program/bin/python" -I "$script" "$station" "$@" 2>&1) ||
        echo "${said##*$'\n'}."
}

point() {
    ln -sfn "$(basename "$2")" "$opt/next"
    mv -T "$opt/next" "$opt/$1"
    sync "$opt"
}

switch_over() {
    local before='' firmware=firmware_bridge/controller
    [[ ! -e $opt/current ]] || before=$(realpath "$opt/current")
    [[ $back || -z $before ]] || point previous "$before"
    point current "$program"
    [[ -z $back ]] || rm "$opt/previous"
    mkdir -p "$root/usr/local/bin"
    ln -sfn "$opt/current/bin/shadeline" "$root/usr/local/bin/shadeline"
    systemctl --quiet --root="${root:-/}" enable shadeline.service
    sync --file-system "$root/etc"
    on_the_live_system /lib/systemd/systemd-sysctl /etc/sysctl.d/70-shadeline.conf
    on_the_live_system udevadm control --reload
    on_the_live_system udevadm trigger --subsystem-match=tty --subsystem-match=usb
    on_the_live_system systemctl daemon-reload
    # A new station stays stopped, because commissioning needs its devices.
    local was_running=''
    case $(on_the_live_system systemctl is-active shadeline.service) in
    active | activating) was_running=1 ;;
    esac
    on_the_live_system systemctl stop shadeline.service
    if [[ $before && -e $root/dev/shadeline-controller ]] && ! diff --recursive --brief --exclude=__pycache__ \
        "$(packages_of "$before")/$firmware" "$(packages_of "$program")/$firmware" >/dev/null; then
        on_the_live_system "$program/bin/shadeline" firmware ||
            echo "The controller has its old firmware; stop the station and run: shadeline firmware" >&2
    fi
    [[ -z $was_running ]] || systemctl start shadeline.service
}

remove_unused_programs() {
    local slot
    for slot in "$opt"/{a,b,c}; do
        [[ $slot -ef $opt/current || $slot -ef $opt/previous ]] || rm -rf "$slot"
    done
}

release() {
    "$program/bin/python" -I -c 'import importlib.metadata as m; print("Shadeline", m.version("shadeline"))'
}

go_forward() {
    check_before_changing_anything
    take_turn
    install_system_packages
    install_program
    if [[ -e $opt/current ]]; then
        why=$(objection --compile)
        [[ -z $why ]] || fail "nothing has changed, because $(release) cannot read this station: $why"
    fi
    install_system_files "$here"
    admit_technician
    make_station
    switch_over
    remove_unused_programs
    echo "$(release) is installed. Log in again, so that new groups count; then: shadeline doctor --station /var/lib/shadeline"
}

go_back() {
    [[ -e $opt/previous && ! $opt/previous -ef $opt/current ]] ||
        fail "there is no earlier program here; run that release's installer"
    take_turn
    program=$(realpath "$opt/previous")
    why=$(objection)
    [[ -z $why ]] ||
        fail "nothing has changed, because $(release) cannot read this station: $why Stop the station, restore a backup from before the upgrade, and try again."
    install_system_files "$(packages_of "$program")/shadeline/systemd"
    switch_over
    echo "$(release) is back."
}

read_options "$@"
((EUID == 0)) || fail "this changes the system; run it with sudo"
if [[ $back ]]; then go_back; else go_forward; fi
