import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeadapt.store.exercise import Exercise
from edgeadapt.store.tables.plans import Plan

RATE_HZ = 50


def path(*seconds_and_degrees):
    times_s, degrees = zip(*seconds_and_degrees, strict=True)
    rows_s = np.arange(0, times_s[-1], 1 / RATE_HZ)
    return np.interp(rows_s, times_s, degrees), rows_s


def exercise(hold_s, low_deg=80, high_deg=100):
    plan = Plan(low_deg=low_deg, high_deg=high_deg, repetitions=2, hold_s=hold_s, sets_per_day=3)
    return Exercise(plan, done_today=0)


@pytest.mark.parametrize(
    ("hold_s", "movement", "count"),
    [
        (3, [(0, 0), (1, 90), (5, 90), (6, 0), (7, 90), (11, 90), (12, 0)], 2),
        (3, [(0, 0), (1, 90), (3, 90), (4, 0), (5, 90), (7, 90), (8, 0)], 0),
        (3, [(0, 0), (1, 90), (60, 90)], 1),
        (3, [(0, 0), (1, 81), (2, 78), (3, 81), (4, 78), (5, 81)], 1),
        (1, [(0, 0), (1, 90), (3, 90), (4, 75), (5, 90), (8, 90)], 1),
        (0, [(0, 0), (1, 130), (2, 0)], 1),
        (3, [(0, 90), (60, 90)], 0),
    ],
    ids=["held", "too brief", "long", "tremor", "no return", "through and back", "at rest"],
)
def test_a_repetition_is_reaching_the_zone_and_holding(hold_s, movement, count):
    happened = exercise(hold_s).follow(*path(*movement))
    assert [kind for kind, *_ in happened].count("hold") == count


def test_an_extension_target_is_reached_from_above():
    straightening = exercise(1, 0, 10)
    list(straightening.follow(*path((0, 60), (1, 5), (3, 5), (4, 60), (5, 5), (7, 5))))
    status = straightening.status()
    assert (status["sets_done"], status["done_in_set"], status["in_target"]) == (1, 0, True)


def test_time_with_no_angle_is_not_time_held():
    flexions_deg, times_s = path((0, 0), (1, 90), (6, 90))
    flexions_deg[(times_s > 2) & (times_s < 5)] = np.nan
    happened = exercise(3).follow(flexions_deg, times_s)
    assert [details.get("state") for _, details, _ in happened] == ["entered", "left", "entered"]


@settings(derandomize=True, max_examples=20)
@given(st.lists(st.integers(0, 600), max_size=8))
def test_blocks_may_be_cut_anywhere(cuts):
    flexions_deg, times_s = path((0, 0), (1, 90), (5, 90), (6, 0), (7, 90), (11, 90), (12, 0))
    in_blocks = exercise(3)
    blocks = zip(np.split(flexions_deg, sorted(cuts)), np.split(times_s, sorted(cuts)), strict=True)
    happened = [each for block in blocks for each in in_blocks.follow(*block)]
    assert happened == list(exercise(3).follow(flexions_deg, times_s))
