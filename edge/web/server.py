"""The status page's process. It reads updates on standard input, and ends when that closes."""

import ipaddress
import json
import os
import signal
import socket
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from prometheus_client import generate_latest

from edge.reports.rendering import render
from edge.web.view import View

MAX_VISITORS = 32
POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; "
    "img-src data:"
)


class Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64
    view: View

    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.lock = threading.Lock()
        super().__init__((host, port), Handler)
        self.host, self.port = self.socket.getsockname()[:2]

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.port}/"

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return threading.active_count() < MAX_VISITORS

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exc_info()[1], OSError):  # A visitor who left is no news.
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 10

    def do_GET(self) -> None:
        # A web site that points its own name at this machine must not get to read a private page.
        asked = urlsplit(f"//{self.headers.get('Host', 'localhost')}").hostname or ""
        if _is_loopback(self.server.host) and not _is_loopback(asked):
            return self.send_error(HTTPStatus.FORBIDDEN, "Open this page as localhost")
        with self.server.lock:
            found = self._content(urlsplit(self.path).path)
        if found is None:
            return self.send_error(HTTPStatus.NOT_FOUND)
        kind, body = found
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", POLICY)
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def _content(self, path: str) -> tuple[str, bytes] | None:
        if path == "/":
            return "text/html", self.server.view.html().encode(errors="replace")
        if path == "/metrics":
            return "text/plain; version=0.0.4", generate_latest(self.server.view)
        if path == "/refresh.js":
            return "text/javascript", render("edge.web", "refresh.js").encode()
        return None

    def log_message(self, format: str, *args: Any) -> None:
        """The journal is for the line."""


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def main(host: str, port: str) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # The page stays up while the station drains.
        signal.signal(number, signal.SIG_IGN)
    try:
        server = Server(host, int(port))
    except OSError as error:
        return print(error.strerror, flush=True)
    print(server.url, flush=True)
    os.setpriority(os.PRIO_PROCESS, 0, 19)  # The station's own may be above normal.
    updates = (json.loads(line) for line in sys.stdin.buffer if line.endswith(b"\n"))
    if first := next(updates, None):
        server.view = View(first)
        threading.Thread(target=server.serve_forever, daemon=True).start()
    for update in updates:
        with server.lock:
            server.view.update(update)


if __name__ == "__main__":
    main(*sys.argv[1:])
