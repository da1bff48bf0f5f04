"""The firmware's rules, with the test as both the belt and the host. One tick is 1 mm."""

from itertools import groupby, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.simulator.board import SimulatedBoard
from firmware_bridge.controller import firmware
from firmware_bridge.controller import messages as wire
from firmware_bridge.controller.firmware import EVENT_BACKLOG, Controller
from firmware_bridge.controller.framing import Decoder, encode
from firmware_bridge.controller.outputs import GREEN, PATTERNS

BOOT, SESSION = 77, 5
SETUP = {
    "camera": 100, "reject": 300, "sort1": 400, "sort2": 0, "sort3": 0, "max_part": 80,
    "min_gap": 30, "exit_sensor": 0, "cloth_length": 0, "cloth_output": wire.MARK, "jitter": 5,
    "stall_speed": 300, "gate_delay_ms": 0, "gate_max_on_ms": 1000, "strobe_us": 2000,
    "lead_us": 200, "frame_gap_ms": 10,
}  # fmt: skip


class Line:
    """Steps are 5 ms, so one tick a step is 200 mm/s."""

    def __init__(self, cleared=True, start=0, **changes):
        self.inbox, self.heard, self.decoder = b"", [], Decoder()
        self.board = SimulatedBoard(self)
        self.board.count, self.board.time_us = start, start * 16_384
        self.controller = Controller(self.board, BOOT)
        self.start, self.alive, self.confirms, self.mode = start, True, True, wire.ACTING
        self.next_event, self.trace = 0, []
        self.epoch, self.sees_empty = 0, True
        self.send(wire.CONFIGURE, SESSION, *wire.Setup(**SETUP | changes).fields)
        self.run(500 if cleared else 1, speed=int(cleared))
        self.trace = []

    def read(self):
        data, self.inbox = self.inbox, b""
        return data

    def write(self, data):
        for kind, _, sequence, fields in self.decoder.feed(data):
            if kind < wire.ENTERED or sequence == self.next_event:
                self.heard.append((kind, fields))
                self.next_event += kind >= wire.ENTERED and self.confirms
            if kind == wire.LOST:
                self.epoch = fields[1]

    @property
    def position(self):
        return self.board.count - self.start

    def send(self, kind, *fields, boot=BOOT):
        self.inbox += encode(kind, boot, 0, *fields)

    def run(self, steps, speed=1, blocked=False):
        board = self.board
        for _ in range(steps):
            board.time_us += 5000
            board.count += speed
            board.block(wire.PART_SENSOR, blocked)
            if self.alive and board.time_us // 5000 % 5 == 0:
                self.send(wire.HEARTBEAT, SESSION, self.next_event, wire.RUNNING, self.mode)
                if self.sees_empty:  # A careless camera: it clears the parts too.
                    self.send(wire.CLEAR, self.epoch, self.position - 120, 20)
            self.controller.step()
            self.trace.append((self.position, list(board.gates), board.led, board.lamp))

    def part(self, route=wire.THROUGH, length=50, gap=50):
        """Returns its leading edge."""
        lead, number = self.position + 1, self.controller.tracker.count & wire.NUMBER_MASK
        self.run(length, blocked=True)
        if route is not None:
            self.verdict(number, route)
        self.run(gap)
        return lead

    def verdict(self, number, route, ahead=0, behind=0, boot=BOOT):
        self.send(wire.VERDICT, number, route, ahead, behind, boot=boot)

    def firings(self, gate=0):
        runs = groupby(self.trace, lambda step: step[1][gate] == bool(gate))
        acted = ([step[0] for step in run] for acting, run in runs if acting)
        return [(positions[0], positions[-1]) for positions in acted]

    def said(self, kind):
        return [fields for heard, fields in self.heard if heard == kind]

    @property
    def decisions(self):
        return [fields[2:4] for fields in self.said(wire.DECIDED)]


