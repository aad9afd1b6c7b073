"""Turn the original download of a public set into .npz files with a meta.json.

python tools/convert_downloads.py dsa|motionsense|myo_readings|ninapro_db1_e1 DOWNLOAD DATA
writes the folder DATA/SET. docs/training-activities.md says where each download is.
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.io

from edgeadapt.formats.tables.reader import read_table

Piece = tuple[str, dict[str, str], np.ndarray, np.ndarray | int, int]
"""The .npz that it belongs in, that file's tags, its rows, their labels, and its segment."""

IMU_CHANNELS = [f"{sensor}_{axis}" for sensor in ("acc", "gyro") for axis in "xyz"]
DSA_POSITIONS = ["torso", "right_arm", "left_arm", "right_leg", "left_leg"]
MOTIONSENSE_CODES = ["dws", "ups", "wlk", "jog", "std", "sit"]
MYO_LINE = re.compile(r"(-?\d{1,3},){8}[0-7]")
MYO_SESSIONS_KEPT = 2
FINGERS = ["index", "middle", "ring", "little"]

METAS = {
    "dsa": {
        "rate_hz": 25,
        "channels": IMU_CHANNELS,
        "units": ["m/s^2"] * 3 + ["rad/s"] * 3,
        "classes": [
            *("sitting", "standing", "lying_on_back", "lying_on_right_side", "ascending_stairs"),
            *("descending_stairs", "standing_in_elevator", "moving_in_elevator"),
            *("walking_parking_lot", "treadmill_4kmh_flat", "treadmill_4kmh_incline"),
            *("running_8kmh", "stepper", "cross_trainer", "cycling_horizontal"),
            *("cycling_vertical", "rowing", "jumping", "basketball"),
        ],
        "domain_keys": ["position", "user"],
        "citation": "K. Altun, B. Barshan, O. Tunçel. Pattern Recognition 43(10), 2010. "
        "Daily and Sports Activities, UCI data set 256, CC BY 4.0.",
    },
    "motionsense": {
        "rate_hz": 50,
        "channels": IMU_CHANNELS,
        "units": ["g"] * 3 + ["rad/s"] * 3,
        "classes": ["downstairs", "upstairs", "walking", "jogging", "standing", "sitting"],
        "domain_keys": ["user"],
        "citation": "M. Malekzadeh, R. G. Clegg, A. Cavallaro, H. Haddadi. Mobile Sensor Data "
        "Anonymization. IoTDI 2019. MIT licence.",
    },
    "myo_readings": {
        "rate_hz": 200,
        "channels": [f"emg_{number}" for number in range(1, 9)],
        "units": "counts",
        "classes": [
            *("rest", "flexion", "extension", "radial_deviation", "ulnar_deviation"),
            *("pronation", "supination", "fist"),
        ],
        "domain_keys": ["user", "session"],
        "citation": "Aljaž Frančič and contributors, myo-readings-dataset. MIT licence.",
    },
    "ninapro_db1_e1": {
        "rate_hz": 100,
        "channels": [f"emg_{number}" for number in range(1, 11)],
        "units": "V",
        "classes": [
            "rest",
            *(f"{finger}_{way}" for finger in FINGERS for way in ("flexion", "extension")),
            *(f"thumb_{way}" for way in ("adduction", "abduction", "flexion", "extension")),
        ],
        "domain_keys": ["user"],
        "citation": "M. Atzori et al. Scientific Data 1:140053, 2014.",
    },
}


def dsa(download: Path) -> Iterator[Piece]:
    """aNN/pN/sNN.txt: five seconds of nine columns for each position. Some end in zeros."""
    for path in sorted(download.rglob("a??/p?/s??.txt")):
        user, activity = path.parent.name, int(path.parents[1].name[1:]) - 1
        table = np.loadtxt(path, delimiter=",")
        for index, position in enumerate(DSA_POSITIONS):
            rows = table[:, 9 * index : 9 * index + 6]
            labels = np.where(rows.any(axis=1), activity, -1)
            yield f"{user}_{position}", {"user": user, "position": position}, rows, labels, activity


def motionsense(download: Path) -> Iterator[Piece]:
    """ACTIVITY_TRIAL/sub_N.csv. One file is a copy of another, and is left out."""
    parts = ("gravity", "userAcceleration", "rotationRate")
    paths = download.rglob("A_DeviceMotion_data/*_*/sub_*.csv")
    for path in sorted(paths, key=lambda each: int(each.parent.name[4:])):
        if path.match("sit_13/sub_1.csv"):
            continue
        table = read_table(path, [f"{part}.{axis}" for part in parts for axis in "xyz"]).values
        rows = np.hstack([table[:, :3] + table[:, 3:6], table[:, 6:]])
        user, (code, trial) = f"sub{int(path.stem[4:]):02}", path.parent.name.split("_")
        yield user, {"user": user}, rows, MOTIONSENSE_CODES.index(code), int(trial)


def myo_readings(download: Path) -> Iterator[Piece]:
    """USER-SESSION/GESTURE.txt, for the right hand. A few lines are malformed."""
    sessions = defaultdict(list)
    for folder in download.rglob("_readings_right_hand/*-*"):
        user, session = folder.name.split("-")
        sessions[user].append((int(session), folder))
    for user, folders in sessions.items():
        for session, folder in sorted(folders)[:MYO_SESSIONS_KEPT]:
            tags = {"user": user, "session": str(session)}
            for path in sorted(folder.glob("[0-7].txt")):
                lines = filter(MYO_LINE.fullmatch, path.read_text().split())
                table = np.loadtxt(lines, np.int8, delimiter=",")
                yield f"right_{user}_s{session}", tags, table[:, :8], table[:, 8], int(path.stem)


def ninapro_db1_e1(download: Path) -> Iterator[Piece]:
    for path in sorted(download.rglob("S*_A1_E1.mat")):
        contents, user = scipy.io.loadmat(path), f"s{int(path.name.split('_')[0][1:]):02}"
        yield user, {"user": user}, contents["emg"], contents["restimulus"].ravel(), 0


READERS = {each.__name__: each for each in (dsa, motionsense, myo_readings, ninapro_db1_e1)}


def convert(name: str, download: Path, data: Path) -> None:
    files, pieces = {}, defaultdict(list)
    for stem, tags, rows, labels, segment in READERS[name](download):
        files[f"{stem}.npz"] = tags
        marks = [np.broadcast_to(each, len(rows)).astype(np.int16) for each in (labels, segment)]
        pieces[stem].append((rows.astype(np.float32), *marks))
    if not pieces:
        raise SystemExit(f"{download} holds none of {name}'s files. Give the unpacked download.")
    folder = data / name
    folder.mkdir(parents=True, exist_ok=True)
    for stem, parts in pieces.items():
        rows, labels, segments = map(np.concatenate, zip(*parts, strict=True))
        np.savez_compressed(folder / f"{stem}.npz", x=rows, label=labels, segment=segments)
    meta = {"format_version": 1, "name": name, **METAS[name], "files": files}
    (folder / "meta.json").write_text(json.dumps(meta, indent=1))
    print(f"Wrote {len(files)} recordings to {folder}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=READERS)
    parser.add_argument("download", type=Path)
    parser.add_argument("data", type=Path)
    convert(**vars(parser.parse_args()))
