"""How another command gets raw frames from a running station: files in its live folder."""

import secrets
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from edge.core import store
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.imaging.frames import LAMPS, Exposure
from edge.station.liveness import is_running

POLL_S = 0.05
# What lies under the camera now; the next part; the next part, with consent to start the belt
Subject = Literal["still", "part", "start"]
ABANDONED_S = 2.0  # The asker touches its request while it waits.


@dataclass(eq=False)
class Request:
    """Another command's wish for frames. Its file's name says all of it."""

    path: Path
    lamps: tuple[str, ...]  # Empty: those of the part's job
    frames: dict[str, Exposure] | None = None

    @property
    def still(self) -> bool:
        return self.path.suffix == ".still"

    @property
    def has_consent(self) -> bool:
        return self.path.suffix == ".start"


def ask(
    folder: StationFolder, lamps: tuple[str, ...], subject: Subject, timeout_s: float
) -> dict[str, Exposure]:
    path = folder.live / f"{secrets.token_hex(4)}.{'+'.join(lamps)}.{subject}"
    reply, give_up_s = path.with_suffix(".npz"), time.monotonic() + timeout_s
    try:
        while not reply.exists():
            if not is_running(folder):
                raise InputError(f"the station in {folder.root} has stopped; start it again")
            if time.monotonic() > give_up_s:
                raise InputError(
                    f"no frames came in {timeout_s:g} s; "
                    + ("stop the belt" if subject == "still" else "put a part on the belt")
                    + ", and see shadeline status"
                )
            path.touch()
            time.sleep(POLL_S)
        arrays = store.read_arrays(folder.live, reply.name)
    finally:
        path.unlink(missing_ok=True)
        reply.unlink(missing_ok=True)
    positions = arrays.pop("position_mm").tolist()
    return {lamp: Exposure(arrays[lamp], mm) for lamp, mm in zip(arrays, positions, strict=True)}


def serve(folder: StationFolder, request: Request | None) -> Request | None:
    """Answer the request if its frames have come. Returns the one to work on now."""
    if request is not None and request.frames is not None:
        arrays = {lamp: exposure.pixels for lamp, exposure in request.frames.items()}
        arrays["position_mm"] = np.array([each.position_mm for each in request.frames.values()])
        scratch = request.path.with_suffix(".tmp")
        scratch.write_bytes(store.pack_arrays(arrays))
        scratch.replace(request.path.with_suffix(".npz"))
        return None
    for path in sorted(folder.live.iterdir()):
        if path.suffix[1:] not in get_args(Subject) or path.with_suffix(".npz").exists():
            continue
        if time.time() - path.stat().st_mtime > ABANDONED_S:
            path.unlink()
        elif request is not None and request.path == path:
            return request
        else:
            named = path.stem.partition(".")[2].split("+")
            return Request(path, tuple(lamp for lamp in LAMPS if lamp in named))
    return None
