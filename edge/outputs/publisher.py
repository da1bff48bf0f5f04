"""Publishes a station's status, parts, rolls and events to MQTT.

The records are the queue. A cursor moves on once the broker has acknowledged a batch, so an outage
loses nothing and takes no memory. A crash may repeat a batch.
"""

import json
import math
import os
import secrets
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import quote

from paho.mqtt.client import Client, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion

from edge.core.documents import Document, parse
from edge.core.durable import replace_file
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.outputs.feed import READY, Update, fed, tell
from edge.outputs.mqtt import MqttSettings
from edge.records.reader import RecordReader, Selection, Stored
from edge.reports import tables
from edge.reports.evidence import gather
from edge.reports.rolls import roll_name, run_of

BATCH = 200
POLL_S = 0.25
STATUS_EVERY_S = SAVE_EVERY_S = 5.0
KEEPALIVE_S = 15
_FAREWELL_S = 2.0
_WILL = {"state": "offline", "reason": "it crashed, lost power or lost the network"}

Message = tuple[str, dict[str, Any]]


class Cursor(Document):
    """A station's mqtt.json: the last part and event that the broker has."""

    part: int = 0
    event: int = 0
    roll_first: int = 0  # The first part of the roll that is running


def next_batch(station: StationFolder, cursor: Cursor) -> tuple[list[Message], Cursor]:
    messages: list[Message] = []
    with RecordReader(station.records) as reader:
        last_part, last_event = reader.last_ids()
        if last_part < cursor.part or last_event < cursor.event:  # The records began afresh.
            cursor = Cursor()
        part, event, first = cursor.part, cursor.event, cursor.roll_first
        running = next(reader.records(Selection(after_id=first - 1)), None) if first else None
        for stored in islice(reader.records(Selection(after_id=part)), BATCH):
            job, part = stored.record.job, stored.id
            if job.checks and (running is None or run_of(job) != run_of(running.record.job)):
                messages += _roll(station, reader, running, part) if running else ()
                running, first = stored, part
            messages.append(("parts", {**stored.record.as_json(), "time": _iso(stored.time_s)}))
        for event, time_s, told in reader.numbered_events(BATCH, after_id=event):  # noqa: B020
            messages.append(("events", {"event": event, "time": _iso(time_s), **vars(told)}))
    return messages, Cursor(part=part, event=event, roll_first=first)


def _roll(
    station: StationFolder, reader: RecordReader, first: Stored, next_id: int
) -> Iterator[Message]:
    """The line of a report's rolls.csv and points.csv, for a roll that has just ended."""
    own = Selection(*roll_name(first.record.job), after_id=first.id - 1, before_id=next_id)
    evidence = gather(reader, station.records, own)
    values = dict(zip(tables.NAMES, roll_name(first.record.job), strict=True))
    rows = [zip(tables.ROLLS, tables.roll_row(each), strict=True) for each in evidence.shades]
    rows += [zip(tables.POINTS, tables.points_row(each), strict=True) for each in evidence.grades]
    ids = {"first_record": first.id, "last_record": int(evidence.parts.id[-1])}
    figures = {key: value for row in rows for key, value in row}
    yield "rolls", {**values, **evidence.counts, **figures, **ids}


def _iso(time_s: float) -> str:
    return datetime.fromtimestamp(time_s).astimezone().isoformat("T", "milliseconds")


def _payload(values: dict[str, Any]) -> str:
    """JSON has no NaN."""
    plain = json.loads(json.dumps(values, default=float), parse_constant=lambda _: None)
    return json.dumps(plain, ensure_ascii=False)


