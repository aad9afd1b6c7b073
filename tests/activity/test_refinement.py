import threading

import numpy as np
import pytest

from edgeadapt.activity import self_teaching
from edgeadapt.compute.cancellation import cancelled_by
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.evaluation.activity.report import summarise
from edgeadapt.evaluation.activity.runs import Plan, run_target
from edgeadapt.formats.model_file import read_model
from edgeadapt.training.activity.recordings import Layout, load_recordings
from tests.activity.made_up import (
    ARMBAND,
    GESTURES,
    IMU,
    bound,
    examples_of,
    gesturing,
    in_turn,
    moving,
    teach,
    usual_answer,
)

EXAMPLES = examples_of(gesturing, ["rest", "flex", "pinch"], 3, ARMBAND)
ROWS = in_turn(gesturing, GESTURES, 8)


@pytest.fixture(scope="module")
def emg():
    return bound("emg", ARMBAND)


def test_replay_improves_on_two_examples_of_a_real_set_that_the_model_never_saw(recordings):
    wrists = load_recordings(
        sorted((recordings / "shoulder").glob("p02_*.npz")), Layout(IMU.channels)
    )
    results = list(run_target("exercises", read_model("imu"), wrists, Plan([2], 1, live=False)))
    [row] = summarise(results)["results"]
    assert row["replayed"]["dropped"] == 0
    assert row["replayed"]["gain"] > 0.03


def test_it_changes_the_encoder_repeatably_and_leaves_untaught_gestures_unknown(emg):
    first = teach(emg, EXAMPLES)
    refined, again = (emg.refiner.refine(first, ROWS, EXAMPLES) for _ in range(2))
    assert (first.summary["replay_kept"], refined.summary["replay_kept"]) == (False, True)
    assert not np.allclose(
        refined.arrays["encoder/output.matrix"], emg.model.weights["output.matrix"]
    )
    assert all(np.array_equal(array, again.arrays[name]) for name, array in refined.arrays.items())
    assert not emg.has_moved(first, refined)
    for name in GESTURES:
        expected = name if name in first.classes else "unknown"
        assert usual_answer(emg, refined, gesturing(name, 1, seed=2)) == expected


def test_a_replay_whose_labels_go_wrong_is_dropped(emg, monkeypatch):
    spread_labels = self_teaching._spread_labels
    monkeypatch.setattr(
        self_teaching, "_spread_labels", lambda *given: spread_labels(*given)[:, [0, 2, 1, 3]]
    )
    with pytest.raises(CalibrationRefused, match="dropped"):
        emg.refiner.refine(teach(emg, EXAMPLES), ROWS, EXAMPLES)


@pytest.mark.parametrize(
    ("rows", "complaint"), [(ROWS[:1000], "too little"), (ROWS * (np.arange(8) != 2), "faulty")]
)
def test_too_few_rows_or_a_faulty_electrode_are_not_replayed(emg, rows, complaint):
    with pytest.raises(CalibrationRefused, match=complaint):
        emg.refiner.refine(teach(emg, EXAMPLES), rows, EXAMPLES)


def test_it_waits_for_movement_and_the_published_method_has_none():
    refiner = bound("imu", IMU).refiner
    assert not refiner.has_enough(moving("walk", 120))
    assert not refiner.has_enough(moving("sit", 1800))
    assert refiner.has_enough(in_turn(moving, ["sit", "walk"], 600))
    assert bound("imu", IMU, head="linear").refiner is None


def test_it_stops_when_cancelled(emg):
    first, cancelled = teach(emg, EXAMPLES), threading.Event()
    cancelled.set()
    with cancelled_by(cancelled), pytest.raises(EdgeAdaptError, match="cancelled"):
        emg.refiner.refine(first, ROWS, EXAMPLES)
