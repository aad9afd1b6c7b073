"""Measured and remembered scales, and the model `stretch`, on real recordings."""

from dataclasses import replace

import numpy as np
import pytest

from edgeadapt.angle.estimator import AngleEstimator
from edgeadapt.angle.examples.correction import DENSE, TIME_CONSTANTS_S, History
from edgeadapt.angle.gauge import FAR_OUTSIDE, Gauge, Scale
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.evaluation.angle.derived import stiffened
from edgeadapt.evaluation.angle.taught import noisy_reference
from edgeadapt.formats.model_file import read_model
from edgeadapt.kinds import Request
from edgeadapt.tracking.estimator import Example
from edgeadapt.tracking.samples import Signal
from edgeadapt.training.angle.public_set import read_knee


@pytest.fixture(scope="module")
def stretch():
    return read_model("stretch")


@pytest.fixture(scope="module")
def knees(recordings):
    return read_knee(recordings)


def reference(recording, rows=None, fresh=False):
    return replace(noisy_reference(recording, np.random.default_rng(1), rows), fresh=fresh)


def calibrated(model, recording, examples, rows=None, **request):
    """The summary, and the estimates of the whole recording."""
    estimator = AngleEstimator(model, recording.signal)
    calibration = estimator.calibrate(recording.rows[:rows], Request(**request), examples)
    return calibration.summary, estimator.track(calibration).estimate(recording.rows).values


def measured(model, recording, rows=None):
    """The summary, and the errors and uncertainties after the reference has ended."""
    rows = rows or len(recording.rows) // 2
    summary, values = calibrated(model, recording, [reference(recording, rows, True)], rows)
    return summary, np.abs(values[:, 0] - recording.flexion_deg)[rows:], values[rows:, 1]


def gauge_for(model, recording):
    estimator = AngleEstimator(model, recording.signal)
    examples = [reference(recording, fresh=True)]
    arrays = estimator.calibrate(recording.rows, Request(), examples).arrays
    method = estimator.preferred.method
    return Gauge(method, Scale.from_arrays(arrays, method), estimator.joint), arrays[
        "channel_scale"
    ]


