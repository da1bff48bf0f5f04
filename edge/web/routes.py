"""The page's addresses."""

import threading
from collections.abc import Callable
from pathlib import Path

from prometheus_client import generate_latest
from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from edge.core.errors import InputError
from edge.records.corrections import add_event
from edge.records.reader import RecordReader, Selection
from edge.reports.certificate import certify
from edge.station.permit import START_BELT
from edge.web.access import is_local
from edge.web.actions import ACTIONS, Asked, ConsentNeededError, needs_supervisor
from edge.web.metrics import Metrics
from edge.web.pin import PinGuard, WrongPinError
from edge.web.screens import Screens

_FIELDS = TypeAdapter(dict[str, str])


def make_app(screens: Screens) -> Starlette:
    station, live = screens.station, screens.live
    pins = PinGuard(station, lambda text: add_event(station, "alarm", text))
    printing, slow = threading.Lock(), threading.Lock()

    def page(path: str, make: Callable[[Request], str]) -> Route:
        def endpoint(request: Request) -> Response:
            try:
                return HTMLResponse(make(request).encode(errors="replace"))
            except InputError as error:
                return HTMLResponse(screens.message(str(error)), 404)

        return Route(path, endpoint)

    def jpeg(path: str, find: Callable[[Request], bytes | None]) -> Route:
        def endpoint(request: Request) -> Response:
            data = find(request)
            return Response(data, 200 if data else 404, media_type="image/jpeg")

        return Route(path, endpoint)

    def picture(request: Request) -> bytes | None:
        with RecordReader(station.records) as reader:
            return reader.picture(_number(request.path_params["number"]) or 0)

    def printed(request: Request) -> str:
        asked = request.query_params
        selection = Selection(asked.get("product"), asked.get("lot", ""), asked.get("roll"))
        template = f"{request.url.path[1:]}.html"
        with printing:  # Each holds its parts in memory.
            name, order = live.status.name, asked.get("order", "")
            return certify(station, selection, name, order, None, template).html

    def act(action: str, fields: dict[str, str], local: bool, host: str) -> Response:
        place = "the page" if local else f"the page from {host}"
        supervised = not local or needs_supervisor(action, fields)
        who = f"{'a supervisor' if supervised else 'the operator'} on {place}"
        try:
            if supervised:
                pins.check(fields.pop("pin", None), local, place)
            if action not in ("teach", "verify"):
                return JSONResponse({"done": ACTIONS[action](Asked(station, who, fields))})
            if not slow.acquire(blocking=False):
                raise InputError("the station is teaching or verifying; wait for that to end")
            try:
                return JSONResponse({"done": ACTIONS[action](Asked(station, who, fields))})
            finally:
                slow.release()
        except WrongPinError as error:
            return JSONResponse({"pin": str(error)})
        except ConsentNeededError:
            return JSONResponse({"consent": START_BELT})
        except InputError as error:
            return JSONResponse({"refused": str(error)})

    async def do(request: Request) -> Response:
        try:
            fields = _FIELDS.validate_json(await request.body())
        except ValidationError:
            return JSONResponse({"refused": "send the form's fields as text"}, 400)
        if (action := request.path_params["action"]) not in ACTIONS:
            return JSONResponse({"refused": "there is no such action"}, 404)
        host = request.client.host if request.client else ""
        return await run_in_threadpool(act, action, fields, is_local(request), host)

    def held(request: Request) -> str:
        asked = request.query_params
        return screens.held(_number(asked.get("before", "")), "review" in asked)

    def metrics(request: Request) -> Response:
        return Response(generate_latest(Metrics(live)), media_type="text/plain; version=0.0.4")

    return Starlette(
        routes=[
            page("/", lambda _: screens.line()),
            page("/held", held),
            page("/parts/{number}", lambda r: screens.part(_number(r.path_params["number"]) or 0)),
            page("/job", lambda _: screens.job()),
            page("/teach", lambda _: screens.teach()),
            page("/terms", lambda _: screens.terms()),
            page("/station", lambda _: screens.more()),
            page("/live", lambda r: screens.fragments("line" * ("line" in r.query_params))),
            page("/ticket", printed),
            page("/certificate", printed),
            jpeg("/parts/{number}/picture", picture),
            jpeg(
                "/standards/{bundle}", lambda r: screens.standard_picture(r.path_params["bundle"])
            ),
            jpeg("/frame", lambda _: live.frame and live.frame[1]),
            Route("/do/{action}", do, methods=["POST"]),
            Route("/metrics", metrics),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ]
    )


def _number(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 18 else None
