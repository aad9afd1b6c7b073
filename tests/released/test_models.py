"""Model files and calibrations that 0.1.0 wrote go on giving the values that they gave."""

import json

import numpy as np
import pytest

from edgeadapt.estimators import bind_estimator
from edgeadapt.formats.model_file import read_model
from edgeadapt.kinds import Request
from edgeadapt.store.database import reading
from edgeadapt.store.tables.calibrations import read_calibration
from edgeadapt.store.tables.wearings import read_sources
from tests.released.conftest import FROZEN

MODELS = ("angle-default", "angle-paper", "activity-imu", "activity-paper")


@pytest.fixture(params=MODELS)
def stored(request, state_dir):
    """The estimator, and its accepted calibrations with their snapshots. Each has a sensor."""
    with reading(state_dir) as db:
        (source,) = (each for each in read_sources(db).values() if each.sensor == request.param)
        rows = db.execute(
            "SELECT id, snapshot FROM calibrations LEFT JOIN snapshots ON calibration_id = id"
            " WHERE sensor = ? AND outcome = 'accepted'",
            (source.sensor,),
        ).fetchall()
        accepted = [(read_calibration(db, row[0], 0), json.loads(row[1])) for row in rows]
    assert accepted
    model = read_model(FROZEN / f"{source.sensor}.safetensors")
    return bind_estimator(model, source.signal), accepted


def released(name):
    with np.load(FROZEN / "tracked.npz") as arrays:
        return arrays[name].astype(float)


def agreement(estimator, calibration, snapshot, ended, tolerance):
    """The share of 0.1.0's estimates that are given again."""
    expected = released(f"estimates_{ended.calibration_id}")
    tracker = estimator.track(calibration, snapshot)
    values = tracker.estimate(released(f"rows_{ended.sensor}")).values[:, 0]
    known = expected >= 0 if ended.kind == "activity" else np.isfinite(expected)
    assert known.mean() > 0.5
    return np.mean(np.abs(values - expected)[known] <= tolerance)


def test_a_stored_calibration_tracks_to_the_same_values(stored):
    estimator, accepted = stored
    for ended, snapshot in accepted:
        assert ended.model_digest == estimator.model.digest
        assert ended.calibration.version == 1
        tolerance = 1.0 if ended.kind == "angle" else 0
        assert agreement(estimator, ended.calibration, snapshot, ended, tolerance) > 0.97


def test_a_model_file_calibrates_afresh_and_beside_a_stored_calibration(stored):
    estimator, accepted = stored
    ended, _ = accepted[0]
    rows = released(f"rows_{ended.sensor}")
    fresh = estimator.calibrate(rows, Request(), ended.taught)
    tolerance = 10.0 if ended.kind == "angle" else 0
    assert agreement(estimator, fresh, None, ended, tolerance) > 0.8
    assert not estimator.has_moved(ended.calibration, fresh)