@pytest.mark.parametrize("start", [0, 65_000])  # The encoder and the clock both wrap in the second.
def test_each_gate_acts_on_its_own_part_from_edge_to_edge(start):
    line = Line(start=start)
    leads = [line.part(route) for route in (wire.THROUGH, wire.REJECT, 1, wire.THROUGH)]
    line.run(500)
    # A reject takes all the belt that its neighbours do not need.
    assert line.firings() == [(leads[0] + 361, leads[2] + 284)]
    assert line.firings(1) == [(leads[2] + 385, leads[2] + 460)]


def test_a_passed_part_that_seemed_to_reach_over_its_neighbour_lets_none_of_that_through():
    line = Line()
    line.part(None, gap=0)
    line.verdict(0, wire.THROUGH, behind=90)
    line.run(50)
    lead = line.part(wire.REJECT, gap=450)
    [(begins, ends)] = line.firings()
    assert line.decisions[0][0] == wire.THROUGH and begins < lead + 300 and ends > lead + 350


def test_a_part_that_the_camera_saw_reach_further_gets_that_room():
    line = Line()
    line.part(wire.REJECT)
    lead = line.part(None, gap=0)
    line.verdict(1, wire.THROUGH, ahead=12, behind=7)
    line.run(50)
    line.part(wire.REJECT, gap=450)
    (_, first_ends), (second_begins, _) = line.firings()
    assert (first_ends, second_begins) == (lead + 272, lead + 368)


def test_belt_that_the_camera_did_not_clear_is_diverted_with_the_part_beside_it():
    line = Line()
    line.sees_empty = False
    lead = line.part(gap=400)
    assert line.decisions[-1] == (wire.REJECT, wire.UNCLEARED)
    assert line.firings()[-1][0] < lead + 285 and not line.board.gates[0]


def test_an_empty_belt_is_no_fault_and_moves_no_gate():
    line = Line()
    line.run(6000)
    assert not line.firings() and line.board.permit
    assert {led for _, _, led, _ in line.trace} == {0, GREEN}


def test_a_part_that_only_the_camera_found_is_numbered_once_and_rejected():
    line = Line()
    for _ in range(40):
        line.send(wire.FOUND, line.epoch, 400, 50)
        line.run(12)
    assert [fields[1:] for fields in line.said(wire.ENTERED)] == [(0, 400, False)]
    assert line.decisions == [(wire.REJECT, wire.UNSENSED)]
    assert line.firings() == [(640, 810)]


def test_what_the_camera_said_before_the_place_was_lost_counts_for_nothing():
    line = Line()
    line.sees_empty, earlier = False, line.epoch
    line.send(wire.DISTRUST, earlier)
    line.run(2)
    line.send(wire.CLEAR, earlier, 0, 5000)
    line.send(wire.DISTRUST, earlier)
    line.run(900)
    assert line.epoch == earlier + 1 and len(line.firings()) == 1 and not line.board.gates[0]


@pytest.mark.parametrize(
    ("route", "early", "intrudes"), [(0, 14, False), (0, 20, True), (255, 0, True)]
)
def test_only_a_passed_part_may_block_the_exit_sensor_and_only_on_time(route, early, intrudes):
    line = Line(exit_sensor=350)
    line.part(route, gap=300 - early)
    line.board.block(wire.EXIT_SENSOR, True)
    line.run(50)
    line.board.block(wire.EXIT_SENSOR, False)
    line.run(1)
    assert (line.said(wire.LOST)[-1][2] == wire.INTRUDER) == intrudes
    assert line.board.permit == line.board.gates[0] == (not intrudes)
    assert [fields[1] for fields in line.said(wire.EXIT)] == [True, False]


@pytest.mark.parametrize("speed", [0, 1, 4])
def test_the_belt_is_watched_once_a_step_and_twice_a_second(speed):
    line = Line()
    line.send(wire.WATCH, SESSION, 1, 120)
    line.run(400, speed)
    times_us, places = zip(*(fields[6:] for fields in line.said(wire.EXPOSED)), strict=True)
    assert max(b - a for a, b in pairwise(times_us)) <= 500_000 and len(places) >= 4
    assert max(b - a for a, b in pairwise(places)) <= 120


