"""An encoder that never turns."""


class PIO:
    SHIFT_LEFT = 0


def asm_pio(**options):
    return lambda program: program


class StateMachine:
    def __init__(self, number, program, **options):
        pass

    def active(self, on):
        pass

    def exec(self, instruction):
        pass

    def get(self):
        return 0
