"""A device's clock in terms of the host's."""

MAX_DRIFT = 2e-4  # Twice what two ordinary crystals can differ by


class ClockMap:
    """The offset of two clocks. Delivery only ever delays, so the quickest message gives it."""

    def __init__(self) -> None:
        self._offset_ns: int | None = None
        self._seen_ns = 0

    def observe(self, device_ns: int, arrived_ns: int) -> None:
        offset_ns = arrived_ns - device_ns
        if self._offset_ns is not None:
            drifted_ns = self._offset_ns + round(MAX_DRIFT * (arrived_ns - self._seen_ns))
            offset_ns = min(offset_ns, drifted_ns)
        self._offset_ns, self._seen_ns = offset_ns, arrived_ns

    def host_ns(self, device_ns: int) -> int:
        return device_ns + (self._offset_ns or 0)
