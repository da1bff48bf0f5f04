from hypothesis import given
from hypothesis import strategies as st

from edge.core.slots import SLOT_BYTES
from edge.records.record import MAX_GAPS, Gap, JobName, merge_gaps
from edge.records.reserve import FILE_NAME, Note, Reserve


@given(writes=st.integers(1, 4), torn_at=st.integers(0, 200))
def test_a_torn_write_leaves_the_old_note_or_the_new(tmp_path_factory, writes, torn_at):
    folder = tmp_path_factory.mktemp("reserve")
    reserve, path = Reserve(folder), folder / FILE_NAME
    notes = [Note(True, (Gap("lost", count),)) for count in range(writes + 1)]
    for note in notes[:-1]:
        reserve.write(note)
    before, inode = path.read_bytes(), path.stat().st_ino
    reserve.write(notes[-1])
    after = path.read_bytes()
    assert Reserve(folder).read() == notes[-1] and path.stat().st_ino == inode
    cut = torn_at + SLOT_BYTES * (before[:SLOT_BYTES] == after[:SLOT_BYTES])
    path.write_bytes(after[:cut] + before[cut:])
    assert Reserve(folder).read() in notes[-2:]


def test_a_ruined_reserve_counts_as_an_unclean_stop(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(bytes(2 * SLOT_BYTES))
    assert Reserve(tmp_path).read().running


def test_merged_gaps_keep_their_count_and_fit_the_reserve(tmp_path):
    gaps = [Gap("lost", 2, 7, JobName(roll=f"roll {number % 900}")) for number in range(3000)]
    merged = merge_gaps(gaps)
    assert len(merged) == MAX_GAPS + 1 and sum(gap.parts for gap in merged) == 6000
    Reserve(tmp_path).write(Note(True, tuple(merged)))
    assert list(Reserve(tmp_path).read().gaps) == merged
