"""What `shadeline status` shows: the line as it is, and the job that was asked of it."""

from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.products.state import read_state
from edge.station.liveness import read_status


def overview(folder: StationFolder) -> dict[str, Any]:
    live, asked = read_status(folder), read_state(folder).summary()
    # A running station takes up a new bundle a moment after it is flashed, or at a belt position.
    values = {**asdict(live), "active": asked["active"], "deciding": live.active}
    if live.active is None:
        in_force = (*asked["before"], asked)[0]
        values |= {name: in_force[name] for name in ("product", "lot", "roll")}
        values["starts_with"] = in_force["active"]
    if live.state == "stopped":
        from edge.app.config import load_config  # Slow to import, and not needed while it runs

        with suppress(InputError):
            values["mode"] = load_config(folder.config).mode
    return {**values, "version": version("shadeline")}
