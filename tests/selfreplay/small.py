"""Recipes and recordings small enough to train in a moment."""

import numpy as np

from edgeadapt.activity.modalities import modality_for
from edgeadapt.tracking.samples import Signal
from edgeadapt.training.activity.recipe import Recipe
from edgeadapt.training.activity.recordings import Recording
from edgeadapt.training.activity.untrained import untrained_model

OBJECTIVES = {
    "simclr": {
        "name": "simclr",
        "projection": [16, 8],
        "views": ["noise", "scaling", "time_warp"],
        "queue_size": 32,
    },
    "multitask": {"name": "multitask", "hidden": 8, "transformations": ["negation", "noise"]},
    "cpc": {"name": "cpc", "first_horizon": 2, "horizons": 3, "negatives": 5},
}


def small_recipe(objective="simclr", stages=({},), **changes):
    network = {
        "front_end": "raw",
        "layers": [{"width": 8, "taps": 6, "stride": 2}, {"width": 12, "taps": 3}],
        "pooling": "max",
    }
    if objective == "cpc":
        network |= {"pooling": "mean", "context_taps": [2, 3]}
    stage = {"steps": 3, "domain_tasks": 2, "mixed_tasks": 1, "windows": 8, "learning_rate": 0.01}
    return Recipe.model_validate(
        {
            "sensor": "imu",
            "window_rows": 32,
            "network": network | changes.pop("network", {}),
            "objective": OBJECTIVES[objective],
            "replay": {"steps": 2, "learning_rate": 0.01},
            "stages": [stage | each for each in stages],
        }
        | changes
    )


def rhythms(seed, rows_a_class=400, channels=3, ring=False, units=None):
    """One wearer's three rhythms of equal size, on top of gravity in a direction of their own."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(3), rows_a_class)
    phases = np.cumsum(0.3 + 0.25 * labels)[:, None] + rng.uniform(0, 6, channels)
    gravity = rng.standard_normal(channels)
    rows = gravity / np.linalg.norm(gravity) + 0.3 * np.sin(phases)
    rows += rng.normal(0, 0.1, rows.shape)
    signal = Signal(tuple(f"c{index}" for index in range(channels)), 25.0, units, ring)
    name = f"wearer{seed}"
    return Recording(name, rows, signal, labels, ("slow", "mid", "fast"), 0 * labels, name)


WEARERS = [rhythms(seed) for seed in range(3)]


def untrained(recipe, recordings=WEARERS):
    """The model, its modality, and its pool of windows."""
    model, pool = untrained_model(recordings, recipe, seed=0)
    return model, modality_for(model), pool


def some_windows(pool, count):
    return pool.windows(pool.draw(count, None, np.random.default_rng(1)))
