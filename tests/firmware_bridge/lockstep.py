"""Runs the firmware under MicroPython: pins over standard input and output, serial on a pty."""

import select
import sys

from firmware_bridge.controller.firmware import Controller


class Board:
    def __init__(self, descriptor):
        self.port = open(descriptor, "r+b")  # noqa: SIM115, PTH123
        self.poller = select.poll()
        self.poller.register(self.port, select.POLLIN)
        self.time_us = self.count = self.blocked = self.exit_blocked = 0
        self.outputs = [0] * 8
        self.write = self.port.write

    def ticks_us(self):
        return self.time_us

    def encoder(self):
        return self.count

    def sensor(self):
        return self.blocked == 1

    def exit_sensor(self):
        return self.exit_blocked == 1

    def read(self):
        data = b""
        while self.poller.poll(0):
            data += self.port.read(1)
        return data

    def set_gate(self, number, energised):
        self.outputs[number] = int(energised)

    def set_permit(self, energised):
        self.outputs[4] = int(energised)

    def set_lamp(self, number):
        self.outputs[5] = number

    def set_trigger(self, high):
        self.outputs[6] = int(high)

    def set_led(self, colours):
        self.outputs[7] = colours

    def feed_watchdog(self):
        pass


board = Board(int(sys.argv[1]))
controller = Controller(board, int(sys.argv[2]))
controller.tracker.count = int(sys.argv[3])
for line in sys.stdin:
    board.time_us, board.count, board.blocked, board.exit_blocked = map(int, line.split())
    controller.step()
    print(controller.tracker.count, *board.outputs)
