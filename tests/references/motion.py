"""What a phone or an IMU would sense on a limb, from the limb's angles."""

import numpy as np
from scipy.spatial.transform import Rotation

from edgeadapt.tracking.estimator import ReferenceMotion
from edgeadapt.tracking.samples import Signal

IMU_CHANNELS = ("ax", "ay", "az", "gx", "gy", "gz")
LEVER_M = 0.2


def sensed(time_s, swing_deg, mounting_deg=(0, 0, 0), seed=0):
    """In m/s^2 and deg/s, for a segment that swings forward from hanging. y points down it."""
    swing = np.radians(swing_deg)
    speed = np.gradient(swing, time_s)
    along = -9.81 * np.cos(swing) - LEVER_M * speed**2
    across = 9.81 * np.sin(swing) + LEVER_M * np.gradient(speed, time_s)
    zeros, random = np.zeros(len(swing)), np.random.default_rng(seed)
    mounting = Rotation.from_euler("xyz", mounting_deg, degrees=True)
    acceleration = mounting.apply(np.column_stack([zeros, along, across]))
    turn = mounting.apply(np.column_stack([np.degrees(speed), zeros, zeros])) + random.normal(
        0, 1, 3
    )
    return np.hstack([acceleration, turn]) + random.normal(0, [0.1] * 3 + [1] * 3, (len(swing), 6))


def motion(name, time_s, values, units=None):
    rate_hz = 1 / np.median(np.diff(time_s))
    return ReferenceMotion(name, time_s, values, Signal(IMU_CHANNELS, rate_hz, units))
