"""Runs the firmware under MicroPython: pins over standard input and output, serial on a pty."""

import gc
import select
import sys

from firmware_bridge.controller.firmware import Controller


class Board:
    def __init__(self, descriptor):
        self.port = open(descriptor, "r+b")  # noqa: SIM115, PTH123
        self.poller = select.poll()
        self.poller.register(self.port, select.POLLIN)
        self.time_us = self.count = 0
        self.sensors = [0] * 4  # Whether each is blocked, then each one's age
        self.outputs, self.garbage_bytes = [0] * 8, 0
        self.write = self.port.write

    def ticks_us(self):
        return self.time_us

    def encoder(self):
        return self.count

    def is_blocked(self, sensor):
        return self.sensors[sensor] == 1

    def edge_age_us(self, sensor):
        return self.sensors[2 + sensor]

    def read(self):
        if not any(self.poller.ipoll(0)):
            return b""
        data, byte = bytearray(), bytearray(1)
        while any(self.poller.ipoll(0)):
            self.port.readinto(byte)
            data.extend(byte)
        return bytes(data)

    def set_gate(self, number, energised):
        self.outputs[number] = int(energised)

    def set_permit(self, energised):
        self.outputs[4] = int(energised)

    def strobe(self, lamp, lead_us, length_us):
        self.outputs[5], self.outputs[6] = lamp, length_us

    def collect_garbage(self):
        self.garbage_bytes = 0

    def set_led(self, colours):
        self.outputs[7] = colours

    def feed_watchdog(self):
        pass


board = Board(int(sys.argv[1]))
controller = Controller(board, int(sys.argv[2]))
controller.tracker.count = int(sys.argv[3])
for line in sys.stdin:
    board.time_us, board.count, *board.sensors = map(int, line.split())
    board.outputs[6] = 0
    gc.collect()
    before = gc.mem_alloc()
    controller.step()
    board.garbage_bytes += gc.mem_alloc() - before
    print(controller.tracker.count, board.garbage_bytes, *board.outputs)
