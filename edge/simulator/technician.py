"""The technician of a simulated station, who does at once whatever is asked."""

from collections.abc import Callable

import numpy as np

from edge.commissioning.bench import Prop
from edge.simulator.fabric import dye_piece
from edge.simulator.items import Placed, centred
from edge.simulator.loads import standard_reflectance
from edge.simulator.rig import Rig
from edge.simulator.shots import props
from edge.station.permit import START_BELT
from firmware_bridge.controller.messages import EXIT_SENSOR, PART_SENSOR


class SimulatedTechnician:
    """A technician who lays each shot on a rig, and tells what a person would have been asked."""

    def __init__(self, rig: Rig, tell: Callable[[str], None]) -> None:
        self._rig, self._tell = rig, tell
        self._sending: Prop | None = None

    def tell(self, text: str) -> None:
        self._tell(text)

    def lay(self, prop: Prop, instruction: str) -> None:
        self.tell(instruction)
        self._rig.stage(self._items(prop))

    def send(self, prop: Prop, instruction: str) -> None:
        self.tell(instruction)
        rig = self._rig
        if prop in ("card_at_sensor", "card_at_exit", "no_card"):
            rig.card_at = {"card_at_sensor": PART_SENSOR, "card_at_exit": EXIT_SENSOR}.get(prop)
        elif prop == "push":
            rig.obeys_permit = False
            rig.stage(None)
        elif prop != self._sending:
            self._sending = prop
            self._rig.feed(self._items(prop)[0].item)

    def confirms(self, question: str) -> bool:
        self.tell(f"{question} Yes.")
        return True

    def agrees(self, question: str) -> bool:
        return self.confirms(question)

    def saw(self, device: str, question: str) -> bool:
        saw = device in self._rig.worked
        self._rig.worked.clear()
        self.tell(f"{question} {'Yes' if saw else 'No'}.")
        return saw

    def tries_again(self, fault: str) -> bool:
        return False  # It would come out the same.

    def permits_belt(self) -> bool:
        return self.confirms(START_BELT)

    def _items(self, prop: Prop) -> list[Placed]:
        if prop == "standard":
            return [centred(dye_piece(standard_reflectance(), np.random.default_rng(0)))]
        return props(self._rig.optics)[prop]
