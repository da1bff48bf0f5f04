"""A simulated line that runs against the wall clock with its page, and a person at that page."""

import http.client
import json
import queue
import socket
import threading
import time
from collections import deque
from contextlib import closing, contextmanager, suppress
from itertools import count
from types import SimpleNamespace
from urllib.parse import urlsplit

from edge.app.service import serve
from edge.app.station import Station
from edge.core.folder import StationFolder
from edge.records.reader import RecordReader, Selection
from edge.simulator.rig import Rig
from edge.station.liveness import holding
from edge.web.pin import set_pin
from tests.browser import texts
from tests.edge.station.plant import commission

PIN = "4711"
SIZES = {"tablet": (1280, 800), "phone": (390, 844)}


def until(condition, limit_s=90):
    deadline = time.monotonic() + limit_s
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def ask(url, path, fields=None, source=None, **headers):
    """With fields, it asks for a change, and gives the answer's JSON."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc, None, 60, source and (source, 0))
    if fields is not None:
        headers = {"Content-Type": "application/json", **headers}
    body = None if fields is None else json.dumps(fields)
    with closing(connection):
        connection.request("GET" if fields is None else "POST", path, body, headers)
        answer = connection.getresponse()
        text = answer.read().decode(errors="replace")
    return (
        json.loads(text) if fields is not None and answer.status == 200 else (answer.status, text)
    )


@contextmanager
def running(root, taught, usual, pace=1.0, **tables):
    """The belt carries `usual(n)`, unless something waits in `line.coming`."""
    tables = {"page": {"port": 0}, "simulator": {"pace": pace}, **tables}
    config, folder, stop = (
        commission(root, taught, **tables),
        StationFolder(root),
        threading.Event(),
    )
    set_pin(folder, PIN)
    line = SimpleNamespace(folder=folder, coming=deque(), usual=usual, orders=queue.SimpleQueue())
    loads = (line.coming.popleft() if line.coming else line.usual(n) for n in count())
    with (
        holding(folder.devices_lock),
        closing(Rig(config, config.simulator, taught.optics, loads)) as line.rig,
        closing(line.rig.hardware()) as hardware,
    ):
        line.station, step = Station(folder.config, config, hardware), line.rig.rehearsal.step

        def obey():  # On the rig's own thread
            while not line.orders.empty():
                line.orders.get()()
            step()

        line.rig.rehearsal.step = obey
        thread = threading.Thread(target=serve, args=(line.station, config, line.rig, stop))
        thread.start()
        try:
            line.url = until(lambda: line.station.page.url)
            yield line
        finally:
            stop.set()
            thread.join()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def records(line, **selection):
    with RecordReader(line.folder.records) as reader:
        return list(reader.records(Selection(**selection)))


def events(line, kind):
    with RecordReader(line.folder.records) as reader:
        return [event.text for _, event in reader.events() if event.kind == kind]


class Person:
    """Counts touches, and fails at a target that is too small for a glove."""

    def __init__(self, browser, url, size):
        self.browser, self.url, self.touches = browser, url.rstrip("/"), 0
        width, height = SIZES[size]
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.open("/")

    def open(self, path):
        self.browser.get(self.url + path)
        assert not self.run("return document.documentElement.scrollWidth > innerWidth"), path

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def read(self, selector):
        return [" ".join(text.split()) for text in texts(self.browser, selector)]

    def sees(self, selector, words):
        try:
            return until(lambda: [text for text in self.read(selector) if words in text], 40)[0]
        except AssertionError:
            raise AssertionError((words, self.read(f"{selector}, #said, .state"))) from None

    def touch(self, selector, words=""):
        from selenium.common.exceptions import StaleElementReferenceException  # Not on a station

        script = """const found = [...document.querySelectorAll(arguments[0])].find(
            each => each.textContent.includes(arguments[1]) && each.checkVisibility());
            found?.scrollIntoView({block: "center"}); return found"""

        def touched():
            with suppress(StaleElementReferenceException):  # The page may have just been redrawn.
                if target := self.run(script, selector, words):
                    assert min(target.size.values()) >= 48, (selector, target.size)
                    target.click()
                    return True
            return False

        until(touched, 40)
        self.touches += 1

    def type(self, selector, text):
        field = self.browser.find_element("css selector", selector)
        field.clear()
        field.send_keys(text)

    def give_pin(self, pin=PIN):
        for key in (*pin, "OK"):
            self.touch("#pin[open] button", key)
