"""The simulated plant: a belt, a camera, and the real firmware at the end of a pseudo-terminal."""

import itertools
import math
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from weakref import WeakSet

import numpy as np

from edge.cameras.guard import GuardedCamera
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.imaging.frames import LAMPS, PixelFormat
from edge.simulator.belt import Belt, Load, Passage, Shown
from edge.simulator.board import Cable, SimulatedBoard
from edge.simulator.camera import SimulatedCamera
from edge.simulator.faults import FAULTS, Rehearsal, parse_fault
from edge.simulator.items import Item, Placed
from edge.simulator.optics import AS_CALIBRATED, Optics
from edge.simulator.renderer import Renderer
from edge.simulator.settings import SimulatorSettings
from edge.station.hardware import Clock, Hardware, SystemClock, open_link
from edge.station.settings import LineSettings
from firmware_bridge.controller import messages as wire
from firmware_bridge.controller.firmware import Controller
from firmware_bridge.controller.tracker import Tracker

LONGEST_STEP_S = 0.005
STEPS_PER_GAP = 7
MARKED_VALUES = 32
# MicroPython's collections, as measured on an emulated RP2040. It makes one unasked if it must.
PAUSE_S, HEAP_LASTS_NS = (0.005, 0.015), 2e9
SLIDE_AT_MM = 250.0  # Past the camera
UNLIT = np.zeros((64, 64, 3), np.uint8)


