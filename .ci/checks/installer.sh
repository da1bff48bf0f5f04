#!/bin/bash
# The installer under JetPack 6's Python: 3.10, with pip 22.0.2 and Ubuntu 22.04's old packages.
set -euo pipefail
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export XDG_CONFIG_HOME=$scratch/config

# The same interpreter under another prefix, with packages and a pip of its own
python=$(realpath "$(bash .ci/steps/python-3.10.sh)")
system=$scratch/system library=$scratch/system/lib/python3.10
mkdir -p "$system/bin" "$library/site-packages"
cp "$python" "$system/bin/python3"
ln -s "${python%/bin/*}/include" "$system/"
for each in "${python%/bin/*}"/lib/{*.so*,python3.10/*}; do
    case $each in
    */site-packages) ;;
    */ensurepip) cp -r "$each" "$library/" ;;
    */python3.10/*) ln -s "$each" "$library/" ;;
    *) ln -s "$each" "$system/lib/" ;;
    esac
done
pip download --quiet --no-deps --dest "$library/ensurepip/_bundled" pip==22.0.2
sed -i 's/^_PIP_VERSION = .*/_PIP_VERSION = "22.0.2"/' "$library/ensurepip/__init__.py"
uv pip install --quiet --python "$python" --target "$library/site-packages" \
    packaging==21.3 pyparsing==2.4.7 setuptools==59.6.0 numpy==1.21.5 pillow==9.0.1 pyserial==3.5

root=$scratch/root
mkdir -p "$root/etc"
echo "# R36 (release), REVISION: 4.3" >"$root/etc/nv_tegra_release"
shadeline key "$scratch/key" >/dev/null
SUDO_USER='' PATH=$system/bin:$PATH bash systemd/install.sh --root "$root" --trust "$scratch/key.pub" --no-gpu >/dev/null

cd "$root/opt/shadeline/current"
# Every file that is not Python is one that packaging can lose; so is the firmware.
for file in $(git -C "$checkout" ls-files shadeline export training edge firmware_bridge | grep -Ev '\.py$'
    git -C "$checkout" ls-files firmware_bridge/controller); do
    ls lib/python3.10/site-packages/"$file" >/dev/null
done
diff <(ls "$checkout/systemd") <(ls "$(bin/shadeline systemd)")
bin/shadeline demo --parts 12 --json | tail -n 1 | bin/python -c '
import json, sys
score = json.load(sys.stdin)
assert (score["parts"], score["wrongly_passed"], score["missed_actuations"]) == (12, 0, 0), score'
echo "installed with pip 22.0.2: the demo runs"
