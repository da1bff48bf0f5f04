"""One text file about a station, for a technician to send for help. No keys, and no pictures."""

import json
import platform
import subprocess
import sys
from collections.abc import Callable, Sequence
from datetime import datetime
from importlib.metadata import distributions, version
from math import inf
from pathlib import Path

from edge.app.config import load_config
from edge.app.overview import overview
from edge.commissioning.diagnosis import Diagnosis
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.store import MANIFEST
from edge.reports.history import history

TITLE = "Shadeline support file"
EVENTS = 1000
COMMANDS = (
    "cat /etc/nv_tegra_release /etc/os-release",
    "nvpmodel -q",
    "free -m",
    "df -h",
    "lsusb -t",
    "systemctl status shadeline --no-pager --lines=0",
    "journalctl -u shadeline --no-pager --lines=2000",
)


def check_output(path: Path) -> None:
    if path.is_dir() or (path.exists() and not path.read_bytes().startswith(TITLE.encode())):
        raise InputError(f"{path} exists and is no support file; choose another name")


def write(path: Path, station: StationFolder, findings: Sequence[Diagnosis]) -> None:
    """Each section is chosen; nothing is taken just for lying in the station's folder."""
    sections: dict[str, Callable[[], str]] = {
        "doctor": lambda: "\n".join(map(str, findings)),
        "versions": _versions,
        "status": lambda: json.dumps(overview(station), indent=1),
        # As they were read, without the file's comments, in which a password may be noted
        "settings": lambda: load_config(station.config).model_dump_json(indent=1),
        "calibration": lambda: (station.calibration / MANIFEST).read_text(encoding="utf-8"),
        "events": lambda: "\n".join(map(str, history(station, 0, inf)[-EVENTS:])),
    }
    parts = [f"{TITLE}, {datetime.now().astimezone().isoformat(' ', 'seconds')}"]
    parts += [f"## {title}\n{_tried(text)}" for title, text in sections.items()]
    parts += [f"## {command}\n{_tried(_output_of, command)}" for command in COMMANDS]
    path.write_text("\n\n".join(parts) + "\n", encoding="utf-8", errors="replace")


def _versions() -> str:
    packages = sorted({f"{each.name} {each.version}" for each in distributions()}, key=str.lower)
    own = f"Shadeline {version('shadeline')}, Python {sys.version.split()[0]}"
    return "\n".join([own, platform.platform(), ", ".join(packages)])


def _output_of(command: str) -> str:
    done = subprocess.run(command.split(), capture_output=True, errors="replace", timeout=20)
    return (done.stdout + done.stderr).strip()


def _tried(text: Callable[..., str], *arguments: str) -> str:
    try:
        return text(*arguments)
    except Exception as error:  # The more that is broken, the more this file is needed.
        return f"not available: {error}"
