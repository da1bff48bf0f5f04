"""Who may read the page, and who counts as standing at the station."""

import ipaddress
import socket
from collections.abc import Iterable

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BODY_BYTES = 16_384
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'self'; "
    "frame-src 'self'; form-action 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def is_local(request: Request) -> bool:
    """Whoever comes through a proxy is somewhere else."""
    proxied = {"forwarded", "x-forwarded-for", "x-real-ip"} & set(request.headers)
    return (
        bool(request.client and ipaddress.ip_address(request.client.host).is_loopback)
        and not proxied
    )


class Guard:
    """Keeps other web sites out, which would come through the operator's own browser."""

    def __init__(self, app: ASGIApp, names: Iterable[str]) -> None:
        own = socket.gethostname()
        self._app = app
        self._names = {name.lower() for name in ("localhost", own, f"{own}.local", *names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = self._refusal(Request(scope))
        app = PlainTextResponse(refusal, 403) if refusal else self._app
        await app(scope, receive, with_headers)

    def _refusal(self, request: Request) -> str | None:
        headers = request.headers
        host = headers.get("host", "localhost")
        # A site can point its own name at this machine, but not an address.
        name = host.lower().removeprefix("[").partition("]" if "[" in host else ":")[0]
        if name not in self._names and not _is_address(name):
            return "Open this page by its address, or add this name to page.names"
        if request.method in ("GET", "HEAD"):
            return None
        # Another site's form cannot send JSON, and its script must ask first, and is refused.
        same_site = headers.get("origin", f"//{host}").partition("//")[2] == host
        if not same_site or headers.get("content-type") != "application/json":
            return "Only this page can make a change"
        if not 0 < int(headers.get("content-length", 0)) <= MOST_BODY_BYTES:
            return "That is too much"
        return None


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
