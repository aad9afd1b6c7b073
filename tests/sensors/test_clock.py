"""The sample clock and the rate check, behind a simulated radio."""

import math
from collections import deque
from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeadapt.estimators import bind_estimator
from edgeadapt.formats.model_file import read_model
from edgeadapt.formats.tables.reader import read_table
from edgeadapt.kinds import Request
from edgeadapt.sensors.frames import Numbering, Sample
from edgeadapt.sensors.links.clock import SampleClock
from edgeadapt.sensors.links.rate import RateCheck
from edgeadapt.sensors.presets import PAD_CHANNELS
from edgeadapt.tracking.samples import Signal
from edgeadapt.tracking.wearing import TimedTracker
from tests.sensors.running import assert_in_order

COUNTER, MILLIS = Numbering(256), Numbering(2**32, clock_hz=1000)
NUMBERINGS = pytest.mark.parametrize("numbering", [None, COUNTER, MILLIS], ids=str)


@dataclass
class Received:
    clock: SampleClock
    blocks: list = field(default_factory=list)
    complaints: list = field(default_factory=list)
    dropped: int = 0

    @property
    def gaps(self):
        return [round(block.gap_s * 50) for block in self.blocks if block.gap_s]

    @property
    def time_errors_s(self):
        return np.array([block.first_time_s - 100 - block.values[0, 0] for block in self.blocks])


def receive(
    numbering,
    duration_s=20,
    rate_hz=50,
    *,
    burst_s=0.045,
    lost=(),
    stalls=(),
    drain=math.inf,
    buffer=math.inf,
    seed=0,
    rows=None,
):
    """A sample is its true time, or one of `rows`. The config says 50 Hz.

    During `stalls` the board keeps `buffer` samples. A burst carries `drain` times the usual.
    """
    random, queue, taken = np.random.default_rng(seed), deque(), 0
    got, check = Received(SampleClock(50, numbering, 0)), RateCheck(50, "")
    for now_s in np.arange(0.1, duration_s, burst_s):
        for n in range(taken, taken := int(now_s * rate_hz) + 1):
            number = {None: None, COUNTER: n % 256, MILLIS: int(1000 * n / rate_hz)}[numbering]
            if n in lost or len(queue) >= buffer:
                got.dropped += 1
            else:
                queue.append(Sample([n / rate_hz] if rows is None else rows[n], number, 0))
        if any(start_s < now_s < end_s for start_s, end_s in stalls) or random.random() < 0.1:
            continue
        count = math.ceil(min(len(queue), drain * rate_hz * burst_s))
        if samples := [queue.popleft() for _ in range(count)]:
            got.blocks += got.clock.stamp(samples, 100 + now_s + random.uniform(0, 0.01))
            check.note(got.clock.meter.measured_hz, now_s)
            got.complaints.append((now_s, check.complaint))
    assert_in_order(got.blocks)
    return got


def assert_true_velocities(got):
    """Unbroken samples are truly one period apart, and are timed so."""
    for earlier, block in zip(got.blocks, got.blocks[1:], strict=False):
        assert block.period_s == pytest.approx(0.02, rel=0.07)
        true_s = np.append([] if block.gap_s else earlier.values[-1], block.values)
        np.testing.assert_allclose(np.diff(true_s), 0.02)


@pytest.mark.parametrize("rate_hz", [50, 49.2, 51, 45, 10, 200])
def test_times_follow_the_sensor_and_not_the_bursts(rate_hz):
    got = receive(None, 60, rate_hz)
    third = len(got.blocks) // 3
    assert got.clock.meter.measured_hz == pytest.approx(rate_hz, rel=0.002)
    assert np.abs(got.time_errors_s[third:]).max() < 0.03
    assert np.ptp(got.time_errors_s[third:]) < 0.02
    assert all(b.period_s * rate_hz == pytest.approx(1, rel=0.01) for b in got.blocks[third:])
    assert (got.clock.lost_samples, got.gaps) == (0, [])


