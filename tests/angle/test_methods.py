"""The shipped model of the paper's method. It has seen every recording, so this is behaviour."""

from threading import Event

import numpy as np
import pytest

from edgeadapt.angle.discrepancy.adaptation import cut_batches, discrepancy
from edgeadapt.angle.method import load_method
from edgeadapt.angle.survey import survey
from edgeadapt.compute.cancellation import cancelled_by
from edgeadapt.compute.numpy_backend import NumpyBackend
from edgeadapt.errors import EdgeAdaptError
from edgeadapt.evaluation.angle.derived import stiffened
from edgeadapt.evaluation.angle.folds import with_settings
from edgeadapt.formats.model_file import read_model
from edgeadapt.training.angle.public_set import TWO_CHANNELS
from tests.angle.wearings import Worn


@pytest.fixture(scope="module")
def model():
    return read_model("elbow-lstm")


def test_it_adapts_alike_at_any_resting_level(model, flexion):
    worn = Worn(model, flexion["c0_l1"])
    raised = worn.rows + np.array([2500, -400])
    assert worn.calibration.summary["tuned_by_discrepancy"]
    assert np.abs(worn.flexion_deg() - worn.true_deg).mean() < 7.32
    flexion_deg = Worn(model, flexion["c0_l1"], rows=raised).flexion_deg(raised)
    np.testing.assert_allclose(flexion_deg, worn.flexion_deg(), atol=0.05)


def test_it_does_not_stretch_a_stiff_elbow(model, flexion):
    worn = Worn(model, stiffened(flexion["c0_l1"], None, 60))
    assert worn.calibration.summary["high_deg"] == pytest.approx(60, abs=15)


def test_the_steps_lower_the_discrepancy(model, flexion):
    method = load_method(model, 2, 50)
    bends = survey(flexion["c5_l0"].select(TWO_CHANNELS).rows, 50, method.typical_span)
    adaptation, start = method.settings.adaptation, method.fit(bends)

    def loss(fit):
        return sum(
            discrepancy(
                NumpyBackend(),
                adaptation,
                method.regress(fit, each.inputs, each.present)[:-1],
                each.lags,
            )
            for each in cut_batches(method, adaptation, fit, bends)
        )

    assert loss(method.tune(start, bends)) < loss(start)


def test_a_cancelled_calibration_stops(model, flexion):
    (cancelled := Event()).set()
    with cancelled_by(cancelled), pytest.raises(EdgeAdaptError, match="cancelled"):
        Worn(model, flexion["c0_l1"])


@pytest.mark.parametrize(("method", "reason"), [("dense", "goes with"), ("newer", "method")])
def test_a_header_that_names_another_method_is_refused(model, method, reason):
    with pytest.raises(EdgeAdaptError, match=f"not a usable angle model.*{reason}"):
        load_method(with_settings(model, {"method": method}), 2, 50)
