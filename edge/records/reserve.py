"""What must be noted even on a full disk: that the station runs, and gaps not yet stored."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from edge.core.slots import SlotFile
from edge.records.record import Gap, Mark

FILE_NAME = "reserve.bin"


@dataclass(frozen=True)
class Note:
    running: bool
    gaps: tuple[Gap, ...] = ()
    mark: Mark | None = None  # How far those gaps reach
    has_parts: bool = False  # The database held some, so an empty one has lost them.


_NOTE = TypeAdapter(Note)


class Reserve:
    """The file that holds the note."""

    def __init__(self, folder: Path) -> None:
        self.file = SlotFile(folder / FILE_NAME)
        self._written: Note | None = None

    def read(self) -> Note:
        if body := self.file.read():
            return _NOTE.validate_json(body)
        return Note(running=self.file.path.exists())  # If damaged, nothing vouches for the stop.

    def write(self, note: Note) -> None:
        if note != self._written or not self.file.path.exists():
            text = json.dumps(asdict(note), ensure_ascii=False)
            self.file.write(text.encode(errors="replace"), synced=True)
            self._written = note
