"""The elbow pad recordings of Zuo, Fang, Guo and Qin, in a data folder."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Literal

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.tracking.samples import Signal
from edgeadapt.training.angle.recordings import Recording, read_recording

TWO_CHANNELS = ("r1", "r6")
SIX_CHANNELS = ("r1", "r2", "r3", "r4", "r5", "r6")
CREDIT = (
    "Trained on the elbow pad recordings of Zuo, Fang, Guo and Qin (NeurIPS 2023), which are "
    "published for use with their paper, with no licence stated."
)
_RATES_HZ = {"flexion": 50.0, "sports": 30.0}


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


def read_splits(data: Path) -> list[tuple[list[str], list[str]]]:
    """The authors' splits of the flexion collection: names to train on, and names to score."""
    path = data / "elbow" / "flexion" / "splits.json"
    try:
        return [(split["train"], split["test"]) for split in json.loads(path.read_bytes())]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise EdgeAdaptError(
            f"Cannot read the splits in {path} ({error}). Copy it again."
        ) from None
