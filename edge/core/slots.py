"""A small file of fixed size, rewritten in place, so that it takes a write on a full disk."""

import os
import struct
import zlib
from pathlib import Path

from edge.core.documents import check_version
from edge.core.durable import replace_file

VERSION = 1
SLOT_BYTES = 65_536
_HEADER = struct.Struct("<IIQI")  # CRC-32 of the rest, version, sequence number, length


class SlotFile:
    """Two slots that take turns, so that a power cut or a reader always finds one of them whole."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._sequence = 0

    def read(self) -> bytes | None:
        """The last that was written whole, if any. Read once before the first write."""
        data = self.path.read_bytes() if self.path.exists() else b""
        slots = [slot for start in (0, SLOT_BYTES) if (slot := self._unpack(data[start:]))]
        if not slots:
            return None
        self._sequence, body = max(slots)
        return body

    def write(self, body: bytes, synced: bool) -> None:
        slot = self._pack(body)
        if not self.path.exists() or self.path.stat().st_size != 2 * SLOT_BYTES:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(self.path, 2 * slot.ljust(SLOT_BYTES, b"\0"))
        else:
            with self.path.open("r+b", buffering=0) as file:
                file.seek((self._sequence + 1) % 2 * SLOT_BYTES)
                file.write(slot)
                if synced:
                    os.fsync(file.fileno())
        self._sequence += 1

    def _unpack(self, slot: bytes) -> tuple[int, bytes] | None:
        if len(slot) < _HEADER.size:
            return None
        checksum, version, sequence, length = _HEADER.unpack_from(slot)
        end = _HEADER.size + length
        if zlib.crc32(slot[4:end]) != checksum:
            return None
        check_version(version, VERSION, self.path)
        return sequence, zlib.decompress(slot[_HEADER.size : end])

    def _pack(self, body: bytes) -> bytes:
        packed = zlib.compress(body)
        if _HEADER.size + len(packed) > SLOT_BYTES:
            raise OSError("it is too large for the reserved space")
        rest = _HEADER.pack(0, VERSION, self._sequence + 1, len(packed))[4:] + packed
        return struct.pack("<I", zlib.crc32(rest)) + rest
