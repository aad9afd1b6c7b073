import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.activity.made_up import (
    ARMBAND,
    IMU,
    answers,
    bound,
    examples_of,
    gesturing,
    moving,
    teach,
)

ROWS = np.concatenate([moving(name, 10, seed=1) for name in ("walk", "sit", "shake")])


@pytest.fixture(scope="module")
def taught():
    imu = bound("imu", IMU)
    return imu, teach(imu, examples_of(moving, ["walk", "sit"], 20, IMU))


@settings(max_examples=10, deadline=None, derandomize=True)
@given(cuts=st.lists(st.integers(0, len(ROWS)), max_size=30), end=st.integers(1, len(ROWS)))
def test_answers_depend_neither_on_blocks_nor_on_later_rows(taught, cuts, end):
    imu, calibration = taught
    tracker = imu.track(calibration)
    parts = [tracker.estimate(block).values for block in np.split(ROWS[:end], sorted(cuts))]
    whole = imu.track(calibration).estimate(ROWS).values
    np.testing.assert_allclose(np.concatenate(parts), whole[:end], atol=1e-4)


def test_each_change_is_announced_within_about_a_window(taught):
    imu, calibration = taught
    estimates = imu.track(calibration).estimate(ROWS)
    first_rows = {each.details["activity"]: each.row for each in reversed(estimates.occurrences)}
    assert list(first_rows)[-1] == "walk"
    assert np.isnan(estimates.values[: first_rows["walk"]]).all()
    assert 500 < first_rows["sit"] < 500 + 5.5 * 50
    assert estimates.occurrences[-1].details["activity"] == "unknown"
    assert len(estimates.occurrences) <= 4
    assert 0.9 < estimates.values[450, 1] <= 1


def test_a_long_hole_has_no_answers_until_a_window_has_filled_again(taught):
    rows = moving("walk", 20)
    rows[400:450, 0] = np.nan
    given = answers(*taught, rows)
    assert (given[390], given[440], given[600], given[700]) == ("walk", None, None, "walk")


@pytest.mark.parametrize(("gap_s", "is_answered"), [(0.1, True), (3, False)])
def test_only_a_long_gap_empties_the_window(taught, gap_s, is_answered):
    tracker = taught[0].track(taught[1])
    tracker.estimate(ROWS[:300])
    tracker.skip(gap_s)
    assert np.isfinite(tracker.estimate(ROWS[300:350]).values).all() == is_answered


def test_dead_electrodes_are_not_rest():
    emg = bound("emg", ARMBAND)
    calibration = teach(emg, examples_of(gesturing, ["rest", "fist"], 3, ARMBAND))
    assert set(answers(emg, calibration, np.full((400, 8), 127.0))[100:]) == {None}
