"""The public recordings behind the shipped models and the published figures."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.training.activity.archives import NO_LABEL
from edgeadapt.training.activity.recordings import Layout, Recording, load_recordings

_ACCELEROMETER = ("acc_x", "acc_y", "acc_z")
_IMU = (*_ACCELEROMETER, "gyro_x", "gyro_y", "gyro_z")
_SETS = {
    "dsa": ("dsa", Layout(_ACCELEROMETER, domain=["position"])),
    "motionsense": ("motionsense", Layout(_ACCELEROMETER)),
    "shoulder": ("shoulder", Layout(_ACCELEROMETER)),
    "dsa6": ("dsa", Layout(_IMU, domain=["position"])),
    "motionsense6": ("motionsense", Layout(_IMU)),
    "shoulder6": ("shoulder", Layout(_IMU)),
    "myo_readings": ("myo_readings", Layout(domain=["user"], units="counts", ring=True)),
    "ninapro_db1_e1": ("ninapro_db1_e1", Layout(units="V")),
    "sports": ("elbow/sports", Layout(("r1", "r6"), rate_hz=30, units="counts")),
}
SHIPPED = {
    "imu": ("imu", {"dsa": [], "motionsense": ["sub01", "sub02"]}),
    "imu6": ("imu", {"dsa6": [], "motionsense6": ["sub01", "sub02"]}),
    "emg": ("emg", {"myo_readings": ["12345", "21547"]}),
    "elbow-activity": ("pad", {"sports": ["a"]}),
}
"""Each shipped model's recipe, and for each of its sets the users left out for the tests."""
# The recordings carry no labels. These rows lie inside each sport; they are model-labelled.
_SPORT_ROWS = {"ping-pong": (500, 1700), "basketball": (2350, 3400), "boxing": (4350, 5200)}
_SPORTS_CREDIT = (
    "Zuo, Fang, Guo and Qin. Self-Adaptive Motion Tracking against On-body Displacement of "
    "Flexible Sensors. NeurIPS 2023."
)


def load_public_set(data_folder: Path, name: str) -> list[Recording]:
    folder, layout = _SETS[name]
    if not (data_folder / folder).is_dir():
        raise EdgeAdaptError(
            f"{data_folder} has no folder {folder}. See docs/training-activities.md to make it."
        )
    recordings = load_recordings([data_folder / folder], layout)
    return [_with_sports(each) for each in recordings] if name == "sports" else recordings


def sources_of_shipped(data_folder: Path, model_name: str) -> list[Recording]:
    return [
        # A pocket is one position beside dsa's five. By user, it would outweigh them.
        replace(recording, domain="pocket") if name.startswith("motionsense") else recording
        for name, left_out in SHIPPED[model_name][1].items()
        for recording in load_public_set(data_folder, name)
        if recording.tags["user"] not in left_out
    ]


def _with_sports(recording: Recording) -> Recording:
    labels = np.full(len(recording.rows), NO_LABEL)
    for index, (start, stop) in enumerate(_SPORT_ROWS.values()):
        if stop <= len(labels):
            labels[start:stop] = index
    user, session = recording.name[0], recording.name[1:]
    return replace(
        recording,
        labels=labels,
        classes=tuple(_SPORT_ROWS),
        domain=f"sports/{user}",
        tags={"user": user, "session": session},
        credit=_SPORTS_CREDIT,
    )