@pytest.mark.parametrize("limits", [None, (None, 45), (40, 90)])
def test_four_bends_with_a_reference_measure_any_range(stretch, flexion, limits):
    wearings = [stiffened(each, *limits) if limits else each for each in flexion.values()]
    summaries, errors_deg, bounds_deg = zip(*(measured(stretch, w) for w in wearings), strict=True)
    assert {each["scale_source"] for each in summaries} == {"measured"}
    errors_deg, bounds_deg = np.concatenate(errors_deg), np.concatenate(bounds_deg)
    assert np.isnan(errors_deg).mean() < 0.04
    assert np.nanmean(errors_deg) < 4.5
    assert 0.85 < (errors_deg < bounds_deg).mean() < 0.985
    for summary, wearing in zip(summaries, wearings, strict=True):
        true_deg = np.percentile(wearing.flexion_deg[: len(wearing.rows) // 2], 99)
        assert abs(summary["high_deg"] - true_deg) < 1.5 * summary["high_error_deg"]


@pytest.mark.parametrize(
    "units",
    [[1, 1, 1, 1, 1], [-1e4] * 5, [1e-6, -300, 2, -1, 4e5], [0, 0, -1e-3, 0, 0], [-3, 7] * 8],
    ids=["as recorded", "falling", "mixed", "one working", "sixteen"],
)
def test_stretch_reads_any_channels_of_either_sign_in_any_units(stretch, knees, units):
    knee = knees["g2_half_squat_2"]
    rows = knee.rows[:6000, np.arange(len(units)) % 5] * units
    signal = Signal(tuple(map(str, range(len(units)))), 100, "ohm", joint="knee")
    knee = replace(knee, rows=rows, flexion_deg=knee.flexion_deg[:6000], signal=signal)
    assert measured(stretch, knee, 3000)[1].mean() < 4


def test_stretch_has_limits_and_needs_to_be_taught(stretch, flexion):
    with pytest.raises(EdgeAdaptError, match="up to 16 channels"):
        AngleEstimator(stretch, Signal(tuple(map(str, range(17))), 50))
    with pytest.raises(CalibrationRefused, match="--reference"):
        calibrated(stretch, flexion["c5_l0"], [])
    with pytest.raises(EdgeAdaptError, match="two poses"):
        calibrated(stretch, flexion["c5_l0"], [], poses_deg=(90,))
    with pytest.raises(CalibrationRefused, match="which way"):
        calibrated(stretch, flexion["c5_l0"], [], range_deg=(10, 140))
    _, values = calibrated(stretch, flexion["c5_l0"], [], range_deg=(10, 140), prompted=True)
    assert np.abs(values[:, 0] - flexion["c5_l0"].flexion_deg).mean() < 15


def test_beyond_the_taught_range_the_uncertainty_grows_and_then_there_is_no_angle(stretch, flexion):
    full = flexion["c5_l-1"]
    gauge, scale = gauge_for(stretch, stiffened(full, None, 60))
    flexion_deg, uncertainty_deg, _ = gauge.read(full.rows * scale).T
    within, beyond = full.flexion_deg < 55, (full.flexion_deg > 70) & np.isfinite(flexion_deg)
    assert np.isfinite(flexion_deg[within]).all()
    assert uncertainty_deg[beyond].mean() > 2 * uncertainty_deg[within].mean()
    assert np.median(flexion_deg[beyond]) > 65
    assert np.isnan(flexion_deg[full.flexion_deg > 125]).all()
    assert gauge.reason == FAR_OUTSIDE


def test_blocks_and_missing_readings_make_no_difference(stretch, flexion):
    recording, rng = flexion["c0_l-1"], np.random.default_rng(0)
    (whole, scale), (in_blocks, _) = (gauge_for(stretch, recording) for _ in range(2))
    rows = recording.rows * scale
    rows[200:330, 3] = rows[400:410] = np.nan
    expected = whole.read(rows)
    blocks = np.split(rows, np.unique(rng.integers(1, len(rows), 150)))
    np.testing.assert_allclose(np.vstack([*map(in_blocks.read, blocks)]), expected, atol=0.02)
    assert np.isnan(expected[400:410]).all()
    errors_deg = np.abs(expected[:, 0] - recording.flexion_deg)
    assert (errors_deg < expected[:, 1])[200:330].mean() > 0.85


def test_moving_averages_match_their_recurrence():
    rows = np.random.default_rng(0).normal(size=(150, 3))
    average, expected = np.tile(rows[0], (len(TIME_CONSTANTS_S), 1)), []
    for row in rows:
        average = row + (average - row) * np.exp(-1 / (50 * TIME_CONSTANTS_S))[:, None]
        expected.append(average)
    np.testing.assert_allclose(History(50).averages(rows), np.stack(expected, axis=1), atol=1e-12)
    assert len(DENSE.linear.overall) == len(TIME_CONSTANTS_S)


def test_velocity_follows_a_measured_angle(elbow, flexion):
    recording = flexion["c0_l1"]
    _, values = calibrated(elbow, recording, [reference(recording, fresh=True)])
    true_deg_s = np.gradient(recording.flexion_deg) * 50
    assert np.abs(values[2:, 2] - true_deg_s[:-2]).mean() < 0.2 * np.abs(true_deg_s).mean()


def test_a_pad_that_has_not_moved_keeps_its_fit_but_claims_no_measurement(stretch, flexion):
    errors_deg = []
    for wearing in flexion.values():
        half, estimator = len(wearing.rows) // 2, AngleEstimator(stretch, wearing.signal)
        later = estimator.calibrate(wearing.rows[half:], Request(), [reference(wearing, half)])
        assert later.summary["scale_source"] == "remembered"
        assert "measured" not in later.verdict
        flexion_deg = estimator.track(later).estimate(wearing.rows).values[:, 0]
        errors_deg.append(np.nanmean(np.abs(flexion_deg - wearing.flexion_deg)[half:]))
    assert np.mean(errors_deg) < 4.5


def test_only_examples_from_the_same_recording_measure_it(stretch, flexion):
    wearings = list(flexion.values())
    for index, wearing in enumerate(wearings):
        own, other = reference(wearing, len(wearing.rows) // 2), reference(wearings[index - 1])
        assert calibrated(stretch, wearing, [own])[0]["scale_source"] == "measured"
        assert calibrated(stretch, wearing, [own], live=True)[0]["scale_source"] == "remembered"
        for later, example in ((wearing, other), (stiffened(wearing, None, 60), own)):
            assert calibrated(stretch, later, [example])[0]["scale_source"] == "remembered"


def test_examples_at_another_rate_and_in_another_order_give_the_same(elbow, flexion):
    earlier, later = flexion["c0_l-2"], flexion["c5_l0"]
    example = reference(earlier)
    signal = Signal(tuple(name.upper() for name in earlier.signal.channels[::-1]), 100)
    other = Example("", example.rows[:, ::-1].repeat(2, 0), signal, example.truth.repeat(2))
    expected = calibrated(elbow, later, [example])[1]
    np.testing.assert_allclose(calibrated(elbow, later, [other])[1], expected)


@pytest.mark.parametrize(("taught_deg", "later_deg"), [(45, 80), (60, 100), (80, 135)])
def test_examples_do_not_hide_a_recovery(stretch, flexion, taught_deg, later_deg):
    names, gains_deg = ["c0_l-1", "c0_l-2", "c0_l1", "c5_l-1", "c5_l-2", "c5_l0"], []
    for earlier, later in zip(names, np.roll(names, 1), strict=True):
        example = reference(stiffened(flexion[earlier], None, taught_deg))
        summary, _ = calibrated(stretch, stiffened(flexion[later], None, later_deg), [example])
        assert summary["scale_source"] == "remembered"
        gains_deg.append(summary["high_deg"] - taught_deg)
    assert min(gains_deg) > 0.4 * (later_deg - taught_deg)
    assert np.mean(gains_deg) > 0.75 * (later_deg - taught_deg)


@pytest.mark.parametrize("movements", ["flexion", "sports"])
def test_examples_do_not_spoil_a_model_that_knows_the_wearer(elbow, movements, request):
    wearings, changes_deg = list(request.getfixturevalue(movements).values()), []
    wearings = [
        replace(each, rows=each.rows[:1000], flexion_deg=each.flexion_deg[:1000])
        for each in wearings
    ]
    for index, wearing in enumerate(wearings):
        own = [n for n, each in enumerate(wearings) if each.wearer == wearing.wearer]
        without, with_examples = (
            np.nanmean(np.abs(calibrated(elbow, wearing, examples)[1][:, 0] - wearing.flexion_deg))
            for examples in ([], [reference(wearings[own[own.index(index) - 2]])])
        )
        changes_deg.append(with_examples - without)
    assert np.mean(changes_deg) < 0.2
    assert max(changes_deg) < 1.5


def test_a_knee_remembers_a_deep_curl_when_it_makes_a_shallow_one(stretch, knees):
    deep, shallow = knees["g4_curl90_1"], knees["g4_curl45_1"]
    shallow = replace(shallow, rows=shallow.rows[:6000])
    summary, values = calibrated(stretch, shallow, [reference(deep, 3000)], 3000)
    assert summary["scale_source"] == "remembered"
    assert np.abs(values[:, 0] - shallow.flexion_deg[:6000]).mean() < 7


def test_a_stated_range_uses_the_wearers_own_curve(stretch, flexion):
    wearing, ends_deg = flexion["c0_l-1"], (18, 139)
    errors_deg = [
        np.abs(values[:, 0] - wearing.flexion_deg).mean()
        for examples in ([], [reference(flexion["c5_l0"])])
        for _, values in [calibrated(stretch, wearing, examples, range_deg=ends_deg, prompted=True)]
    ]
    assert errors_deg[1] < 0.8 * errors_deg[0]


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("fault", ["shuffled", "empty", "still", "other channels"])
def test_examples_that_teach_nothing_are_not_believed(elbow, flexion, fault, fresh):
    wearing = flexion["c5_l0"]
    example = reference(wearing, fresh=fresh)
    example = {
        "shuffled": replace(example, truth=np.random.default_rng(0).permutation(example.truth)),
        "empty": replace(example, truth=example.truth * np.nan),
        "still": replace(example, truth=example.truth * 0 + 30),
        "other channels": replace(
            example, signal=Signal(tuple("abcde"), 50), rows=wearing.rows[:, :5]
        ),
    }[fault]
    if fresh:
        with pytest.raises(CalibrationRefused, match="cannot be used"):
            calibrated(elbow, wearing, [example])
    else:
        estimator = AngleEstimator(elbow, wearing.signal)
        calibration = estimator.calibrate(wearing.rows, Request(), [example])
        assert calibration.summary["scale_source"] == "inferred"
        assert "An example is left out" in calibration.verdict


def test_a_fidget_is_not_taken_for_the_bends_that_were_taught(stretch, knees):
    knee = knees["g4_curl90_1"]
    fidget = replace(knee, rows=knee.rows[:3000] * 0.03)
    with pytest.raises(CalibrationRefused, match="far smaller"):
        calibrated(stretch, fidget, [reference(knee, 3000)])
