"""One file that installs or upgrades a station without the internet: a script, then a tar file."""

import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import uv  # noqa: F401  (it is run, not called; this names the extra if it is absent)

from edge.bundle.archive import file_sha256
from edge.core.durable import replacing
from edge.core.errors import InputError

GLIBC_MINOR = 35  # JetPack 6's, the oldest
SERVICE_FILES = "shadeline/systemd"


def make_installer(source: Path, output: Path, python: str, machine: str) -> str:
    """Returns the version of Shadeline that it holds."""
    if not re.fullmatch(r"3\.1\d", python) or machine not in ("aarch64", "x86_64"):
        raise InputError("give --python as in 3.10, and --machine as aarch64 or x86_64")
    if not (source / "systemd").is_dir() and not (source.suffix == ".whl" and source.is_file()):
        raise InputError(f"{source} is neither a checkout nor a wheel; give one with --source")
    if output.exists() and output.suffix != ".run":
        raise InputError(f"{output} exists and is no installer; name a file, as shadeline.run")
    with tempfile.TemporaryDirectory() as scratch:
        folder, packed = Path(scratch) / "files", Path(scratch) / "files.tar"
        _run("pip", "wheel", "--no-deps", "--wheel-dir", folder, source.resolve())
        [wheel] = folder.glob("*.whl")
        shutil.copytree(_service_files(wheel, Path(scratch)), folder / "systemd")
        _fetch_libraries(wheel, python, machine)
        with tarfile.open(packed, "w") as archive:
            for path in sorted(folder.iterdir()):
                archive.add(path, path.name)
        script = (folder / "systemd" / "unpack.sh").read_text().replace("\r\n", "\n")
        script = script.replace("@MADE_FOR@", f"--python {python} --machine {machine}")
        _write(output, script, packed)
    return wheel.name.split("-")[1]


def _service_files(wheel: Path, scratch: Path) -> Path:
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(scratch, [n for n in archive.namelist() if n.startswith(SERVICE_FILES)])
    if not (scratch / SERVICE_FILES / "unpack.sh").is_file():
        raise InputError("that release has no offline installer; give 0.2 or later")
    return scratch / SERVICE_FILES


def _fetch_libraries(wheel: Path, python: str, machine: str) -> None:
    """uv resolves them, because pip would answer each condition for this computer."""
    folder = wheel.parent
    wanted, pinned = folder / "requirements.in", folder / "requirements.txt"
    wanted.write_text(f"pip\nshadeline @ {wheel.as_uri()}\n")
    _run(
        "uv", "pip", "compile", wanted, "--output-file", pinned, "--no-emit-package", "shadeline",
        "--constraint", folder / "systemd" / "constraints.txt", "--only-binary", ":all:",
        "--python-version", python, "--python-platform", f"{machine}-manylinux_2_{GLIBC_MINOR}",
        "--no-header", "--no-annotate",
    )  # fmt: skip
    wanted.unlink()
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, GLIBC_MINOR + 1))]
    platforms = [f"--platform={tag}_{machine}" for tag in tags]
    _run(
        "pip", "download", "--no-deps", "--only-binary=:all:", "--python-version", python,
        *platforms, "--requirement", pinned, "--dest", folder,
    )  # fmt: skip


def _run(module: str, *arguments: str | Path) -> None:
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise InputError(f"{module} failed ({cause}); check that this computer reaches PyPI")


def _write(output: Path, script: str, packed: Path) -> None:
    script = script.replace("@SHA256@", file_sha256(packed))
    with replacing(output) as target, packed.open("rb") as file:
        target.write(script.replace("@LINES@", str(script.count("\n") + 1)).encode())
        shutil.copyfileobj(file, target)
