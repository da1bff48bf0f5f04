"""What the firmware needs from its board. For type checking: it is not loaded on the Pico."""

from typing import Protocol


class Board(Protocol):
    def ticks_us(self) -> int:
        """Wraps at TIME_MASK."""

    def encoder(self) -> int:
        """The signed count; only its low 16 bits are used."""

    def is_blocked(self, sensor: int) -> bool:
        """Of PART_SENSOR or EXIT_SENSOR: True while a part is in front of it."""

    def edge_age_us(self, sensor: int) -> int:
        """Since it last changed, timed by the hardware."""

    def read(self) -> bytes:
        """What the host has sent, without waiting."""

    def write(self, data: bytes) -> int:
        """How many of the bytes it took. It never waits."""

    def set_gate(self, number: int, energised: bool) -> None:
        """0 is the reject gate, which must be energised for a part to pass."""

    def set_permit(self, energised: bool) -> None: ...

    def strobe(self, lamp: int, lead_us: int, length_us: int) -> None:
        """Light a lamp (0: none), and after the lead raise the trigger. The hardware ends both."""

    def collect_garbage(self) -> None:
        """Nothing else runs meanwhile, for up to COLLECTING_MS."""

    def set_led(self, colours: int) -> None: ...

    def feed_watchdog(self) -> None: ...

    def enter_service(self) -> None:
        """Restart into the REPL, so that new firmware can be loaded."""
