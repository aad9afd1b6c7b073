"""Tables of a simulated pad, for tests that need movement but no real recording."""

import numpy as np

from edgeadapt.sensors.simulated.pad import SimulatedPad

CHANNELS = ["r1", "r2", "r3", "r4", "r5", "r6"]
RATE_HZ = 50


def bending(duration_s, seed=0):
    """Rows, and the true flexion of each."""
    rows, flexion_deg = SimulatedPad(RATE_HZ, seed).take(round(duration_s * RATE_HZ))
    return rows, np.asarray(flexion_deg, float)


def resting(duration_s):
    noise = np.random.default_rng(0).normal(0, 0.6, (round(duration_s * RATE_HZ), len(CHANNELS)))
    return np.round(730 + noise)


def write_pad_table(path, rows):
    np.savetxt(
        path, rows, "%g", ",", header=f"# rate_hz: {RATE_HZ}\n" + ",".join(CHANNELS), comments=""
    )
    return path


def replaying(path, rows, speed=5, name="pad"):
    """A sensor's entry in the daemon's config."""
    replay = {"file": str(write_pad_table(path, rows)), "speed": speed}
    return {"name": name, "channels": CHANNELS, "replay": replay}