@pytest.mark.parametrize("numbering", [COUNTER, MILLIS], ids=str)
def test_a_counter_or_the_boards_clock_gives_each_loss_exactly(numbering):
    got = receive(numbering, lost={100, 255, 256, 257, *range(600, 640)})
    assert (got.gaps, got.clock.lost_samples) == ([1, 3, 40], 44)
    assert_true_velocities(got)


@pytest.mark.parametrize(
    ("numbering", "count"), [(COUNTER, 256), (COUNTER, 700), (None, 30), (None, 9)]
)
def test_a_loss_that_only_time_shows(numbering, count):
    got = receive(numbering, 40, lost=range(500, 500 + count))
    assert got.gaps == [pytest.approx(count, abs=1)]
    assert got.clock.lost_samples == pytest.approx(count, abs=1)
    assert np.abs(got.time_errors_s).max() < 0.08


@NUMBERINGS
@pytest.mark.parametrize("drain", [1.4, 2, 4, math.inf])
@pytest.mark.parametrize("stall_s", [0.3, 0.5, 1.2])
def test_a_backlog_after_a_stall_is_no_loss_and_keeps_its_spacing(numbering, drain, stall_s):
    for seed in range(3):
        got = receive(numbering, stalls=[(8, 8 + stall_s)], drain=drain, seed=seed)
        assert (got.clock.lost_samples, got.gaps) == (0, [])
        assert_true_velocities(got)


@pytest.mark.parametrize("extent", [1, 0.4], ids=["full", "stiff"])
@pytest.mark.parametrize("buffer", [math.inf, 15])
def test_a_stall_leaves_a_real_recordings_velocity_right(recordings, extent, buffer):
    recorded = read_table(recordings / "elbow/flexion/c0_l1.csv", PAD_CHANNELS).values
    rows = recorded.min(axis=0) + extent * (recorded - recorded.min(axis=0))
    estimator = bind_estimator(read_model("elbow"), Signal(tuple(PAD_CHANNELS), 50))
    calibration = estimator.calibrate(rows, Request(), ())

    def velocities(blocks):
        tracker = TimedTracker(estimator, calibration)
        return np.concatenate([tracker.estimate(block).values[:, 2] for block in blocks])

    sound = velocities(receive(None, 8, rows=rows).blocks)
    for start_s in (4.5, 4.9, 5.3, 5.7):
        stall = {"stalls": [(start_s, start_s + 0.5)], "drain": 2, "buffer": buffer}
        got = receive(None, 8, rows=rows, **stall)
        assert got.clock.lost_samples == pytest.approx(got.dropped, abs=bool(got.dropped))
        assert np.nanmax(np.abs(velocities(got.blocks))) < 1.1 * np.nanmax(np.abs(sound))


@pytest.mark.parametrize("drain", [2, math.inf])
@pytest.mark.parametrize("buffer", [10, 18])
def test_a_loss_behind_a_backlog_is_put_where_it_was(drain, buffer):
    got = receive(None, stalls=[(8, 8.5)], drain=drain, buffer=buffer)
    assert got.clock.lost_samples == pytest.approx(got.dropped, abs=1)
    assert_true_velocities(got)


@NUMBERINGS
@pytest.mark.parametrize("burst_s", [0.045, 0.3, 0.5, 1.0])
@pytest.mark.parametrize("rate_hz", [10, 25, 38, 65, 500])
def test_another_rate_is_named_within_seconds_and_invents_no_loss(numbering, burst_s, rate_hz):
    got = receive(numbering, 40, rate_hz, burst_s=burst_s)
    assert all(
        "but rate_hz is 50" in said for at_s, said in got.complaints if at_s > 10 + 8 * burst_s
    )
    assert got.clock.lost_samples == 0


@NUMBERINGS
@pytest.mark.parametrize("burst_s", [0.3, 1.0])
def test_slow_bursts_at_the_right_rate_are_unbroken(numbering, burst_s):
    got = receive(numbering, 40, burst_s=burst_s)
    assert not any(said for _, said in got.complaints)
    assert got.gaps == []
    assert_true_velocities(got)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("numbering", "share"), [(COUNTER, 0.5), (None, 0.1)])
