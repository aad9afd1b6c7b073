import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeadapt.sensors.frames import Sample
from edgeadapt.sensors.links.clock import SampleClock
from tests.sensors.running import assert_in_order


def receive(true_rate_hz, duration_s, counted, lost=(), held_s=(0, 0)):
    """Through a radio that sends every 45 ms, is sometimes late, and holds back during `held_s`."""
    random = np.random.default_rng(0)
    clock, blocks, sent = SampleClock(50, 256, 0), [], 0
    for burst_s in np.arange(0.1, duration_s, 0.045):
        if held_s[0] < burst_s < held_s[1] or random.random() < 0.1:
            continue
        numbers = [n for n in range(sent, int(burst_s * true_rate_hz) + 1) if n not in lost]
        sent = int(burst_s * true_rate_hz) + 1
        samples = [Sample([n / true_rate_hz], n % 256 if counted else None, 0) for n in numbers]
        if samples:
            blocks += clock.stamp(samples, 100 + burst_s + random.uniform(0, 0.01))
    assert_in_order(blocks)
    return clock, blocks


def time_errors_s(blocks):
    return np.array([block.first_time_s - 100 - block.values[0, 0] for block in blocks])


@pytest.mark.parametrize("true_rate_hz", [50, 49.2, 51, 10, 200])
def test_times_follow_the_sensor_and_not_the_bursts(true_rate_hz):
    clock, blocks = receive(true_rate_hz, 60, counted=False)
    settled = blocks[len(blocks) // 3 :]
    assert clock.measured_rate_hz == pytest.approx(true_rate_hz, rel=0.002)
    assert np.abs(time_errors_s(settled)).max() < 0.03
    assert np.ptp(time_errors_s(settled)) < 0.015
    assert all(block.period_s * true_rate_hz == pytest.approx(1, rel=0.01) for block in settled)
    assert clock.lost_samples == 0


def test_the_spacing_is_near_the_truth_from_the_first_block():
    _, blocks = receive(50, 10, counted=True)
    assert all(block.period_s == pytest.approx(0.02, rel=0.03) for block in blocks)


def test_a_counter_gives_each_loss_exactly():
    clock, blocks = receive(50, 20, counted=True, lost={100, 255, 256, 257, *range(600, 640)})
    assert [round(block.gap_s * 50) for block in blocks if block.gap_s] == [1, 3, 40]
    assert clock.lost_samples == 44


@pytest.mark.parametrize(("counted", "count"), [(True, 256), (True, 700), (False, 30)])
def test_a_loss_that_only_time_shows(counted, count):
    _, blocks = receive(50, 40, counted, lost=range(500, 500 + count))
    assert [block.gap_s for block in blocks if block.gap_s] == [pytest.approx(count / 50, abs=0.08)]
    assert np.abs(time_errors_s(blocks)).max() < 0.08


@pytest.mark.parametrize("counted", [True, False])
def test_a_backlog_is_no_loss(counted):
    clock, blocks = receive(50, 20, counted, held_s=(8, 11))
    assert clock.lost_samples == 0
    assert np.abs(time_errors_s(blocks)).max() < 0.04


def test_a_restarted_counter_is_a_short_gap():
    clock = SampleClock(50, 65_536, 0)
    clock.stamp([Sample([0], 900, 0)], 1.0)
    assert clock.stamp([Sample([0], 0, 0)], 1.05)[0].gap_s == 0.02


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([1e-4, 0.02, 0.3, 1.1, 5000]),
            st.lists(st.integers(-300, 300), min_size=1, max_size=9),
            st.booleans(),
        ),
        max_size=25,
    ),
    st.booleans(),
)
def test_whatever_arrives_time_goes_forward_and_every_sample_is_numbered(arrivals, counted):
    clock, blocks, now_s = SampleClock(50, 256, 7), [], 0.0
    for wait_s, numbers, reconnected in arrivals:
        now_s += wait_s
        if reconnected:
            clock.interrupt()
        samples = [Sample([n], n if counted else None, n % 3) for n in numbers]
        stamped = clock.stamp(samples, now_s)
        assert not (reconnected and blocks) or stamped[0].gap_s > 0
        blocks += stamped
    assert_in_order(blocks, 7)
    assert [n for block in blocks for n in block.values[:, 0]] == [
        n for _, numbers, _ in arrivals for n in numbers
    ]
