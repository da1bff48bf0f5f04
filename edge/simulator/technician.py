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
        if prop != self._sending:
            self._sending = prop
            self._rig.feed(self._items(prop)[0].item)

    def confirms(self, question: str) -> bool:
        self.tell(f"{question} Yes.")
        return True

    def tries_again(self, fault: str) -> bool:
        return False  # It would come out the same.

    def permits_belt(self) -> bool:
        return self.confirms(START_BELT)

    def _items(self, prop: Prop) -> list[Placed]:
        if prop == "standard":
            return [centred(dye_piece(standard_reflectance(), np.random.default_rng(0)))]
        return props(self._rig.optics)[prop]
