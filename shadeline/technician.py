"""The person at the station, on a terminal. Prompts go to standard error, so JSON stays clean."""

import os
import select
import signal
import sys
import threading
from typing import Annotated

import typer

from edge.core.workers import CALLER
from shadeline.output import note

StartBelt = Annotated[
    bool, typer.Option("--start-belt", help="Start a belt that stands, without asking.")
]


def is_attended() -> bool:
    """Whether a person is there to answer, here or at the other end of ssh."""
    return sys.stdin.isatty() or os.environ.get(CALLER) == "terminal"


def follow_caller() -> None:
    """Over ssh nothing else would pass on Ctrl+C, and a command may be running the belt."""

    def watch() -> None:
        output = select.poll()
        output.register(sys.stdout, select.POLLHUP)
        output.poll()
        os.kill(os.getpid(), signal.SIGINT)

    if CALLER in os.environ:
        threading.Thread(target=watch, daemon=True).start()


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

    def agrees(self, question: str) -> bool:
        return agrees(question)

    def saw(self, device: str, question: str) -> bool:
        return agrees(question)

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
