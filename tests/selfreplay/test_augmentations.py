from typing import get_args

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from edgeadapt.activity.modalities.armband import turned
from edgeadapt.activity.modalities.tilt import rotation_matrices
from edgeadapt.activity.selfreplay.augmentations import (
    one_transformation,
    spline_weights,
    stacked_transformations,
    suited,
    vary,
)
from edgeadapt.activity.settings import Transformation, Variation
from tests.selfreplay.small import rhythms, small_recipe, untrained

NAMES = get_args(Transformation)


def modality_of(sensor, channels, ring=False):
    source = rhythms(0, channels=channels, ring=ring, units="g" if sensor == "imu" else "counts")
    return untrained(small_recipe(sensor=sensor), [source])[1]


def noise(channels):
    return np.random.default_rng(0).standard_normal((40, 64, channels), np.float32)


def transformed(windows, name, modality):
    return one_transformation(windows, [name], modality, np.random.default_rng(1))


@pytest.mark.parametrize("name", NAMES)
def test_each_transformation_acts_on_exactly_the_windows_that_it_is_said_to(name):
    windows, rng = noise(3), np.random.default_rng(0)
    views, (applied,) = stacked_transformations(windows, [name], modality_of("imu", 3), rng)
    changed = (views != windows).any(axis=(1, 2))
    assert not changed[~applied].any()
    assert changed[applied].mean() > 0.6  # A shuffle may happen to change nothing.
    assert np.array_equal(windows, noise(3))


def test_an_imu_rotates_rigidly_with_its_gyroscope():
    windows, modality = noise(6), modality_of("imu", 6)
    tilt = Variation(max_rows=64, tilt_deg=30)
    for views in (
        transformed(windows, "rotation", modality),
        vary(windows, tilt, modality, np.random.default_rng(0)),
        modality.worn_otherwise(windows, np.random.default_rng(0)),
    ):
        assert not np.allclose(views, windows, atol=0.1)
        products = [(each[..., :3] * each[..., 3:]).sum(axis=2) for each in (views, windows)]
        # A mirror reverses the sense of rotation, as it does the handedness of three readings.
        handedness = np.sign(np.linalg.det(views[:, :3, :3]) * np.linalg.det(windows[:, :3, :3]))
        np.testing.assert_allclose(products[0], handedness[:, None] * products[1], atol=1e-4)


def test_a_ring_turns_and_other_electrodes_stay_put():
    windows = np.zeros((40, 64, 8), np.float32)
    windows[:, :, 0] = 1
    ring, loose = modality_of("emg", 8, ring=True), modality_of("emg", 8)
    views = transformed(windows, "rotation", ring)[:, 0]
    assert len(set(views.argmax(axis=1))) == 8
    np.testing.assert_allclose((views**2).sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(turned(windows, np.ones(40)), np.roll(windows, 1, 2))
    assert not {"rotation", "channel_shuffle"} & set(suited(NAMES, loose))
    assert not loose.worn_otherwise(windows, np.random.default_rng(0))[..., 1:].any()


def test_time_changes_keep_to_the_windows_own_rows():
    ramps = np.tile(np.arange(64, dtype=np.float32)[:, None], (40, 1, 3))
    modality = modality_of("pad", 3)
    shuffled = transformed(ramps, "segment_shuffle", modality)
    assert np.array_equal(np.sort(shuffled, axis=1), ramps)
    assert (np.diff(shuffled[..., 0]) != 1).sum(axis=1).max() == 3
    warped = transformed(ramps, "time_warp", modality)
    np.testing.assert_allclose(warped[:, [0, -1]], ramps[:, [0, -1]], atol=1e-3)
    paced = vary(ramps, Variation(max_rows=50, speed=0.3), modality, np.random.default_rng(0))
    assert paced.shape == (40, 50, 3)
    for views in (warped, paced):
        assert (np.diff(views, axis=1) > 0).all()
        assert 0 <= views.min() < views.max() <= 63.001


def test_the_spline_is_scipys():
    knots = np.random.default_rng(0).standard_normal(6)
    expected = CubicSpline(np.linspace(0, 99, 6), knots)(np.arange(100))
    np.testing.assert_allclose(spline_weights(100) @ knots, expected, atol=1e-9)


def test_rotation_matrices_are_scipys():
    vectors_rad = np.vstack([np.zeros(3), np.random.default_rng(0).normal(0, 2, (20, 3))])
    expected = Rotation.from_rotvec(vectors_rad).as_matrix()
    np.testing.assert_allclose(rotation_matrices(vectors_rad), expected, atol=1e-9)