class Publisher:
    """One connection, and how far it has got."""

    def __init__(
        self, settings: MqttSettings, name: str, station: StationFolder, begin: Cursor
    ) -> None:
        self._station, self._topic = station, f"{settings.topic}/{quote(name, safe='')}"
        if (path := station.published).exists():
            begin = parse(path.read_bytes(), Cursor, path, "delete it")
        self._saved = self._cursor = self._next = begin
        self.save()
        self._sent: list[MQTTMessageInfo] = []
        self._status: tuple[object, float, MQTTMessageInfo | None] = None, 0.0, None
        self._saved_s, self._trouble = -math.inf, ""
        self._client = client = Client(CallbackAPIVersion.VERSION2, secrets.token_hex(8))
        if settings.tls:
            authority = settings.ca_file and station.root / settings.ca_file
            context = ssl.create_default_context(cafile=authority)
            if settings.certificate_file:
                context.load_cert_chain(station.root / settings.certificate_file)
            client.tls_set_context(context)
        if settings.username:
            file = settings.password_file and station.root / settings.password_file
            client.username_pw_set(
                settings.username, file.read_text("utf-8-sig").strip() if file else None
            )
        client.will_set(f"{self._topic}/status", _payload(_WILL), qos=1, retain=True)
        client.reconnect_delay_set(1, 10)
        client.on_connect = lambda _, __, ___, reason, ____: self._connected(reason)
        client.on_connect_fail = lambda *_: self._warn("it cannot be reached, or is not trusted")
        client.connect_async(str(settings.host), settings.port, KEEPALIVE_S)
        client.loop_start()

    def step(self, status: Update) -> bool:
        """Whether the broker now has all that there is."""
        if not self._client.is_connected():
            return False
        told = self._publish_status(status)
        if not all(map(_acknowledged, self._sent)):
            return False
        self._cursor, self._sent = self._next, []
        if time.monotonic() > self._saved_s + SAVE_EVERY_S:
            self.save()
        with suppress(InputError):  # No records yet, or none that can be read just now
            messages, self._next = next_batch(self._station, self._cursor)
            self._sent = [self._publish(*message) for message in messages]
        return told and not self._sent

    def save(self) -> None:
        with suppress(OSError):  # On a full disk, more is repeated after a restart.
            if self._cursor != self._saved or not self._station.published.exists():
                replace_file(self._station.published, self._cursor.model_dump_json().encode())
            self._saved, self._saved_s = self._cursor, time.monotonic()

    def leave(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def _publish_status(self, status: Update) -> bool:
        summary = [status[key] for key in ("state", "reason", "mode", "product", "lot", "roll")]
        before, at_s, sent = self._status
        if sent and not _acknowledged(sent):
            return False
        if summary == before and time.monotonic() < at_s + STATUS_EVERY_S:
            return True
        values = {**status, "time": _iso(time.time())}
        self._status = summary, time.monotonic(), self._publish("status", values)
        return False

    def _publish(self, kind: str, values: dict[str, Any]) -> MQTTMessageInfo:
        return self._client.publish(f"{self._topic}/{kind}", _payload(values), 1, kind == "status")

    def _connected(self, reason: Any) -> None:
        if reason.is_failure:
            return self._warn(str(reason).lower())
        self._trouble, self._status = "", (None, 0.0, self._status[2])

    def _warn(self, trouble: str) -> None:
        if trouble != self._trouble:
            tell(f"no MQTT broker ({trouble}); see [mqtt]. The records wait for it")
        self._trouble = trouble


def _acknowledged(sent: MQTTMessageInfo) -> bool:
    """paho keeps a message that met a closed socket and sends it again, but leaves its error."""
    sent.rc = type(sent.rc)(0)
    return sent.is_published()


def main() -> None:
    updates = fed()
    setup, latest = next(updates), [next(updates)]
    station = StationFolder(Path(setup["station"]))
    begin = Cursor(part=setup["begin"][0], event=setup["begin"][1])
    try:
        publisher = Publisher(MqttSettings(**setup["settings"]), setup["name"], station, begin)
    except (InputError, OSError) as error:
        return tell(f"MQTT cannot start ({error}); see [mqtt]")
    tell(READY)

    def listen() -> None:
        for latest[0] in updates:
            pass

    (feed := threading.Thread(target=listen, daemon=True)).start()
    while feed.is_alive():
        publisher.step(latest[0])
        feed.join(POLL_S)
    give_up_s = time.monotonic() + _FAREWELL_S
    while latest[0]["state"] == "stopped" and time.monotonic() < give_up_s:
        if publisher.step(latest[0]):
            publisher.leave()
            break
        time.sleep(POLL_S / 10)
    publisher.save()
    os._exit(0)  # Without a farewell, the broker publishes the will.


if __name__ == "__main__":
    main()
