"""A small file of fixed size, rewritten in place, so that it takes a write on a full disk.

It says whether the station is running, and holds the gaps that the database could not take yet.
Its two slots take turns: a power cut during a write leaves the other one whole.
"""

import json
import os
import struct
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from edge.core.durable import replace_file
from edge.core.errors import InputError
from edge.records.record import Gap, Mark

FILE_NAME = "reserve.bin"
VERSION = 1
SLOT_BYTES = 65_536
_HEADER = struct.Struct("<IIQI")  # CRC-32 of the rest, version, sequence number, length


@dataclass(frozen=True)
class Note:
    running: bool
    gaps: tuple[Gap, ...] = ()
    mark: Mark | None = None  # How far those gaps reach


_NOTE = TypeAdapter(Note)


class Reserve:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._sequence = 0
        self._written: Note | None = None

    def read(self) -> Note:
        try:
            data = self._path.read_bytes()
        except FileNotFoundError:
            return Note(running=False)
        slots = [slot for start in (0, SLOT_BYTES) if (slot := self._unpack(data[start:]))]
        if not slots:
            return Note(running=True)  # Nothing vouches for a clean stop.
        self._sequence, note = max(slots, key=lambda slot: slot[0])
        return note

    def _unpack(self, slot: bytes) -> tuple[int, Note] | None:
        if len(slot) < _HEADER.size:
            return None
        checksum, version, sequence, length = _HEADER.unpack_from(slot)
        end = _HEADER.size + length
        if zlib.crc32(slot[4:end]) != checksum:
            return None
        if version > VERSION:
            raise InputError(f"{self._path} is of a newer format; upgrade Shadeline")
        return sequence, _NOTE.validate_json(zlib.decompress(slot[_HEADER.size : end]))

    def write(self, note: Note) -> None:
        if not self._path.exists() or self._path.stat().st_size != 2 * SLOT_BYTES:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(self._path, 2 * self._pack(note))
            self._sequence += 1
        elif note != self._written:
            with self._path.open("r+b", buffering=0) as file:
                file.seek((self._sequence + 1) % 2 * SLOT_BYTES)
                file.write(self._pack(note))
                os.fsync(file.fileno())
            self._sequence += 1
        self._written = note

    def _pack(self, note: Note) -> bytes:
        body = zlib.compress(json.dumps(asdict(note), ensure_ascii=False).encode(errors="replace"))
        if _HEADER.size + len(body) > SLOT_BYTES:
            raise OSError("too many gaps for the reserved space")
        rest = _HEADER.pack(0, VERSION, self._sequence + 1, len(body))[4:] + body
        return (struct.pack("<I", zlib.crc32(rest)) + rest).ljust(SLOT_BYTES, b"\0")