def test_a_slow_gate_is_fired_early_by_the_belts_speed():
    line = Line(gate_delay_ms=100)
    lead = line.part(wire.REJECT)
    line.run(400)
    assert line.firings() == [(lead + 220, lead + 390)]


def test_retries_fire_once_and_the_first_verdict_stands():
    line = Line()
    line.part(wire.REJECT)
    for _ in range(60):
        line.verdict(0, wire.REJECT)
        line.verdict(0, wire.THROUGH)
        line.run(10)
    assert len(line.firings()) == 1
    assert line.decisions == [(wire.REJECT, wire.BY_VERDICT)]


@pytest.mark.parametrize(
    ("verdict", "boot"), [((0, wire.THROUGH), BOOT + 1), ((1, wire.THROUGH), BOOT), ((0, 2), BOOT)]
)
def test_a_verdict_for_another_boot_part_or_gate_releases_nothing(verdict, boot):
    line = Line()
    line.part(None)
    line.verdict(*verdict, boot=boot)
    line.run(300)
    assert line.decisions == [(wire.REJECT, wire.NO_VERDICT)]


def test_a_verdict_for_a_part_yet_to_come_is_not_kept():
    line = Line()
    answered = len(line.said(wire.ACK))
    line.verdict(0, wire.THROUGH)
    line.run(2)
    line.part(None, gap=350)
    assert (wire.TOO_LATE,) in line.said(wire.ACK)[answered:]
    assert len(line.firings()) == 1


def test_long_and_crowded_parts_are_all_rejected():
    line = Line()
    for length, gap in ((81, 50), (50, 29), (50, 50), (50, 400)):
        line.part(length=length, gap=gap)
    causes = [wire.TOO_LONG, wire.TOO_CLOSE, wire.TOO_CLOSE]
    assert line.decisions == [*((wire.REJECT, cause) for cause in causes), (0, wire.BY_VERDICT)]


def test_a_stuck_sensor_holds_the_gate_for_as_long_as_it_is_stuck():
    line = Line()
    lead = line.part(length=2000, gap=400)
    assert line.firings() == [(lead + 285, lead + 2360)]
    assert any(fields[6] & wire.SENSOR_BLOCKED for fields in line.said(wire.STATUS))


def test_chatter_at_an_edge_is_one_part():
    line = Line()
    line.run(1, blocked=True)
    line.run(1)
    line.run(50, blocked=True)
    line.verdict(0, wire.THROUGH)
    line.run(300)
    assert line.decisions == [(wire.THROUGH, wire.BY_VERDICT)]


def test_after_a_boot_it_rejects_until_the_belt_has_run_to_the_last_gate():
    line = Line(cleared=False)
    line.run(5, speed=0)
    line.part(gap=100)
    line.part(gap=400)
    assert line.firings() == [(0, 411)]
    assert line.decisions == [(wire.REJECT, wire.UNTRACKED), (wire.THROUGH, wire.BY_VERDICT)]
    assert not any(led == GREEN for position, _, led, _ in line.trace if position < 410)


def test_a_dead_host_loses_its_permit_its_green_and_its_verdicts():
    line = Line()
    line.part()
    assert line.board.permit and any(led == GREEN for _, _, led, _ in line.trace)
    line.alive = False
    line.run(201, speed=0)
    line.trace = []
    line.part(gap=400)
    assert not line.board.permit and not any(led & GREEN for _, _, led, _ in line.trace)
    assert line.firings() == [(501 + 240, line.position)]


def test_a_new_session_voids_the_last_ones_verdicts():
    line = Line()
    line.part()
    line.send(wire.CONFIGURE, SESSION + 1, *wire.Setup(**SETUP).fields)
    line.run(300)
    assert len(line.firings()) == 1


def test_a_host_that_confirms_nothing_cannot_fill_the_memory():
    line = Line()
    line.confirms = False
    for _ in range(EVENT_BACKLOG):
        line.part()
    assert len(line.controller._events) < EVENT_BACKLOG + 5
    assert line.firings()


