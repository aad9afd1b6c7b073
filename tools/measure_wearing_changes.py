"""Missed and false changes of wearing, on real recordings spliced together.

python tools/measure_wearing_changes.py DATA_FOLDER

No label is scored, so the shipped model serves. A splice has no moment with the pad
off the arm: it is the hardest case, a pad that slips or is put back unseen.
"""

import argparse
from collections import defaultdict
from itertools import permutations
from pathlib import Path

import numpy as np

from edgeadapt.offline import load_model
from edgeadapt.training.angle.public_set import SIX_CHANNELS, TWO_CHANNELS, read_collection
from edgeadapt.training.angle.strokes import stiffened

CALIBRATION_ROWS = 1000
AFTER_S = 60
OTHER_RANGES_DEG = [(None, 60), (None, 80), (None, 100), (40, 90)]


def outcome_of(recording, later_rows):
    """When the wearing ends, counted from the end of its calibration.

    If it goes on, instead how far its angles lie from those of a fresh calibration.
    """
    signal, rows = recording.signal, recording.rows[:CALIBRATION_ROWS]
    # Unnamed channels go by their number, so six of them are read as six.
    unnamed = [f"s{index}" for index in range(len(signal.channels))]
    model = load_model(channels=unnamed, rate_hz=signal.rate_hz)
    stale = model.calibrate(rows).predict(np.concatenate([rows, later_rows]))
    for each in stale.occurrences:
        if each.kind in ("moved", "removed"):
            return "ended_s", (each.row - len(rows)) / signal.rate_hz
    fresh = model.calibrate(later_rows[:CALIBRATION_ROWS]).predict(later_rows)
    return "apart_deg", np.nanmean(np.abs(stale.flexion_deg[len(rows) :] - fresh.flexion_deg))


def a_minute_of(recording):
    rows = round(AFTER_S * recording.signal.rate_hz)
    return np.resize(recording.rows, (rows, recording.rows.shape[1]))


def trials(flexion, sports):
    """Pairs of a kind of trial and its outcome."""
    for recording in sports:
        yield (
            "Same wearing: the rest of a sports recording",
            outcome_of(recording, recording.rows[CALIBRATION_ROWS:]),
        )
    for recording in flexion:
        ranges = [recording, *(stiffened(recording, *ends) for ends in OTHER_RANGES_DEG)]
        for earlier in ranges:
            for later in ranges:
                yield (
                    "Same wearing: the same or another range",
                    outcome_of(earlier, a_minute_of(later)),
                )
    for earlier, later in permutations(flexion, 2):
        # The names give the pad's turn round the arm, as in c-5_l2.
        turn = abs(int(earlier.name.split("_")[0][1:]) - int(later.name.split("_")[0][1:]))
        kind = f"Changed: turned by {turn}" if turn else "Changed: only slid along the arm"
        yield kind, outcome_of(earlier, a_minute_of(later))
    for earlier, later in permutations(sports, 2):
        kind = "sports, same wearer" if earlier.wearer == later.wearer else "sports, another wearer"
        yield f"Changed: {kind}", outcome_of(earlier, a_minute_of(later))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds elbow/")
    data = parser.parse_args().data
    collections = [read_collection(data, name).values() for name in ("flexion", "sports")]
    for channels in (TWO_CHANNELS, SIX_CHANNELS):
        outcomes = defaultdict(list)
        selected = ([each.select(channels) for each in recordings] for recordings in collections)
        for kind, outcome in trials(*selected):
            outcomes[kind].append(outcome)
        print(f"Channels {', '.join(channels)}")
        for kind, each in sorted(outcomes.items()):
            ended_s = [value for name, value in each if name == "ended_s"]
            apart_deg = [value for name, value in each if name == "apart_deg"]
            delay = f", after a median {np.median(ended_s):.0f} s" if ended_s else ""
            rest = (
                f"; the rest {np.mean(apart_deg):.0f} degrees from a fresh one" if apart_deg else ""
            )
            print(f"  {kind:48} ended {len(ended_s):3} of {len(each):3}{delay}{rest}")


if __name__ == "__main__":
    main()
