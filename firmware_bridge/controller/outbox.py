"""Frames on their way to the host. They leave between the steps' urgent work, and never wait."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from firmware_bridge.board import Board

MAX_FRAMES = 32  # Any more are lost, as they might be on the cable; the protocol sends them again.
BYTES_IN_A_STEP = 48


class Outbox:
    def __init__(self, board: "Board") -> None:
        self._board = board
        self.frames: list[bytes] = []

    def put(self, frame: bytes) -> None:
        if len(self.frames) < MAX_FRAMES:
            self.frames.append(frame)

    def send(self) -> None:
        sent = 0
        while self.frames and sent < BYTES_IN_A_STEP:
            frame = self.frames[0]
            taken = self._board.write(frame)
            if taken < len(frame):
                if taken:
                    self.frames[0] = frame[taken:]
                return
            self.frames.pop(0)
            sent += taken
