"""The processor's cores. A Jetson's power modes switch some of them off."""

from contextlib import suppress
from pathlib import Path

CPUS = Path("/sys/devices/system/cpu")
ALL_CORES = "choose a power mode with every core on: sudo nvpmodel -m NUMBER"


def offline_cores() -> str:
    """Their numbers, as the kernel lists them; empty if all are on."""
    with suppress(OSError):
        if (CPUS / "online").read_text() != (CPUS / "present").read_text():
            return (CPUS / "offline").read_text().strip()
    return ""
