from dataclasses import replace

import numpy as np
import pytest

from edgeadapt.angle.estimator import AngleEstimator
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.evaluation.angle.derived import stiffened
from edgeadapt.kinds import Request
from edgeadapt.tracking.guide import Guide
from edgeadapt.tracking.samples import Signal
from edgeadapt.training.angle.public_set import SIX_CHANNELS, TWO_CHANNELS
from edgeadapt.training.angle.strokes import at_rows
from tests.angle.wearings import Worn, held, of_kind

PAD = Signal(TWO_CHANNELS, 50)
NOISE = np.random.default_rng(0).normal(size=(600, 2))


@pytest.mark.parametrize("channels", [TWO_CHANNELS, SIX_CHANNELS])
def test_every_real_wearing_is_accepted_whole_and_live(elbow, flexion, sports, channels):
    for recording in (flexion | sports).values():
        worn = Worn(elbow, recording, channels)
        guide = Guide(worn.estimator, worn.estimator.steps(Request()))
        guide.take(worn.rows)
        assert guide.evidence.enough, recording.name
        live = worn.estimator.calibrate(guide.rows, Request(), ())
        assert live.summary["bends"] >= 5
        assert live.summary["scale_source"] == "inferred"


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        (np.full((600, 2), 700.0), "never change"),
        (np.round(700 + 0.7 * NOISE), "No movement"),
        (700 + 3 * NOISE, "No movement"),
        (700 + 15 * NOISE, "too noisy"),
        (700 + 400 * NOISE, "No channel works .r1: it spikes"),
        (np.full((600, 2), np.nan), "No channel works .r1: it gives no readings"),
        (700 + NOISE + np.linspace(0, 60, 600)[:, None], "Too little movement"),
        (NOISE[:7], "7 rows are too few"),
    ],
)
def test_useless_readings_are_refused_with_the_reason(elbow, rows, reason):
    estimator = AngleEstimator(elbow, PAD)
    with pytest.raises(CalibrationRefused, match=reason):
        estimator.calibrate(rows, Request(), ())
    assert not estimator.assess(rows, prompted=True).enough


def test_real_rest_and_real_bends_under_noise_are_refused(elbow, flexion):
    rows = flexion["c0_l0"].select(TWO_CHANNELS).rows
    with pytest.raises(CalibrationRefused, match="No movement"):
        Worn(elbow, flexion["c0_l0"], rows=np.tile(rows[:50], (10, 1)))
    with pytest.raises(CalibrationRefused, match="too noisy"):
        Worn(elbow, flexion["c0_l0"], rows=rows[:600] + 22 * NOISE)


def test_unprompted_movement_has_a_higher_bar(elbow, flexion):
    estimator, recording = AngleEstimator(elbow, PAD), flexion["c0_l-1"].select(TWO_CHANNELS)
    five_bends = recording.rows[:410]
    assert estimator.assess(five_bends, prompted=True).enough
    assert not estimator.assess(five_bends, prompted=False).enough
    assert estimator.assess(recording.rows, prompted=False).enough


def test_long_rests_around_the_bends_change_little(elbow, flexion):
    worn = Worn(elbow, flexion["c5_l0"])
    rest = held(worn.recording, 16, 300)
    rested = Worn(elbow, flexion["c5_l0"], rows=np.concatenate([rest, worn.rows, rest]))
    assert np.abs(rested.flexion_deg() - worn.flexion_deg()).mean() < 2


def test_the_resting_level_makes_no_difference(elbow, flexion):
    recording = flexion["c0_l1"]
    raised = replace(recording, rows=recording.rows + np.linspace(300, 2000, 6))
    expected = Worn(elbow, recording).flexion_deg()
    np.testing.assert_allclose(Worn(elbow, raised).flexion_deg(), expected, atol=0.01)


@pytest.mark.parametrize("rate_hz", [25, 100, 200])
def test_the_sample_rate_makes_little_difference(elbow, flexion, rate_hz):
    recording = flexion["c0_l-2"]
    rows = np.arange(0, len(recording.rows) - 1, 50 / rate_hz)
    signal = replace(recording.signal, rate_hz=rate_hz)
    resampled = replace(recording, rows=at_rows(recording.rows, rows), signal=signal)
    expected = at_rows(Worn(elbow, recording).flexion_deg(), rows)
    assert np.abs(Worn(elbow, resampled).flexion_deg() - expected).mean() < 1.5


def test_scattered_empty_cells_are_bridged(elbow, flexion):
    recording = flexion["c5_l-1"]
    holes = np.random.default_rng(0).random(recording.rows.shape) < 0.05
    holed = Worn(elbow, replace(recording, rows=np.where(holes, np.nan, recording.rows)))
    assert np.abs(holed.flexion_deg() - Worn(elbow, recording).flexion_deg())[30:].mean() < 1.5


@pytest.mark.parametrize("dead", [np.nan, 0.0, 1023.0])
def test_a_dead_channel_is_left_out_and_reported(elbow, flexion, dead):
    recording = flexion["c0_l-1"]
    rows = recording.rows.copy()
    rows[:, 1] = dead
    worn = Worn(elbow, replace(recording, rows=rows), SIX_CHANNELS)
    assert list(worn.calibration.summary["left_out"]) == ["r2"]
    assert "r2 is left out" in worn.calibration.verdict
    assert of_kind(worn.estimate(), "channel")[0].details["channel"] == "r2"
    assert np.abs(worn.flexion_deg() - worn.true_deg).mean() < 12


