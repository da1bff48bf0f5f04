"""The supervisor's PIN. There is none until someone sets it."""

import hashlib
import hmac
import re
import secrets
import threading
import time
from collections.abc import Callable

from edge.core.documents import Document, parse
from edge.core.durable import replace_file
from edge.core.errors import InputError
from edge.core.folder import StationFolder

FREE_TRIES = 5
FIRST_WAIT_S, LONGEST_WAIT_S = 30.0, 3600.0


class StoredPin(Document):
    """A station's pin.json."""

    salt: str
    scrypt: str


def _hashed(pin: str, salt: str) -> str:
    text = pin.encode(errors="replace")
    return hashlib.scrypt(text, salt=bytes.fromhex(salt), n=2**14, r=8, p=1).hex()


def set_pin(station: StationFolder, pin: str) -> None:
    if not re.fullmatch("[0-9]{4,12}", pin):
        raise InputError("a PIN is 4 to 12 digits; give one")
    salt = secrets.token_hex(16)
    stored = StoredPin(salt=salt, scrypt=_hashed(pin, salt))
    replace_file(station.pin, stored.model_dump_json().encode())
    station.pin.chmod(0o660)


class WrongPinError(InputError):
    """The page asks for it again."""


class PinGuard:
    """Counts wrong tries. The network's are counted apart, so that it cannot lock the line out."""

    def __init__(self, station: StationFolder, tell: Callable[[str], None]) -> None:
        self._station, self._tell, self._lock = station, tell, threading.Lock()
        self._wrong = dict.fromkeys((True, False), 0)
        self._until_s = dict.fromkeys((True, False), 0.0)

    def check(self, pin: str | None, local: bool, who: str) -> None:
        path = self._station.pin
        if not path.exists():
            raise InputError("this needs a supervisor's PIN, and none is set; run shadeline pin")
        if pin is None:
            raise WrongPinError("")
        stored = parse(path.read_bytes(), StoredPin, path, "run shadeline pin")
        with self._lock:
            if (wait_s := self._until_s[local] - time.monotonic()) > 0:
                raise InputError(f"too many wrong PINs; try again in {wait_s + 0.5:.0f} s")
            if hmac.compare_digest(_hashed(pin, stored.salt), stored.scrypt):
                self._wrong[local] = 0
                return
            self._wrong[local] += 1
            if (beyond := self._wrong[local] - FREE_TRIES) >= 0:
                wait_s = min(FIRST_WAIT_S * 2 ** min(beyond, 10), LONGEST_WAIT_S)
                self._until_s[local] = time.monotonic() + wait_s
                self._tell(f"{self._wrong[local]} wrong PINs in a row, the last from {who}")
        raise WrongPinError("Wrong PIN")
