"""How often an untaught activity is called `unknown`: python tools/measure_unknown.py DATA

The shipped `imu` and `emg`, on the people who were left out of their training. In each recording,
each class in turn goes untaught, and the others are taught from their first ten windows.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from build_activity_models import MODELS

from edgeadapt.activity.estimator import ActivityEstimator
from edgeadapt.evaluation.activity.protocols import PROTOCOLS
from edgeadapt.evaluation.activity.trials import Cutting
from edgeadapt.formats.model_file import read_model
from edgeadapt.kinds import UNKNOWN_CLASS_INDEX, Request
from edgeadapt.tracking.estimator import Calibration, Example
from edgeadapt.training.activity.public_sets import load_public_set

SHOTS = 10


def unknown_share(
    estimator: ActivityEstimator, calibration: Calibration, stretches: Sequence[Example]
) -> float:
    """Of the rows that get an answer, with each stretch streamed on its own."""
    answers = np.concatenate(
        [estimator.track(calibration).estimate(each.rows).values[:, 0] for each in stretches]
    )
    return float(np.mean(answers[np.isfinite(answers)] == UNKNOWN_CLASS_INDEX))


def measure(model_name: str, data_folder: Path) -> None:
    protocol, model = PROTOCOLS[f"guided-{model_name}"], read_model(model_name)
    left_out = MODELS[model_name][1][protocol.public_set]
    shares: dict[str, list[float]] = {}
    for recording in load_public_set(data_folder, protocol.public_set):
        if recording.tags["user"] not in left_out:
            continue
        estimator = ActivityEstimator(model, recording.signal)
        cutting = Cutting(estimator.cutter.window_s, protocol.settle_s)
        shown, scored = cutting.split(cutting.stretches(recording), SHOTS)
        classes = tuple(dict.fromkeys(each.label for each in shown))
        for untaught in classes:
            request = Request(teach=tuple(name for name in classes if name != untaught))
            examples = [each for each in shown if each.label != untaught]
            calibration = estimator.calibrate(examples[0].rows, request, examples)
            asked = [each for each in scored if each.label == untaught]
            shares.setdefault(untaught, []).append(unknown_share(estimator, calibration, asked))
    for name, values in shares.items():
        spread = f"{min(values):.0%} to {max(values):.0%} in {len(values)} recordings"
        print(f"{model_name:4}{name:20}{np.mean(values):5.0%}  ({spread})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public recordings")
    data_folder = parser.parse_args().data
    for model_name in ("imu", "emg"):
        measure(model_name, data_folder)


if __name__ == "__main__":
    main()
