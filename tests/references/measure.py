"""How close the references come to optical angles, and how often a wrong one is refused.

python -m tests.references.measure DATA
"""

import sys
from itertools import permutations
from pathlib import Path

import numpy as np

from edgeadapt.errors import CalibrationRefused
from edgeadapt.formats.tables.reader import read_table
from edgeadapt.kinds import Request
from edgeadapt.offline import align
from tests.references.test_prompted import CHANNELS, elbow, knee, with_phone


def report(title, trial, cases):
    errors_deg = []
    for case in cases:
        try:
            aligned, true_deg = trial(*case)
            errors_deg.append(np.nanmean(np.abs(aligned.flexion_deg - true_deg)))
        except CalibrationRefused:
            pass
    errors = (
        f"; mean error {np.mean(errors_deg):.1f}, worst {max(errors_deg):.1f}" if errors_deg else ""
    )
    print(f"{title}: {len(errors_deg)} of {len(cases)} accepted{errors}")


def prompted_knee(path, imu_path=None):
    start_deg = float(np.median(np.load(path)["flexion_deg"][:50]))
    return knee(path, 0, Request(reference=("a",), start_deg=start_deg), imu_path=imu_path)


def recorded_knee(path, imu_path):
    own, other = np.load(path), np.load(imu_path)
    imu, start_deg = np.hstack([other["acc"], other["gyro"]])[1000:], other["flexion_deg"][1000]
    rates = {"rate_hz": 100, "reference_rate_hz": 100}
    return align(own["stretch"], imu, start_deg=start_deg, joint="knee", **rates), own[
        "flexion_deg"
    ]


def by_phone(own, other):
    count = min(len(own), len(other))
    aligned, phones_deg = with_phone(own[:count, :6], 180 - other[:count, 6], grip=(5, 20, 10))
    return aligned, np.concatenate([phones_deg[:-count], 180 - own[:count, 6]])


def main(data):
    for exercise in ("curl", "seated_extension", "half_squat", "leg_lift"):
        paths = sorted(data.glob(f"knee/*{exercise}*.npz"))
        report(f"One IMU, {exercise}, 30 s", prompted_knee, [(each,) for each in paths])
    for task in ("full_bends", "small_bends", "drinking", "box_off_shelf", "circles"):
        report(f"Two IMUs, {task}", elbow, [(data / f"elbow_imu/{task}.npz",)])
    paths = sorted(data.glob("elbow/flexion/*.csv"))
    pads = [read_table(each, [*CHANNELS, "angle"]).values for each in paths]
    report("A simulated phone", by_phone, [(each, each) for each in pads])
    report("A simulated phone, of another wearing", by_phone, list(permutations(pads, 2)))
    curls = sorted(data.glob("knee/*curl*.npz"))
    others = [(each, curls[index - step]) for index, each in enumerate(curls) for step in (1, 2, 9)]
    report("One IMU, of another recording of curls", prompted_knee, others)
    report("align, curls", recorded_knee, [(each, each) for each in curls])
    report("align, another recording of curls", recorded_knee, others)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
