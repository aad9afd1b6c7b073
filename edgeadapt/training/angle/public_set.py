"""The public recordings in a data folder: Zuo et al.'s elbow pad and Zhou et al.'s knee sleeve."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.tracking.samples import Signal
from edgeadapt.training.angle.recordings import Recording, read_recording

TWO_CHANNELS = ("r1", "r6")
SIX_CHANNELS = ("r1", "r2", "r3", "r4", "r5", "r6")
KNEE_CHANNELS = ("s1", "s2", "s3", "s4", "s5")
CREDIT = (
    "Trained on the elbow pad recordings of Zuo, Fang, Guo and Qin (NeurIPS 2023), which are "
    "published for use with their paper, with no licence stated."
)
_RATES_HZ = {"flexion": 50.0, "sports": 30.0, "knee": 100.0}
_MAX_KNEE_LEVEL = 20.0


def read_collection(data: Path, collection: Literal["flexion", "sports"]) -> dict[str, Recording]:
    folder = data / "elbow" / collection
    paths = sorted(folder.glob("*.csv"))
    if not paths:
        raise EdgeAdaptError(f"{folder} holds no recordings. Give the folder that holds elbow/.")
    signal = Signal(SIX_CHANNELS, _RATES_HZ[collection])
    # One person wore the pad for all of flexion/. In sports/, a name begins with its wearer.
    return {
        path.stem: replace(
            read_recording(path, signal, "angle", "interior"),
            wearer=path.stem[0] if collection == "sports" else collection,
        )
        for path in paths
    }


def read_knee(data: Path) -> dict[str, Recording]:
    """Named gG_EXERCISE_N. A group may be one person recorded twice, so it counts as one wearer."""
    paths = sorted((data / "knee").glob("*.npz"))
    if not paths:
        raise EdgeAdaptError(
            f"{data / 'knee'} holds no recordings. Give the folder that holds knee/."
        )
    signal = Signal(KNEE_CHANNELS, _RATES_HZ["knee"], joint="knee")
    rng, recordings = np.random.default_rng(0), {}
    for path in paths:
        with np.load(path) as arrays:
            # The source zeroed each channel with the leg straight. A live sensor has no such zero.
            rows = arrays["stretch"] + rng.uniform(0, _MAX_KNEE_LEVEL, len(KNEE_CHANNELS))
            flexion_deg = arrays["flexion_deg"].astype(np.float64)
        recordings[path.stem] = Recording(
            path.stem, rows, flexion_deg, signal, path.stem.split("_")[0]
        )
    return recordings


def read_splits(data: Path) -> list[tuple[list[str], list[str]]]:
    """The authors' splits of the flexion collection: names to train on, and names to score."""
    path = data / "elbow" / "flexion" / "splits.json"
    try:
        return [(split["train"], split["test"]) for split in json.loads(path.read_bytes())]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise EdgeAdaptError(
            f"Cannot read the splits in {path} ({error}). Copy it again."
        ) from None
