import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeadapt.tracking.cleaning import Cleaner

BENDING = 750 + 50 * np.sin(np.arange(300) / 8)[:, None] * [1.0, 0.3]


def cleaned(rows):
    return Cleaner(rows.shape[1], 50).clean(rows)


def test_movement_passes_unchanged():
    assert np.array_equal(cleaned(BENDING), BENDING)


def test_a_spike_and_its_flank_are_held_over_in_their_channel_alone():
    rows = BENDING.copy()
    rows[100:103, 0] += [900, 2500, 70]
    result = cleaned(rows)
    assert (result[100:103, 0] == BENDING[99, 0]).all()
    assert np.array_equal(result[103:], BENDING[103:])
    assert np.array_equal(result[:, 1], BENDING[:, 1])
    assert rows[101, 0] > 3000


def test_a_hole_is_held_briefly_and_then_admitted():
    rows = BENDING.copy()
    rows[100:200, 1] = np.nan
    result = cleaned(rows)[:, 1]
    assert (result[100:112] == BENDING[99, 1]).all()
    assert np.isnan(result[114:200]).all()
    assert np.array_equal(result[200:], BENDING[200:, 1])


def test_a_level_that_lasts_is_believed():
    rows = BENDING.copy()
    rows[100:] -= 600
    result = cleaned(rows)
    assert np.isnan(result[120:150]).all()
    assert np.array_equal(result[150:], rows[150:])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.sampled_from([700, 720, 790, 3000, np.nan, np.inf]), min_size=2, max_size=150),
    st.lists(st.integers(0, 150), max_size=12),
)
def test_blocks_make_no_difference(readings, cuts):
    rows = np.column_stack([readings, readings[::-1]]).astype(float)
    cleaner = Cleaner(2, 50)
    parts = [cleaner.clean(part) for part in np.split(rows, sorted(cuts))]
    assert np.array_equal(np.concatenate(parts), cleaned(rows), equal_nan=True)
