"""Messages to bytes and back. Host and firmware share this file.

A frame is kind, boot id, sequence, fields and a CRC-32, escaped as in SLIP (RFC 1055) and set
between two END bytes. Each kind has one length.
"""

import struct
from binascii import crc32

from firmware_bridge.controller.messages import LAYOUTS

HEADER = "<BIH"
HEADER_BYTES = 7
CRC_BYTES = 4
MAX_FRAME_BYTES = 192

END = b"\xc0"
ESCAPE = b"\xdb"
ESCAPED_END = b"\xdb\xdc"
ESCAPED_ESCAPE = b"\xdb\xdd"

_LENGTHS = {
    kind: HEADER_BYTES + struct.calcsize(layout) + CRC_BYTES for kind, layout in LAYOUTS.items()
}


def encode(kind: int, boot_id: int, sequence: int, *fields: int) -> bytes:
    body = struct.pack(HEADER, kind, boot_id, sequence) + struct.pack(LAYOUTS[kind], *fields)
    body += struct.pack("<I", crc32(body))
    # The leading END closes any noise that came before, so that it cannot spoil this frame.
    return END + body.replace(ESCAPE, ESCAPED_ESCAPE).replace(END, ESCAPED_END) + END


class Decoder:
    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> "list[tuple[int, int, int, tuple[int, ...]]]":
        """The (kind, boot id, sequence, fields) of each whole, undamaged frame."""
        pieces = (self._unfinished + data).split(END)
        self._unfinished = pieces.pop()[:MAX_FRAME_BYTES]
        messages = []
        for piece in pieces:
            if not piece:
                continue
            frame = piece.replace(ESCAPED_END, END).replace(ESCAPED_ESCAPE, ESCAPE)
            body, check = frame[:-CRC_BYTES], frame[-CRC_BYTES:]
            if len(frame) != _LENGTHS.get(frame[0]) or check != struct.pack("<I", crc32(body)):
                continue
            kind, boot_id, sequence = struct.unpack_from(HEADER, body)
            fields = struct.unpack_from(LAYOUTS[kind], body, HEADER_BYTES)
            messages.append((kind, boot_id, sequence, fields))
        return messages