@pytest.mark.parametrize("dead", [np.nan, 720.0])
def test_a_six_channel_pad_falls_back_on_its_spares(elbow, flexion, dead):
    recording = flexion["c0_l-1"]
    estimator, rows = AngleEstimator(elbow, recording.signal), recording.rows.copy()
    whole = estimator.calibrate(rows, Request(), ())
    assert list(whole.summary["snr_db"]) == ["r1", "r6"]
    rows[:, 5] = dead
    spared = estimator.calibrate(rows, Request(), ())
    assert list(spared.summary["left_out"]) == ["r6"]
    estimates = estimator.track(spared).estimate(rows)
    assert np.abs(estimates.values[:, 0] - recording.flexion_deg).mean() < 15
    assert not estimator.has_moved(whole, spared)


@pytest.mark.parametrize("dead", [np.nan, 720.0])
def test_a_two_channel_pad_can_lose_its_weak_channel_but_not_its_strong_one(elbow, flexion, dead):
    for recording in flexion.values():
        recording = recording.select(TWO_CHANNELS)
        is_weak = np.arange(2) == recording.rows.std(axis=0).argmin()
        worn = Worn(elbow, replace(recording, rows=np.where(is_weak, dead, recording.rows)))
        assert np.abs(worn.flexion_deg() - worn.true_deg).mean() < 16
        with pytest.raises(CalibrationRefused, match=r"Only r. works \(r.: it"):
            Worn(elbow, replace(recording, rows=np.where(is_weak, recording.rows, dead)))


def test_the_real_dropouts_of_r5_are_left_out(elbow, sports):
    assert list(Worn(elbow, sports["b1"], SIX_CHANNELS).calibration.summary["left_out"]) == ["r5"]


def test_a_stated_range_pins_the_scale_and_narrows_the_uncertainty(elbow, flexion):
    recording = stiffened(flexion["c5_l0"], 40, 90)
    stated, inferred = Worn(elbow, recording, range_deg=(30, 110)), Worn(elbow, recording)
    assert stated.calibration.summary["scale_source"] == "stated"
    assert "from 30 to 110 degrees of flexion (stated)" in stated.calibration.verdict
    assert np.percentile(stated.flexion_deg(), [1, 99]) == pytest.approx([30, 110], abs=4)
    true = Worn(elbow, recording, range_deg=(40, 90))
    assert true.estimate().values[:, 1].mean() < 0.9 * inferred.estimate().values[:, 1].mean()


def test_an_adaptation_is_applied_only_if_it_helps_on_rows_kept_aside(elbow, flexion):
    def with_bar(min_improvement):
        settings = elbow.header.settings
        adaptation = {"epochs": 3, "max_batches": 2, "learning_rate": 0.01}
        adaptation["min_improvement"] = min_improvement
        header = elbow.header.model_copy(update={"settings": settings | {"adaptation": adaptation}})
        return [Worn(replace(elbow, header=header), each).calibration for each in flexion.values()]

    eager, strict = with_bar(0.0), with_bar(0.99)
    assert any(each.summary["tuned_by_discrepancy"] for each in eager)
    for tuned, kept in zip(eager, strict, strict=True):
        assert not kept.summary["tuned_by_discrepancy"]
        unchanged = np.array_equal(tuned.arrays["gain"], kept.arrays["gain"])
        assert unchanged != tuned.summary["tuned_by_discrepancy"]


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        (Request(teach=("a", "b")), "cannot be taught"),
        (Request(range_deg=(40, 178)), "not a flexion"),
        (Request(range_deg=(40, 43)), "further apart"),
        (Request(range_deg=(90, 10)), "smaller flexion"),
        (Request(poses_deg=(0, 30, 60, 90, 120)), "at most 4"),
        (Request(poses_deg=(90, 90)), "further apart"),
        (Request(poses_deg=(float("nan"),)), "not a flexion"),
        (Request(range_deg=(0, 90), poses_deg=(0, 90)), "Give only one"),
    ],
)
def test_requests_that_make_no_sense_are_refused(elbow, request_, reason):
    with pytest.raises(EdgeAdaptError, match=reason):
        AngleEstimator(elbow, PAD).steps(request_)


def test_a_model_that_does_not_fit_is_refused(elbow):
    for signal, reason in [
        (Signal(("a", "b", "c"), 50), "does not fit the channels"),
        (Signal(TWO_CHANNELS, 5), "need a rate"),
        (Signal(TWO_CHANNELS, 50, "g"), "reads counts"),
    ]:
        with pytest.raises(EdgeAdaptError, match=reason):
            AngleEstimator(elbow, signal)
    with pytest.raises(EdgeAdaptError, match="do not match its settings"):
        AngleEstimator(replace(elbow, weights={}), PAD)
    with pytest.raises(EdgeAdaptError, match=r"not a usable angle model: .*network"):
        AngleEstimator(replace(elbow, header=elbow.header.model_copy(update={"settings": {}})), PAD)
