import numpy as np
import pytest

from edgeadapt.sensors.frames import Sample
from edgeadapt.sensors.links.clock import RateCheck, SampleClock


def complaints(true_rate_hz, *, counted=True, lost_share=0.0, stalled_share=0.0, seed=0):
    """After each burst of a minute on a radio, for a sensor whose config says 50 Hz."""
    random = np.random.default_rng(seed)
    clock, check, sent, burst_s, heard = SampleClock(50, 256, 0), RateCheck(50), 0, 0.0, []
    while burst_s < 60:
        burst_s += random.uniform(0.1, 2) if random.random() < stalled_share else 0.045
        numbers = range(sent, sent := int(burst_s * true_rate_hz))
        arrived = [number for number in numbers if random.random() >= lost_share]
        if arrived:
            clock.stamp([Sample([0], n % 256 if counted else None, 0) for n in arrived], burst_s)
            check.note(clock.measured_rate_hz, burst_s)
            heard.append(check.complaint)
    return heard


@pytest.mark.parametrize("true_rate_hz", [10, 25, 39, 64, 100, 500])
def test_another_rate_is_named_within_seconds_and_stays_named(true_rate_hz):
    heard = complaints(true_rate_hz)
    assert all("but rate_hz is 50" in each for each in heard[len(heard) // 6 :])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "radio",
    [
        {"lost_share": 0.5},
        {"lost_share": 0.1, "counted": False},
        {"stalled_share": 0.05},
        {"stalled_share": 0.05, "counted": False},
    ],
)
def test_losses_and_bursts_are_no_wrong_rate(radio, seed):
    assert not any(complaints(49, seed=seed, **radio))


def test_it_clears_once_the_rate_is_clearly_right():
    check, heard = RateCheck(50), []
    for second, rate_hz in enumerate([39, 39, 39, 39, 40.1, 45]):
        check.note(rate_hz, second)
        heard.append(bool(check.complaint))
    assert heard == [False, False, False, True, True, False]
