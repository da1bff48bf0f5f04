import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

from tests.edge.station.plant import Plant, teach_shade

ROOT = Path(__file__).parents[2]
MICROPYTHON = ROOT / ".tools" / "micropython" / "bin" / "micropython"
BOOT_ID = 0xFEDCBA98  # Past MicroPython's small integers on a Pico
SENSED_BEFORE = 65_530


class UnderMicroPython:
    """Takes the place of the rig's controller."""

    boot_id = BOOT_ID

    def __init__(self, process, board):
        self.process, self.board, self.most_garbage_bytes = process, board, 0
        self.tracker = SimpleNamespace(count=SENSED_BEFORE, waiting=[])

    def step(self):
        board = self.board
        sensors = [int(ask(n)) for ask in (board.is_blocked, board.edge_age_us) for n in (0, 1)]
        print(board.ticks_us(), board.encoder(), *sensors, file=self.process.stdin)
        answer = map(int, self.process.stdout.readline().split())
        self.tracker.count, garbage_bytes, *gates, permit, lamp, strobe_us, board.led = answer
        board.gates, board.permit = list(map(bool, gates)), bool(permit)
        self.most_garbage_bytes = max(self.most_garbage_bytes, garbage_bytes)
        if strobe_us:
            board.strobe(lamp, 0, strobe_us)


def test_the_real_host_runs_a_line_with_the_firmware_under_micropython(needs, tmp_path):
    needs(MICROPYTHON.exists(), "MicroPython; run .ci/steps/micropython.sh")
    taught = teach_shade(tmp_path)
    plant = Plant(tmp_path / "station", taught, taught.mixed(12), simulator={"speed_mm_s": 800})
    port = plant.rig.cable._ends[0]
    script = Path(__file__).with_name("lockstep.py")
    with (
        subprocess.Popen(
            [MICROPYTHON, script, *map(str, (port, BOOT_ID, SENSED_BEFORE))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
            pass_fds=[port],
            env={**os.environ, "MICROPYPATH": str(ROOT)},
        ) as process,
        plant,
    ):
        controller = plant.rig.controller = UnderMicroPython(process, plant.rig.board)
        plant.finish()
    # Between two collections. A Pico has 230 kB, and its objects are half this size.
    assert 0 < controller.most_garbage_bytes < 150_000
    assert plant.fates == ["through", "rejected", "through"] * 4
    assert [record.part - SENSED_BEFORE for record in plant.records] == list(range(12))
    assert {(record.boot_id, record.acknowledgement) for record in plant.records} == {
        (BOOT_ID, "accepted")
    }
    assert {record.confirmation for record in plant.records} == {"confirmed"}
    assert plant.score.missed_actuations == plant.score.unaccounted == 0
