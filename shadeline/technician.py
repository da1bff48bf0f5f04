"""The person at the station, on a terminal. Prompts go to standard error, so JSON stays clean."""

from typing import Annotated

import typer

from shadeline.output import note

StartBelt = Annotated[
    bool, typer.Option("--start-belt", help="Start a belt that stands, without asking.")
]


class Terminal:
    """A technician who reads and types."""

    def __init__(self, start_belt: bool = False, laid: bool = False) -> None:
        self._start_belt, self._laid = start_belt, laid

    def tell(self, text: str) -> None:
        note(text)

    def lay(self, prop: str, instruction: str) -> None:
        if not self._laid:
            typer.prompt(f"{instruction} Press Enter", "", show_default=False, err=True)

    def send(self, prop: str, instruction: str) -> None:
        note(instruction)

    def confirms(self, question: str) -> bool:
        return typer.confirm(question, default=True, err=True)

    def tries_again(self, fault: str) -> bool:
        return self.confirms(f"  Not usable: {fault}.\n  Try again?")

    def permits_belt(self) -> bool:
        from edge.station.permit import START_BELT

        return self._start_belt or agrees(START_BELT)


def agrees(question: str) -> bool:
    """Only a typed yes counts; a script that gives no answer has not agreed."""
    try:
        return typer.confirm(question, default=False, err=True)
    except typer.Abort:
        note("")
        return False
