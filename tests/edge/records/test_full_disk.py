"""A disk that really fills: a small tmpfs, in a mount namespace of the test's own."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from edge.records.cap import RecordSettings
from edge.records.reader import RecordReader
from edge.records.writer import RecordWriter
from tests.edge.records.samples import measurement, picture, record


def run_on(disk):
    warnings = []

    def run(parts, fill_at=None, clean=True):
        writer = RecordWriter(disk / "records", RecordSettings(), warnings.append)
        last = writer.last
        for part in parts:
            if part == fill_at:
                with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
                    while filler.write(bytes(4096)):
                        pass
            writer.add(record(part, "reject"), measurement(25_000), picture)
            if part % 10 == 9:
                writer.flush()
        writer.close(clean)
        return last and last.part

    run(range(300), fill_at=100, clean=False)
    lasts = [run([], fill_at=None), run(range(300, 400), fill_at=300)]
    (disk / "filler").unlink()
    lasts.append(run(range(400, 410)))
    with RecordReader(disk / "records") as reader:
        parts, gaps = [stored.record.part for stored in reader.records()], reader.gaps()
    lost = [gap.first_part + n for gap in gaps for n in range(gap.parts or 0)]
    unclean = sum(gap.parts is None for gap in gaps)
    return {"parts": parts, "lost": lost, "unclean": unclean, "lasts": lasts, "warnings": warnings}


def test_every_part_has_a_record_or_is_in_a_gap(tmp_path, needs):
    def in_namespace(*command):
        script = 'mount -t tmpfs -o size=24m none "$0" && exec "$@"'
        unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
        return subprocess.run([*unshare, *command], capture_output=True, text=True)

    needs(in_namespace("true").returncode == 0, "a mount namespace")
    done = in_namespace(sys.executable, "-m", "tests.edge.records.test_full_disk", tmp_path)
    assert done.returncode == 0 and not done.stderr, done.stderr
    found = json.loads(done.stdout)
    assert sorted(found["parts"] + found["lost"]) == list(range(410))
    assert found["unclean"] == 1 and found["lasts"] == [299, 299, 399]
    assert any("disk is full" in text for text in found["warnings"])
    assert set(range(300)) <= set(found["parts"]), "old pictures should have made room"


if __name__ == "__main__":
    print(json.dumps(run_on(Path(sys.argv[1]))))