def test_rocking_changes_nothing_but_a_reversal_rejects_all_that_was_on_the_belt():
    line = Line()
    line.part()
    line.run(4, speed=-1)
    line.run(300)
    line.part()
    line.run(20, speed=-1)
    turn = line.position
    line.run(500)
    assert line.decisions == [(wire.THROUGH, wire.BY_VERDICT), (wire.REJECT, wire.UNTRACKED)]
    ((begin, end),) = line.firings()
    assert begin == turn + 14 and end >= turn + 400


def test_parts_that_move_with_the_encoder_silent_are_a_fault():
    line = Line()
    for blocked in (True, False, True):
        line.run(20, speed=0, blocked=blocked)
    assert line.said(wire.STATUS)[-1][6] & wire.ENCODER_SILENT
    assert not line.board.permit and not line.board.gates[0]
    line.run(610, speed=0)
    assert line.board.permit and not line.board.gates[0]
    line.run(420)
    assert line.board.gates[0] and not line.said(wire.STATUS)[-1][6] & wire.ENCODER_SILENT


def test_an_encoder_that_stops_dead_at_speed_is_a_fault_at_once():
    line = Line()
    line.run(20, speed=3)
    line.run(8, speed=0)
    assert not line.board.gates[0] and not line.board.permit


def test_a_belt_that_slows_to_a_stop_is_no_fault():
    line = Line()
    for speed in (4, 4, 4, 4, 3, 2, 1, 0, 0, 0, 0):
        line.run(4, speed=speed)
    assert not line.firings() and line.board.permit


