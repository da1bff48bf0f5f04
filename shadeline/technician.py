"""The person at the station, on a terminal. Prompts go to standard error, so JSON stays clean."""

import typer

from shadeline.output import note


class Terminal:
    def tell(self, text: str) -> None:
        note(text)

    def do(self, instruction: str) -> None:
        typer.prompt(f"{instruction} Press Enter", "", show_default=False, err=True)

    def confirms(self, question: str) -> bool:
        return typer.confirm(question, default=True, err=True)