class Rig:
    """A plant, and its Clock: sleeping on it moves it on. Its attributes switch faults on.

    `view` is the optics that render the loads, or the pixel format of loads that are Shown.
    """

    def __init__(
        self,
        config: LineSettings,
        settings: SimulatorSettings,
        view: Optics | PixelFormat,
        loads: Iterable[Load],
    ) -> None:
        self._config, seed = config, settings.seed
        self._rng = random.Random(seed)
        self.renderer = Renderer(view, seed) if isinstance(view, Optics) else None
        self.conditions = AS_CALIBRATED
        self.obeys_permit = True
        self.drive = self.encoder_gain = 1.0  # As shares of the set speed, and of the true travel
        self.sensor_dead = self.sensor_stuck = self.exit_dead = self.exit_stuck = False
        self.chatter_mm = self.slide_mm = self.gate_late_ms = 0.0
        self.gate_stuck: bool | None = None  # At divert, or at pass
        self.card_at: int | None = None  # The sensor that a technician holds a card at
        self.worked: set[str] = set()  # The gates and lamps that one could have seen work
        self.rehearsal = Rehearsal(self)
        self._pauses, self._paused_until_ns = settings.controller_pauses, 0
        self._slid: WeakSet[Passage] = WeakSet()
        self.belt = Belt(config.belt, loads, settings.speed_mm_s)
        self.idle: Item | Shown | None = None  # What is Shown while the belt carries nothing
        self.cable = Cable(self._rng)
        self.board = SimulatedBoard(self.cable)
        self.clock: Clock = self
        self._now_ns = 0
        pixel_format = view.pixel_format if isinstance(view, Optics) else view
        rate = None if config.camera.triggered or not self.renderer else config.camera.frames_per_s
        self.camera = SimulatedCamera(
            pixel_format, lambda: self.clock.now_ns(), self._rng, settings.transfer_ms, rate
        )
        self.sensed: dict[int, int] = {}  # How many parts each boot numbered
        self.controller: Controller | None = None
        self._gate_moves: deque[tuple[int, list[bool]]] = deque()
        self._acting = self._commanded = [True, False, False, False]
        self._staged: list[Placed] | None = None
        self._counted_mm = 0.0
        self._shown = 0
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._keep_up, name="rig", daemon=True)
        self.power_on()
        self._plan(settings)

    @property
    def optics(self) -> Optics:
        assert self.renderer is not None, "a replay has no optics"
        return self.renderer.optics

    @property
    def step_s(self) -> float:
        """Short enough that the firmware sees each edge about as sharply as a real one."""
        step_mm = self._config.belt.min_gap_mm / STEPS_PER_GAP
        return min(LONGEST_STEP_S, step_mm / max(abs(self.belt.speed_mm_s), 1.0))

    def hardware(self) -> Hardware:
        """The host's ends of the camera and the cable."""
        clock = self.clock
        camera = GuardedCamera(
            self.camera.open,
            monotonic=lambda: clock.now_ns() / 1e9,
            sleep=time.sleep,  # Never called for longer than a read may wait
        )
        link = open_link(str(self.cable.path), self._config, clock)
        return Hardware(camera, link, clock, shows_belt=self.renderer is not None)

    def now_ns(self) -> int:
        return self._now_ns

    def sleep(self, seconds: float) -> None:
        until_ns = self._now_ns + round(1e9 * seconds)
        while self._now_ns < until_ns:
            self.step(min(self.step_s, (until_ns - self._now_ns) / 1e9))

    def use_real_clock(self) -> None:
        """From now on the plant moves by itself, whether or not the station keeps up."""
        self.clock, self._now_ns = SystemClock(), time.monotonic_ns()
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()
        self.cable.close()

    def power_on(self) -> None:
        self.cable.plug()
        # Not from the seed: a station's records must never see a boot id twice.
        self.controller = Controller(self.board, 1 + random.SystemRandom().getrandbits(31))

    def power_off(self) -> None:
        self.controller = None
        self.board.lose_power()
        self.cable.unplug()

    def stage(self, items: list[Placed] | None) -> None:
        """Stop the belt and lay these under the camera; None gives the belt back."""
        self._staged = items
        self.sleep(0.5)

    def feed(self, item: Item) -> None:
        """From now on the belt carries this item again and again."""
        self.stage(None)
        self.belt.carry(itertools.repeat(Load(item)))

    def step(self, seconds: float) -> None:
        belt, board = self.belt, self.board
        self._now_ns += round(1e9 * seconds)
        self.cable.now_s, before_mm = self._now_ns / 1e9, belt.position_mm
        self.rehearsal.step()
        driven = self._staged is None and (board.permit or not self.obeys_permit)
        belt.move(seconds, self.drive * driven)
        self._counted_mm += (belt.position_mm - before_mm) * self.encoder_gain
        if self.slide_mm:
            self._slide()
        at_sensor = self._set_inputs()
        if self.controller is not None and self._now_ns >= self._paused_until_ns:
            self._step_controller(self.controller, at_sensor)
        pulsed, board.triggered = board.triggered, False
        if pulsed and board.lamp and (lamp := LAMPS[board.lamp - 1]) not in self.conditions.dead:
            self.worked.add(f"lamp {self.conditions.miswired.get(lamp, lamp)}")
        if self.camera.exposes(self._now_ns, pulsed):
            self.camera.expose(self._now_ns, self._scene(board.lamp))
        self._move_gates()

    def _plan(self, settings: SimulatorSettings) -> None:
        for text in settings.faults:
            if self.renderer is None:
                raise InputError("simulator.faults need a calibrated station with no replay")
            if self._config.belt.cloth_length_mm and not FAULTS[parse_fault(text)[0]].cloth:
                raise InputError(f"{text} cannot befall continuous cloth; choose another fault")
            self.rehearsal.begin(text, 1e3 * settings.faults_from_m, 1e3 * settings.faults_ramp_m)

    def _set_inputs(self) -> Passage | None:
        """Returns what is at the part sensor."""
        belt, board, settings = self.belt, self.board, self._config.belt
        board.time_us = self._now_ns // 1000
        board.count = math.floor(self._counted_mm * settings.ticks_per_mm)
        passage = belt.at_sensor()
        at_sensor = passage is not None or self.card_at == wire.PART_SENSOR
        blocked = self.sensor_stuck or (at_sensor and not self.sensor_dead)
        for near in belt.near(0, self.chatter_mm) if self.chatter_mm else ():
            if (
                min(abs(belt.position_mm - mm) for mm in (near.lead_mm, near.trail_mm))
                < self.chatter_mm
            ):
                passage, blocked = near, self._rng.random() < 0.5
        board.block(wire.PART_SENSOR, blocked)
        at_exit = settings.exit_mm is not None and belt.blocks_exit(settings.exit_mm)
        at_exit = at_exit or self.card_at == wire.EXIT_SENSOR
        board.block(wire.EXIT_SENSOR, self.exit_stuck or (at_exit and not self.exit_dead))
        return passage

    def _step_controller(self, controller: Controller, passage: Passage | None) -> None:
        tracker, before = controller.tracker, controller.tracker.count
        controller.step()
        asked, self.board.collected = self.board.collected, False
        if self._pauses and (asked or self._now_ns > self._paused_until_ns + HEAP_LASTS_NS):
            self._paused_until_ns = self._now_ns + round(1e9 * self._rng.uniform(*PAUSE_S))
        self.sensed[controller.boot_id] = tracker.count
        for number in range(before, tracker.count):
            if numbered := self._numbered(tracker, number, passage):
                numbered.sensed_as.append((controller.boot_id, number))

    def _numbered(self, tracker: Tracker, number: int, at_sensor: Passage | None) -> Passage | None:
        """What lies where the controller has put a part, which the sensor may not have given it."""
        part = next((part for part in tracker.waiting if part.count == number), None)
        if part is None or not part.whole:
            return at_sensor
        middle_mm = (
            tracker.furthest - (part.lead + part.trail) / 2
        ) / self._config.belt.ticks_per_mm
        return min(self.belt.near(middle_mm, 0), key=lambda p: len(p.sensed_as), default=None)

    def _slide(self) -> None:
        for passage in self.belt.near(self._config.belt.camera_mm + SLIDE_AT_MM, 0):
            if passage.load.should_pass is False and passage not in self._slid:
                self._slid.add(passage)
                passage.lead_mm += self.slide_mm
                passage.trail_mm += self.slide_mm

    def _move_gates(self) -> None:
        commanded = [not self.board.gates[0], *self.board.gates[1:]]
        if commanded != self._commanded:
            self._commanded = commanded
            due_ns = self._now_ns + round(
                1e6 * (self._config.belt.gate_delay_ms + self.gate_late_ms)
            )
            self._gate_moves.append((due_ns, commanded))
        while self._gate_moves and self._gate_moves[0][0] <= self._now_ns:
            before, self._acting = self._acting, self._gate_moves.popleft()[1]
            self.worked |= {f"gate {n}" for n in (1, 2, 3) if before[n] != self._acting[n]}
            if before[0] != self._acting[0] and self.gate_stuck is None:
                self.worked.add("reject gate")
        stuck = self.gate_stuck
        self.belt.watch_gates(self._acting if stuck is None else [stuck, *self._acting[1:]])

    def _scene(self, lamp_number: int) -> Callable[[], Array]:
        lamp = LAMPS[lamp_number - 1] if lamp_number else None
        belt, camera_mm, renderer = self.belt, self._config.belt.camera_mm, self.renderer
        if renderer is None:
            here_mm = belt.position_mm - camera_mm
            nearest = min(belt.passages, key=lambda p: abs(p.centre_mm - here_mm), default=None)
            return partial(self._show, nearest.load.item if nearest else self.idle, lamp)
        items, position_mm = self._staged, 0.0
        if items is None:
            near = belt.near(camera_mm, renderer.optics.view_length_mm)
            items, position_mm = (
                [item for each in near for item in each.placed(camera_mm)],
                belt.position_mm,
            )
        lit, conditions = lamp if lamp in renderer.optics.lamps else None, self.conditions
        return lambda: renderer.expose(items, lit, position_mm, conditions).pixels

    def _show(self, item: Item | Shown | None, lamp: str | None) -> Array:
        frames = item.frames() if isinstance(item, Shown) else {}
        if lamp is None or lamp not in frames or lamp in self.conditions.dead:
            return np.zeros_like(next(iter(frames.values()), UNLIT))
        # No two real frames are equal, and the station takes equal ones for a frozen camera.
        pixels, self._shown = frames[lamp].copy(), self._shown + 1
        first = pixels[0].reshape(-1)[:MARKED_VALUES]
        first ^= (self._shown >> np.arange(len(first)) & 1).astype(pixels.dtype)
        return pixels

    def _keep_up(self) -> None:
        while not self._stop.wait(0.001):
            self.sleep((time.monotonic_ns() - self._now_ns) / 1e9)
