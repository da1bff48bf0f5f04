"""The station's side of the status page.

The page is served by a child process at the lowest priority, so that no visitor can take the
interpreter or a core from the line. This side writes it one line of JSON twice a second, whether
anyone looks or not.
"""

import base64
import json
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import Field

from edge.core.arrays import Array
from edge.core.settings import Settings
from edge.records.record import Record
from edge.station.status import Status

UPDATE_EVERY_S = 0.5
RETRY_EVERY_S = 10.0
PARTS_PER_UPDATE = 200


class PageSettings(Settings):
    enabled: bool = Field(default=True, description="Serve the read-only status page and /metrics.")
    host: str = Field(
        default="127.0.0.1",
        description='The address to listen on. "0.0.0.0" shows the page to the whole network.',
    )
    port: int = Field(default=8470, ge=0, le=65535, description="Its port; 0 takes any free one.")


class StatusPage:
    """The page's process, and the thread that feeds it."""

    def __init__(
        self, settings: PageSettings, status: Callable[[], Status], warn: Callable[[str], None]
    ) -> None:
        self.url: str | None = None  # Set while the page is served
        self._settings, self._status, self._warn = settings, status, warn
        self._parts: deque[tuple[float, Record]] = deque(maxlen=PARTS_PER_UPDATE)
        self._frames: deque[tuple[float, Record, Callable[[], Array]]] = deque(maxlen=1)
        self._closed = threading.Event()
        self._server: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._run, name="page", daemon=True)
        if settings.enabled:
            self._thread.start()

    def add(self, record: Record, picture: Callable[[], Array] | None = None) -> None:
        if self._settings.enabled:
            now_s = time.time()
            self._parts.append((now_s, record))
            if picture:
                self._frames.append((now_s, record, picture))

    def close(self) -> None:
        self._closed.set()
        if self._server:
            self._server.kill()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        told = ""
        while not self._closed.is_set():
            try:
                trouble = self._serve()
            except OSError as error:
                trouble = f"its process ended: {error.strerror}"
            self.url = None
            if trouble != told and not self._closed.is_set():
                told = trouble
                self._warn(f"no status page on {self._address} ({trouble}); see [page]")
            self._closed.wait(RETRY_EVERY_S)

    @property
    def _address(self) -> str:
        return f"{self._settings.host} port {self._settings.port}"

    def _serve(self) -> str:
        """Until the station closes or the child ends. Gives the child's reason for not starting."""
        address = self._settings.host, str(self._settings.port)
        with subprocess.Popen(
            [sys.executable, "-m", "edge.web.server", *address],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parents[2],
        ) as server:
            self._server = server
            assert server.stdin and server.stdout
            greeting = server.stdout.readline().decode().strip()
            while greeting.startswith("http://") and not self._closed.is_set():
                server.stdin.write(json.dumps(self._update(), default=float).encode() + b"\n")
                server.stdin.flush()
                self.url = greeting
                self._closed.wait(UPDATE_EVERY_S)
        return greeting

    def _update(self) -> dict[str, Any]:
        from edge.files.images import encode_image  # Reading a configuration needs no OpenCV.

        parts = [_summary(*self._parts.popleft()) for _ in range(len(self._parts))]
        frame = None
        if self._frames:
            time_s, record, draw = self._frames.popleft()
            with suppress(Exception):  # The records warn of a model that cannot draw.
                jpeg = base64.b64encode(encode_image(draw(), ".jpg")).decode()
                frame = {**_summary(time_s, record), "jpeg": jpeg}
        return {"status": asdict(self._status()), "parts": parts, "frame": frame}


def _summary(time_s: float, record: Record) -> dict[str, Any]:
    verdict = record.verdict
    measures = {"score": verdict.score, "confidence": verdict.confidence}
    measure = next((name for name, value in measures.items() if value is not None), None)
    return {
        "time_s": time_s,
        "part": record.part,
        "product": record.job.product,
        "outcome": verdict.outcome,
        "reason": verdict.reason,
        "action": record.action,
        "checks": verdict.as_json()["checks"],
        "measure": measure,
        "value": measures.get(measure or ""),
        "tolerance": verdict.tolerance,
        "words": verdict.label or verdict.direction,
    }