def test_an_encoder_that_only_quivers_counts_as_silent():
    line = Line()
    for step in range(200):
        line.run(1, speed=1 if step % 2 else -1, blocked=step // 20 % 2 == 1)
    assert not any(gates[0] for _, gates, _, _ in line.trace[70:])
    assert line.said(wire.STATUS)[-1][6] & wire.ENCODER_SILENT


def test_a_pause_in_which_a_gap_could_pass_loses_track():
    line = Line()
    line.part()
    line.run(1, speed=40)
    assert line.decisions == [(wire.REJECT, wire.UNTRACKED)]


@pytest.mark.parametrize(("route", "gate", "held"), [(1, 1, False), (wire.REJECT, 0, True)])
def test_over_a_stopped_belt_a_coil_rests_but_a_reject_stays_rejected(route, gate, held):
    line = Line()
    line.part(route, gap=270 + 100 * gate)
    line.run(250, speed=0)
    assert (line.board.gates[gate] == bool(gate)) == held
    line.run(6)
    assert line.board.gates[gate] == bool(gate)


def test_the_lamps_strobe_in_turn_about_the_parts_middle():
    line = Line()
    line.run(50, blocked=True)
    for _ in range(3):
        line.send(wire.EXPOSE, 0, wire.pack_lamps([1, 2, 3]))
        line.run(60)
    assert [(f[4], f[7] - 501) for f in line.said(wire.EXPOSED)] == [(1, 123), (2, 125), (3, 127)]
    assert [lamp for *_, lamp in line.trace if lamp] == [1, 2, 3]


def test_shadow_fires_nothing():
    line = Line()
    line.mode = wire.LETTING_THROUGH
    line.part(wire.REJECT, gap=400)
    assert not line.firings() and line.decisions == [(wire.THROUGH, wire.NOT_ACTING)]


@pytest.mark.parametrize("output", [wire.MARK, wire.ALARM, wire.STOP])
def test_a_bad_length_of_cloth_is_marked_alarmed_or_stopped(output):
    line = Line(cleared=False, cloth_length=100, cloth_output=output)
    line.run(5, speed=0)
    permits = []
    for _ in range(90):
        for number in range(1, line.controller.tracker.count):
            line.verdict(number, wire.REJECT if number == 4 else wire.THROUGH)
        line.run(10)
        permits.append(line.board.permit)
    expected = {wire.MARK: [(685, 815)], wire.ALARM: [(685, 883)], wire.STOP: []}
    assert [firing for firing in line.firings() if firing[0] > 0] == expected[output]
    assert all(permits[55:68]) and permits[75] == (output != wire.STOP)


def test_every_led_pattern_differs_even_on_one_colour():
    rhythms = {tuple(map(bool, pattern)) for pattern in PATTERNS.values()}
    assert len(rhythms) == len(PATTERNS)
    assert [state for state, pattern in PATTERNS.items() if GREEN in pattern] == [wire.RUNNING]


@given(st.lists(st.binary(max_size=200), min_size=1, max_size=10))
def test_random_bytes_move_no_gate_and_the_next_command_is_obeyed(noises):
    line = Line()
    line.part(None)
    for noise in noises:
        line.inbox += noise
        line.run(1)
    lead = line.part(wire.THROUGH, gap=500)
    assert line.firings() == [(501 + 285, min(501 + 410, lead + 284))] and lead > 600
    assert not line.firings(1) and not line.board.in_service


def busy_line():
    line = Line(exit_sensor=350)
    for number, route in enumerate([wire.THROUGH, wire.REJECT, 1, None] * 3):
        line.send(wire.EXPOSE, max(number - 1, 0), wire.pack_lamps([1, 2, 3]))
        line.part(route, length=40, gap=30 + number)
    line.run(500)
    return line


def test_counting_positions_afresh_changes_nothing_and_keeps_them_small(monkeypatch):
    plain = busy_line()
    monkeypatch.setattr(firmware, "RECOUNT_AT", 10)
    recounting = busy_line()
    assert (recounting.trace, recounting.heard) == (plain.trace, plain.heard)
    assert recounting.controller.tracker.furthest < 200 < plain.controller.tracker.furthest


def test_garbage_is_collected_often_and_never_just_before_a_gate_moves_or_a_burst(monkeypatch):
    at_us = []
    monkeypatch.setattr(SimulatedBoard, "collect_garbage", lambda own: at_us.append(own.time_us))
    monkeypatch.setattr(firmware, "COLLECT_EVERY_US", 35_000)
    line = busy_line()
    assert max(later - earlier for earlier, later in pairwise(at_us)) < 150_000
    outputs = {5000 * position: (gates, lamp) for position, gates, _, lamp in line.trace}
    for start_us in at_us:
        during = [outputs.get(start_us + 5000 * step) for step in range(4)]
        if None not in during:
            assert all(gates == during[0][0] for gates, _ in during)
            assert not any(lamp for _, lamp in during[1:])
    assert len(line.firings()) > 3 and any(lamp for _, lamp in outputs.values())


def test_an_edge_that_came_during_a_pause_is_put_where_it_was():
    line = Line()
    board, lead = line.board, line.position + 3
    board.time_us += 3750
    board.block(wire.PART_SENSOR, True)
    board.time_us, board.count = board.time_us + 11_250, board.count + 12
    line.controller.step()
    line.run(1, blocked=True)
    assert line.said(wire.ENTERED)[-1][2] == lead


def test_a_port_that_takes_nothing_holds_up_no_gate_and_then_loses_no_event():
    line, free = Line(), Line()
    line.board.write = lambda data: 0
    for each in (line, free):
        each.part(wire.REJECT, gap=400)
    assert line.firings() == free.firings() != []
    line.board.write = lambda data: SimulatedBoard.write(line.board, data[:20])
    line.run(200)
    assert line.decisions == free.decisions


@pytest.mark.parametrize("gate", range(4))
def test_a_gate_is_exercised_only_while_the_belt_is_held_and_stands(gate):
    line = Line(cleared=False)
    for mode, speed, moves in [(wire.ACTING, 0, 0), (wire.HOLDING, 1, 0), (wire.HOLDING, 0, 1)]:
        line.mode = mode
        line.run(20, speed)
        before = line.board.gates[gate]
        line.send(wire.EXERCISE, gate)
        line.run(5, speed)
        assert line.board.gates[gate] == before ^ moves
    line.run(200, speed=0)
    assert not any(line.board.gates)
