import pytest

from edgeadapt.store.clock import read_clock
from tests.store.reading import exported, history, report, report_rows, seqs, wearings
from tests.support.recording import NOON, Feed, bends

DAY_S = 86_400


def test_the_real_clock_names_one_boot():
    first, second = read_clock(), read_clock()
    assert first.boot_id == second.boot_id
    assert 0 <= second.monotonic_s - first.monotonic_s < 60


@pytest.mark.parametrize("jump_s", [3 * DAY_S, -5, -3 * DAY_S])
def test_a_jump_changes_dates_but_no_order_or_duration(pad, recorder, clock, jump_s):
    pad.open()
    pad.send(bends(60))
    recorder.flush()
    clock.unix_s += jump_s
    pad.event("link")
    recorder.flush()
    pad.send(bends(60))

    rows = exported(recorder)
    assert [int(row["seq"]) for row in rows] == list(range(6000))
    assert float(rows[0]["time"]) == pytest.approx(NOON, abs=0.001)
    assert float(rows[-1]["time"]) == pytest.approx(NOON + 119.98 + jump_s, abs=0.001)
    (wearing,) = wearings(recorder)
    assert (wearing.wear_s, wearing.missing_share) == (120, 0)
    assert sum(float(day["wear_s"]) for day in report_rows(recorder, "day")) == 120
    later = history(recorder, sensor="pad", start=NOON + jump_s + 70, end=NOON + jump_s + 110)
    assert None not in later.flexion_max_deg


def test_times_before_the_clock_was_set_are_corrected_and_marked(start, clock):
    clock.reboot(NOON - 40 * DAY_S, is_set=False)
    recorder = start()
    pad = Feed(recorder, clock)
    pad.open()
    pad.send(bends(60))
    pad.close()
    assert wearings(recorder)[0].clock == "unset"
    assert "may be wrong by any amount" in report(recorder, "html")

    clock.unix_s, clock.is_set = NOON + 60, True
    pad.send(bends(1))
    recorder.flush()
    pad.open()
    pad.send(bends(10))
    early, late = wearings(recorder)
    assert (early.clock, early.start, late.clock) == ("corrected", pytest.approx(NOON), "set")
    assert "was corrected" in report(recorder, "html")


def test_boots_that_start_at_the_same_wrong_time_do_not_collide(start, clock):
    for _ in range(3):
        clock.reboot(NOON, is_set=False)
        recorder = start()
        pad = Feed(recorder, clock)
        pad.open()
        pad.send(bends(100))
        recorder.close()
    clock.reboot(NOON + DAY_S)
    recorder = start()
    assert seqs(recorder) == list(range(15_000))
    assert {(w.start, w.wear_s, w.clock) for w in wearings(recorder)} == {(NOON, 100, "unset")}
