"""The pin file, with its PIO programs assembled and emulated. Pins are those of the manual."""

import os
from contextlib import closing, suppress

import pytest

from firmware_bridge.controller import messages as wire
from firmware_bridge.controller.firmware import Controller
from firmware_bridge.controller.framing import Decoder, encode
from tests.firmware_bridge.emulated_pico import OUT, PULL_UP, Chip

A, B, SENSOR, EXIT, D65, D50, LAMP_A, TRIGGER, REJECT, SORT_1, SORT_2, SORT_3, PERMIT = range(2, 15)
GREEN, AMBER, RED = range(16, 19)


@pytest.fixture
def chip(monkeypatch):
    with closing(Chip(monkeypatch)) as made:
        made.pico = made.module.Pico("mark")
        yield made


def turn(chip, ticks, tick_us=200):
    """Forwards, A rises before B."""
    for _ in range(abs(ticks)):
        for pin in (A, B) if (ticks > 0) == (chip.level(A) == chip.level(B)) else (B, A):
            chip.set(pin, 1 - chip.level(pin))
            chip.wait(tick_us / 2)


def test_at_a_start_every_output_is_off_and_every_input_is_pulled_up(chip):
    chip.wait(1000)
    outputs = [*range(D65, PERMIT + 1), GREEN, AMBER, RED, "LED"]
    assert chip.modes == dict.fromkeys(outputs, OUT) | dict.fromkeys((A, B, SENSOR, EXIT), PULL_UP)
    assert not any(chip.edges.values())
    programs = {tuple(machine.code) for machine in chip.machines.values()}
    assert max(chip.machines) < 4 and sum(map(len, programs)) <= 32, "one PIO block holds them"


@pytest.mark.parametrize(
    ("lamp", "pin", "lead_us", "length_us"),
    [(1, D65, 200, 2300), (2, D50, 0, 320), (3, LAMP_A, 2000, 10_300), (0, None, 200, 500)],
)
def test_a_strobe_has_its_set_length_while_python_does_nothing(chip, lamp, pin, lead_us, length_us):
    chip.pico.strobe(lamp, lead_us, length_us)
    chip.wait(30_000)
    [(rises, falls)] = chip.pulses(TRIGGER)
    assert falls - rises == pytest.approx(length_us, abs=3)
    assert {each for each in (D65, D50, LAMP_A) if chip.edges[each]} == {pin} - {None}
    if pin:
        [(lit, dark)] = chip.pulses(pin)
        assert lead_us <= rises - lit <= lead_us + 20 and 0 <= dark - falls <= 2


def test_the_encoder_counts_both_edges_both_ways_at_its_rated_speed(chip):
    start, tick_us = chip.pico.encoder(), 1e6 / wire.MAX_TICKS_PER_S
    for ticks, total in [(301, 301), (-400, -99), (100, 1)]:
        turn(chip, ticks, tick_us)
        chip.wait(10)
        assert wire.ahead(chip.pico.encoder(), start, 0xFFFF) == total
    for level in (0, 1) * 5:  # A belt that rocks on an edge
        chip.set(A, level)
        chip.wait(50)
    assert wire.ahead(chip.pico.encoder(), start, 0xFFFF) == 1


@pytest.mark.parametrize(("sensor", "pin"), [(wire.PART_SENSOR, SENSOR), (wire.EXIT_SENSOR, EXIT)])
def test_each_edge_of_a_sensor_is_timed_through_a_pause(chip, sensor, pin):
    for level in (1, 0):
        chip.wait(20_000)
        chip.set(pin, level)
        chip.wait(15_000)
        assert (chip.pico.is_blocked(sensor), chip.pico.is_blocked(1 - sensor)) == (level, False)
        assert chip.pico.edge_age_us(sensor) == pytest.approx(15_000, abs=200)


def test_a_write_to_a_host_that_reads_nothing_does_not_wait(chip):
    assert 0 < chip.pico.write(bytes(1 << 17)) < 1 << 17
    assert chip.pico.write(b"more") == 0


def test_the_firmware_sorts_one_part_and_rejects_the_next_on_the_manuals_pins(chip):
    controller, decoder, heard, position = Controller(chip.pico, 7), Decoder(), [], 0
    setup = wire.Setup(
        camera=40, reject=100, sort1=0, sort2=130, sort3=0, max_part=40, min_gap=12, exit_sensor=0,
        cloth_length=0, cloth_output=wire.MARK, jitter=2, stall_speed=300, gate_delay_ms=0,
        gate_max_on_ms=1000, strobe_us=400, lead_us=100, frame_gap_ms=5,
    )  # fmt: skip

    def send(kind, *fields):
        os.write(chip.to_board, encode(kind, 7, 0, *fields))

    def run(ticks):
        nonlocal position
        for _ in range(ticks):
            turn(chip, 1, 1000)
            position += 1
            if position % 20 == 1:
                send(wire.HEARTBEAT, 5, 0, wire.RUNNING, wire.ACTING)
            controller.step()
            with suppress(BlockingIOError):
                heard.extend(kind for kind, *_ in decoder.feed(os.read(chip.from_board, 4096)))

    send(wire.CONFIGURE, 5, *setup.fields)
    run(60)
    send(wire.CLEAR, controller.tracker.epoch, 0, 1000)
    for number, route in enumerate((2, wire.REJECT)):
        chip.set(SENSOR, 1)
        run(10)
        send(wire.EXPOSE, number, wire.pack_lamps([1, 2, 3]))
        send(wire.VERDICT, number, route, 0, 0)
        run(20)
        chip.set(SENSOR, 0)
        run(30)
    run(140)

    def in_ticks(pin):
        return [round(time_us / 1000) for time_us, _ in chip.edges[pin]]

    assert in_ticks(REJECT) == [136, 197, 276], "high lets a part pass"
    assert in_ticks(SORT_2) == [185, 226] and not in_ticks(SORT_1) and not in_ticks(SORT_3)
    firsts = [chip.pulses(pin)[0][0] for pin in (D65, D50, LAMP_A)]
    assert firsts == sorted(firsts) and len(chip.pulses(TRIGGER)) == 6
    assert [chip.level(pin) for pin in (PERMIT, GREEN, AMBER, RED, "LED")] == [1, 1, 0, 0, 1]
    assert heard.count(wire.EXPOSED) >= 6 and chip.fed_us == chip.time_us
    chip.time_us += 1_100_000  # The host has gone.
    controller.step()
    assert [chip.level(pin) for pin in (PERMIT, GREEN)] == [0, 0]
