"""What the firmware needs from its board. For type checking: it is not loaded on the Pico."""

from typing import Protocol


class Board(Protocol):
    def ticks_us(self) -> int:
        """Wraps at TIME_MASK."""

    def encoder(self) -> int:
        """The signed count; only its low 16 bits are used."""

    def sensor(self) -> bool:
        """True while a part is in front of it."""

    def exit_sensor(self) -> bool:
        """The same, for the sensor past the reject gate."""

    def read(self) -> bytes:
        """What the host has sent, without waiting."""

    def write(self, data: bytes) -> None:
        """Never waits; what does not fit is lost."""

    def set_gate(self, number: int, energised: bool) -> None:
        """0 is the reject gate, which must be energised for a part to pass."""

    def set_permit(self, energised: bool) -> None: ...

    def set_lamp(self, number: int) -> None:
        """Light this one alone; 0 is none."""

    def set_trigger(self, high: bool) -> None: ...

    def set_led(self, colours: int) -> None: ...

    def feed_watchdog(self) -> None: ...

    def enter_service(self) -> None:
        """Restart into the REPL, so that new firmware can be loaded."""
