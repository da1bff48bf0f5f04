import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge.cameras.camera import Frame
from edge.station.pairing import Pairer
from firmware_bridge.events import Exposed

MS = 1_000_000
GAP_MS = 25


def report(trigger):
    return Exposed(trigger // 3, False, 100.0, trigger % 3 + 1, trigger, trigger * GAP_MS * MS, 0.0)


def pair_up(arrivals, triggers):
    """Each frame's pixels are the number of its trigger. Returns {trigger: what it was given}."""
    pairer, pairs = Pairer(GAP_MS), []
    for now_ns, item in sorted(arrivals, key=lambda arrival: arrival[0]):
        (pairer.add_frame if isinstance(item, Frame) else pairer.add_report)(item)
        pairs += pairer.pairs(now_ns, 1000.0)
    pairs += pairer.pairs(10**12, 1000.0)
    assert [pair.report.trigger for pair in pairs] == list(range(triggers))
    return {p.report.trigger: p.exposure for p in pairs if p.exposure}


FATES = st.tuples(st.sampled_from(["sent", "sent", "lost", "missed"]), st.integers(0, 200))


@given(st.lists(FATES, max_size=30), st.integers(0, 80))
def test_with_a_camera_clock_no_loss_or_delay_gives_a_frame_to_another_trigger(fates, report_ms):
    arrivals, counter, arrives_ns, sent = [], 0, 0, []
    for trigger, (fate, delay_ms) in enumerate([("sent", 0), *fates]):
        exposed_ns = trigger * GAP_MS * MS
        arrivals.append((exposed_ns + report_ms * MS, report(trigger)))
        counter += fate != "missed"
        if fate == "sent":
            arrives_ns = max(arrives_ns, exposed_ns + (2 + delay_ms) * MS)
            frame = Frame(np.array(trigger), counter, arrives_ns, camera_ns=exposed_ns + 999)
            arrivals.append((arrives_ns, frame))
            sent.append(trigger)
    given_out = pair_up(arrivals, len(fates) + 1)
    assert {trigger: int(each.pixels) for trigger, each in given_out.items()} == {
        trigger: trigger for trigger in sent
    }


def test_without_a_camera_clock_a_frame_that_comes_one_trigger_late_is_given_to_none():
    arrivals = [(trigger * GAP_MS * MS, report(trigger)) for trigger in range(6)]
    for trigger, arrives_ms in ((0, 2), (1, 52), (3, 77), (4, 102), (5, 127)):
        frame = Frame(np.array(trigger), trigger + 1, arrives_ms * MS)
        arrivals.append((frame.host_ns, frame))
    given_out = {trigger: int(each.pixels) for trigger, each in pair_up(arrivals, 6).items()}
    assert given_out == {0: 0, 4: 4, 5: 5}


def test_a_free_running_frame_counts_only_if_one_lamp_lit_all_of_it():
    arrivals = [(trigger * GAP_MS * MS, report(trigger)) for trigger in range(2)]
    for begin_ms in range(-3, 50, 6):
        frame = Frame(np.array(begin_ms), None, (begin_ms + 8) * MS, begin_ms * MS)
        arrivals.append((frame.host_ns, frame))
    given_out = pair_up(arrivals, 2)
    assert [int(each.pixels) for each in given_out.values()] == [3, 27]
    assert given_out[0].position_mm == 7.0
