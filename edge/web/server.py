"""The page's process. It reads updates on standard input, and ends when that closes."""

import asyncio
import os
import resource
import socket
import threading
import time
from pathlib import Path

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from edge.core.folder import StationFolder
from edge.outputs.feed import READY, fed, tell
from edge.web.access import Guard
from edge.web.live import Live
from edge.web.page import PageSettings
from edge.web.routes import make_app
from edge.web.screens import Screens

FIRST_REQUEST_S = 10.0
LAST_WORD_S = 0.8  # A browser asks three times a second.
WARM_EVERY_S = 10.0


class Impatient(H11Protocol):
    """uvicorn waits for ever for a connection's first request."""

    heard_s = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.loop.call_later(FIRST_REQUEST_S, self._drop_if_silent)

    def _drop_if_silent(self) -> None:
        if not self.cycle:
            self.transport.abort()

    def data_received(self, data: bytes) -> None:
        Impatient.heard_s = time.monotonic()
        super().data_received(data)


def main() -> None:
    updates = fed()
    setup, live = next(updates), Live(next(updates))
    settings = PageSettings(**setup["settings"])
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=512)
    except OSError as error:
        return tell(f"no page on {settings.host} port {settings.port} ({error}); see [page]")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    screens = Screens(StationFolder(Path(setup["station"])), live)
    config = uvicorn.Config(
        Guard(make_app(screens), settings.names),
        http=Impatient,
        ws="none",
        lifespan="off",
        log_level="error",  # The journal is for the line.
        proxy_headers=False,
    )
    threading.Thread(target=uvicorn.Server(config).run, args=([listener],), daemon=True).start()
    threading.Thread(target=_keep_warm, args=(screens,), daemon=True).start()
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if host in ("0.0.0.0", "::") else host
    tell(READY)
    tell(f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/")
    for update in updates:
        live.update(update)
    live.ended = True
    if time.monotonic() - Impatient.heard_s < LAST_WORD_S:
        time.sleep(LAST_WORD_S)
    os._exit(0)


def _keep_warm(screens: Screens) -> None:
    """So that the first viewer of a long lot does not wait for it to be counted."""
    while True:
        screens.fragments("line")
        time.sleep(WARM_EVERY_S)


if __name__ == "__main__":
    main()