def test_losses_are_no_wrong_rate(numbering, share, seed):
    lost = set(np.flatnonzero(np.random.default_rng(seed).random(3000) < share))
    assert not any(said for _, said in receive(numbering, 60, 49, lost=lost).complaints)


@NUMBERINGS
@pytest.mark.parametrize("buffer", [40, math.inf])
@pytest.mark.parametrize("start_s", [0, 0.2, 1.1, 2.3])
def test_stalls_just_after_connecting_are_no_wrong_rate(numbering, buffer, start_s):
    stalls = [(start_s, start_s + 3), (start_s + 5, start_s + 9)]
    got = receive(numbering, 30, stalls=stalls, drain=10, buffer=buffer)
    assert not any(said for _, said in got.complaints)


def test_the_complaint_clears_once_the_rate_is_clearly_right():
    check, heard = RateCheck(50, ""), []
    for second, rate_hz in enumerate([39, 39, 39, 39, 39, 40.1, 45]):
        check.note(rate_hz, second)
        heard.append(bool(check.complaint))
    assert heard == [False, False, False, False, True, True, False]


@pytest.mark.parametrize(("numbering", "step"), [(COUNTER, 1), (MILLIS, 20)])
@pytest.mark.parametrize("a_packet", [1, 3])
def test_a_repeated_packet_is_a_duplicate_and_not_a_loss(numbering, step, a_packet):
    clock, blocks = SampleClock(50, numbering, 0), []
    for first in range(0, 600, a_packet):
        numbers = range(first, first + a_packet)
        packet = [Sample([n], n * step % numbering.modulus, 0) for n in numbers]
        blocks += clock.stamp(packet, first / 50) + clock.stamp(packet, first / 50 + 0.001)
    assert [n for block in blocks for n in block.values[:, 0]] == list(range(600))
    assert (clock.lost_samples, clock.meter.measured_hz) == (0, pytest.approx(50))


@pytest.mark.parametrize("before", range(300, 556, 16))
def test_a_reboot_is_one_gap_of_its_true_length_whatever_the_counter_was(before):
    clock, blocks = SampleClock(50, COUNTER, 0), []
    for n in [*range(before), *range(before + 100, before + 150)]:
        blocks += clock.stamp([Sample([n], n if n < before else n - before - 100, 0)], n / 50)
    assert [b.gap_s for b in blocks if b.gap_s] == [pytest.approx(2, abs=0.15)]
    assert blocks[-1].values[-1] > before + 142


@pytest.mark.parametrize("printing_ms", [0, 2])
def test_a_clock_that_times_bursts_of_printing_invents_no_loss(printing_ms):
    clock = SampleClock(50, MILLIS, 0)
    for burst in range(100):
        samples = [Sample([n], 80 * burst + printing_ms * n, 0) for n in range(4)]
        assert not any(block.gap_s for block in clock.stamp(samples, 0.08 * burst))


def test_a_restarted_counter_is_a_short_gap():
    clock = SampleClock(50, Numbering(65_536), 0)
    clock.stamp([Sample([0], 900, 0)], 1.0)
    assert clock.stamp([Sample([0], 0, 0)], 1.05)[0].gap_s == 0.02


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([1e-4, 0.02, 0.3, 1.1, 5000]),
            st.lists(st.integers(-300, 300), min_size=1, max_size=9),
            st.booleans(),
        ),
        max_size=25,
    ),
    st.sampled_from([None, COUNTER, MILLIS]),
)
def test_whatever_arrives_time_goes_forward_and_every_sample_is_kept(arrivals, numbering):
    clock, blocks, now_s, count = SampleClock(50, numbering, 7), [], 0.0, 0
    for wait_s, numbers, reconnected in arrivals:
        now_s += wait_s
        blocks += clock.interrupt() if reconnected else []
        samples = [Sample([count + at], n, n % 3) for at, n in enumerate(numbers)]
        count += len(samples)
        blocks += clock.stamp(samples, now_s)
    blocks += clock.flush()
    assert_in_order(blocks, 7)
    assert [n for block in blocks for n in block.values[:, 0]] == list(range(count))
