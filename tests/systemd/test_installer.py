"""The installer's choices, in a scratch root. .ci/checks/installer.sh runs it with a real pip."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from export.keys import make_key

INSTALLER = Path(__file__).parents[2] / "systemd" / "install.sh"
RELEASES = {
    5: "# R35 (release), REVISION: 6.0, GCID: 1, BOARD: t186ref",
    6: "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic",
    7: "# R38 (release), REVISION: 2.1, GCID: 1, BOARD: generic",
}
# Makes an environment whose pip only takes notes, and whose shadeline is the one under test.
PYTHON3 = f"""#!/bin/bash
folder=${{*: -1}}
rm -rf "$folder" && mkdir -p "$folder"/{{bin,lib/python3/site-packages/{{edge/app,shadeline}}}}
ln -s "{INSTALLER.parent}" "$folder/lib/python3/site-packages/shadeline/"
cp "{INSTALLER.parents[1]}/edge/app/readable.py" "$folder/lib/python3/site-packages/edge/app/"
cat > "$folder/bin/python" <<'END'
#!/bin/bash
[[ $2 == pip ]] || exec "{sys.executable}" "${{@/*import cv2*/pass}}"
echo "python $*"
if [[ $* == *--wheel-dir* ]]; then
    name=${{*: -1}} && mkdir -p "${{*: -2:1}}" && touch "${{*: -2:1}}/${{name%%-*}}-1.whl"
fi
[[ -z $PIP_FAILS ]]
END
printf '#!/bin/sh\\nexec "{sys.executable}" -m shadeline "$@"\\n' > "$folder/bin/shadeline"
chmod +x "$folder"/bin/*
"""


class Jetson:
    def __init__(self, folder):
        self.root, self._tools = folder / "root", folder / "tools"
        self.station = self.root / "var/lib/shadeline"
        (self.root / "etc").mkdir(parents=True)
        (self.root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\nfitter:x:1000:1000::/:\n")
        (self.root / "etc/group").write_text("root:x:0:\nvideo:x:44:\nfitter:x:1000:\n")
        self._tools.mkdir()
        (self._tools / "python3").write_text(PYTHON3)
        (self._tools / "python3").chmod(0o755)
        self.release(6)

    def release(self, jetpack):
        (self.root / "etc/nv_tegra_release").write_text(RELEASES[jetpack] + "\n")

    def install(self, *options, **environment):
        path = f"{self._tools}:{os.environ['PATH']}"
        return subprocess.run(
            ["bash", INSTALLER, "--root", self.root, *options],
            env={**os.environ, "PATH": path, "SUDO_USER": "fitter", **environment},
            capture_output=True,
            text=True,
        )

    def slot(self, name="current"):
        return (self.root / "opt/shadeline" / name).resolve(True).name

    def contents(self, *folders):
        files = [file for folder in folders for file in (self.root / folder).rglob("*")]
        return {file: file.read_bytes() for file in files if file.is_file()}


@pytest.fixture
def jetson(needs, tmp_path):
    needs(os.geteuid() == 0 and shutil.which("systemd-sysusers"), "root and systemd's tools")
    return Jetson(tmp_path)


def public_key(folder, name):
    make_key(folder / name)
    return folder / f"{name}.pub"


@pytest.mark.parametrize("jetpack", [6, 7])
def test_a_second_run_changes_nothing_but_the_program(jetson, tmp_path, jetpack):
    jetson.release(jetpack)
    first = jetson.install("--trust", public_key(tmp_path, "key"))
    assert first.returncode == 0, first.stderr
    assert "constraints.txt" in first.stdout
    assert first.stdout.index("--upgrade pip") < first.stdout.index("--ignore-installed")
    with (jetson.station / "station.toml").open("a") as config:
        config.write("# the technician's note\n")
    before = jetson.contents("etc", "var")

    second = jetson.install()
    assert second.returncode == 0, second.stderr
    assert jetson.contents("etc", "var") == before
    assert (jetson.root / "usr/local/bin/shadeline").resolve().parts[-3] == jetson.slot()
    assert jetson.slot() != jetson.slot("previous")
    assert "--wheel-dir" in first.stdout and "--wheel-dir" not in second.stdout, "pycuda is kept"
    assert (
        jetson.root / "etc/systemd/system/multi-user.target.wants/shadeline.service"
    ).is_symlink()
    groups = [line.split(":") for line in (jetson.root / "etc/group").read_text().splitlines()]
    members = {name: set(users.split(",")) for name, _, _, users in groups}
    assert members["video"] == members["render"] == members["dialout"] == {"shadeline", "fitter"}
    assert members["shadeline"] == {"fitter"}

    # What root or a technician makes under a tight umask, the service can still change.
    subprocess.run(["mkdir", jetson.station / "bundles"], umask=0o077, check=True)
    for made in ("bundles", "trusted", "station.toml"):
        found = (jetson.station / made).stat()
        assert found.st_gid == jetson.station.stat().st_gid != 0
        assert found.st_mode & stat.S_IWGRP


def test_a_failed_upgrade_leaves_the_running_program_and_the_way_back(jetson, tmp_path):
    jetson.install("--trust", public_key(tmp_path, "key"))
    first = jetson.slot()
    assert "no earlier program" in jetson.install("--back").stderr
    jetson.install()
    second, failed = jetson.slot(), jetson.install(PIP_FAILS="1")
    assert failed.returncode != 0 and "systemctl stop" not in failed.stdout
    assert (jetson.slot("previous"), jetson.slot()) == (first, second)

    config = (jetson.station / "station.toml").read_text()
    newer = config.replace("format_version = 2", "format_version = 9")
    (jetson.station / "station.toml").write_text(newer)
    assert "has a newer format (9)" in jetson.install("--back").stderr
    assert jetson.slot() == second
    (jetson.station / "station.toml").write_text(config)
    assert (jetson.install("--back").returncode, jetson.slot()) == (0, first)
    assert "no earlier program" in jetson.install("--back").stderr


def test_options_swap_opencv_and_onnxruntime_and_outlast_an_upgrade(jetson, tmp_path):
    jetson.install("--trust", public_key(tmp_path, "first"))
    options = "--csi", "--onnxruntime-gpu", "onnxruntime_gpu-1.whl"
    first = jetson.install(*options, "--trust", public_key(tmp_path, "second")).stdout
    assert len(list((jetson.station / "trusted").iterdir())) == 2
    for said in (first, jetson.install().stdout):
        assert said.index("uninstall --yes onnxruntime") < said.rindex(" onnxruntime_gpu\n")
        assert "uninstall --yes opencv-python-headless" in said
        assert (jetson.root / "etc/systemd/system/shadeline.service.d/csi.conf").is_file()
    assert "uninstall" not in jetson.install("--afresh").stdout
    assert "private key" in jetson.install("--trust", tmp_path / "second").stderr


@pytest.mark.parametrize(
    ("jetpack", "options", "words"),
    [
        (5, [], "not JetPack 6 or 7"),
        (6, [], "must trust a key"),
        (6, ["--trust"], "needs a value"),
        (6, ["--trust", INSTALLER, "--technician", "nobody here"], "no user"),
        (6, ["missing.whl"], "neither a checkout nor a wheel"),
    ],
)
def test_a_mistake_is_refused_before_anything_changes(jetson, jetpack, options, words):
    jetson.release(jetpack)
    before = jetson.contents(".")
    refused = jetson.install(*options)
    assert (refused.returncode, refused.stdout, words in refused.stderr) == (2, "", True)
    assert jetson.contents(".") == before
