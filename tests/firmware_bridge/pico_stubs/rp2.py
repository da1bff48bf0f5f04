"""State machines that do nothing; test_pico.py runs their programs."""


class PIO:
    SHIFT_LEFT, SHIFT_RIGHT, OUT_LOW = range(3)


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
