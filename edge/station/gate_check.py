"""What really became of a part at the reject gate, apart from what was commanded."""

from collections.abc import Iterable

from edge.station.entry import Entry
from edge.station.settings import BeltSettings
from edge.station.watch.exit_sensor import ExitSensor
from edge.station.watch.machinery import GATE_PASSES, MISTIMED, Machinery
from firmware_bridge.controller import messages as wire
from firmware_bridge.events import ExitChanged, Lost

CLOTH_ACTIONS = {"mark": "marked", "alarm": "alarm", "stop": "stop"}
UNKNOWN = "unknown"
_ASTRAY_MM = 120.0  # How far the belt may have run uncounted before a fault was noticed
_NEAR_MM = 60.0


class GateCheck:
    """Gives each decided part its action and confirmation, once it is past the exit sensor."""

    def __init__(self, belt: BeltSettings, machinery: Machinery) -> None:
        self._belt, self._machinery = belt, machinery
        self._sensor = ExitSensor(belt.exit_mm) if belt.exit_mm else None

    def exit_changed(self, event: ExitChanged) -> None:
        if self._sensor:
            self._sensor.changed(event.blocked, event.position_mm)

    def commanded(self, route: int) -> str:
        if self._machinery.stop and not self._belt.cloth_length_mm:
            return UNKNOWN  # The gate may be what is wrong, and a person will clear the belt.
        if route == wire.REJECT:
            belt = self._belt
            return CLOTH_ACTIONS[belt.cloth_output] if belt.cloth_length_mm else "rejected"
        return "through" if route == wire.THROUGH else f"gate {route}"

    def follow(self, entry: Entry, position_mm: float) -> None:
        """Call as the belt moves, until the entry has its action."""
        if entry.decided is None or entry.action is not None:
            return
        route, belt = entry.decided.route, self._belt
        past_mm = position_mm - entry.extent[1] - belt.min_gap_mm / 2
        if entry.astray or belt.cloth_length_mm:
            entry.action = self.commanded(route)
        elif past_mm > self._last_device_mm(route):
            entry.action = self.commanded(route)
            if self._sensor and not self._machinery.doubt:
                self._confirm(entry, route, self._sensor)

    def lost(self, event: Lost, entries: Iterable[Entry]) -> None:
        """The gate falls to divert at once, wherever the parts are."""
        entries = [entry for entry in entries if entry.action is None]
        if event.why == wire.INTRUDER and self._sensor:
            self._name_intruder(event.position_mm - self._sensor.distance_mm, entries, self._sensor)
        for entry in entries:
            entry.astray = True
            near = entry.extent[0] + self._belt.reject_mm - _ASTRAY_MM < event.position_mm
            # After a reversal, a part may come past the sensor again, and get another record.
            if (near or event.why == wire.REVERSED) and entry.action is None:
                entry.action = UNKNOWN
        if self._sensor:
            self._sensor.forget()

    def cut_off(self, entry: Entry, position_mm: float, still_acting: bool) -> str:
        """The action of a decided part, of which the controller will say no more."""
        assert entry.decided is not None
        route, past_mm = (
            entry.decided.route,
            position_mm - entry.extent[1] - self._belt.min_gap_mm / 2,
        )
        past = past_mm > (
            self._belt.reject_mm if route == wire.THROUGH else self._last_device_mm(route)
        )
        sure = past or still_acting or entry.decided.route == wire.REJECT
        return self.commanded(entry.decided.route) if sure else UNKNOWN

    def _last_device_mm(self, route: int) -> float:
        belt = self._belt
        sorted_at = belt.sort_gates_mm[route - 1] if route not in (wire.THROUGH, wire.REJECT) else 0
        return max(belt.exit_mm or belt.reject_mm, sorted_at)

    def _confirm(self, entry: Entry, route: int, sensor: ExitSensor) -> None:
        seen, machinery = sensor.saw(entry.extent), self._machinery
        if route != wire.REJECT:
            machinery.at_exit(seen, entry.seen or entry.extent)
            if seen is None:
                entry.action, entry.confirmation = UNKNOWN, "contradicted"
            elif route == wire.THROUGH:  # No sensor watches the sorting gates.
                entry.action, entry.confirmation = "through", "confirmed"
        elif seen is not None:
            # A sensor that has failed stays blocked for longer than the part.
            self._escaped(
                entry, sure=seen[1] - seen[0] < entry.extent[1] - entry.extent[0] + _NEAR_MM
            )
        elif not machinery.exit_sensor_works:
            return
        elif entry.sensed:  # What one sensor missed, another may.
            entry.action, entry.confirmation = "rejected", "confirmed"

    def _name_intruder(self, place_mm: float, entries: list[Entry], sensor: ExitSensor) -> None:
        """A passed part that is early or late tells of the encoder; anything else, of the gate."""
        lead_mm = sensor.blocked_from_mm
        decided = [entry for entry in entries if entry.decided]
        if lead_mm is not None and decided:
            nearest = min(decided, key=lambda entry: abs(entry.extent[0] - lead_mm))
            assert nearest.decided is not None
            if nearest.decided.route != wire.REJECT:
                if abs(nearest.extent[0] - lead_mm) < _NEAR_MM:
                    return self._machinery.disbelieve(MISTIMED)
            elif nearest.extent[0] - _NEAR_MM / 2 < place_mm < nearest.extent[1]:
                return self._escaped(nearest, sure=False)
        self._machinery.halt(GATE_PASSES)

    def _escaped(self, entry: Entry, sure: bool) -> None:
        entry.action, entry.confirmation = "through" if sure else UNKNOWN, "contradicted"
        self._machinery.halt(GATE_PASSES)
