import json

import numpy as np
import pytest

from edgeadapt.angle.survey import mend
from edgeadapt.evaluation.angle.derived import stiffened
from edgeadapt.sensors.simulated.pad import SimulatedPad
from edgeadapt.tracking.samples import Signal
from edgeadapt.training.angle.public_set import SIX_CHANNELS, TWO_CHANNELS
from edgeadapt.training.angle.recordings import Recording
from tests.angle.wearings import RATE_HZ, Worn, following, held, looped, of_kind, swinging

TEN_MINUTES_S = 600


@pytest.fixture(scope="module")
def worn(elbow, flexion):
    return Worn(elbow, flexion["c0_l-1"])


def reaching(recording, low_deg, high_deg):
    """A minute of narrow bends, with a second to get there and a second to come back."""
    lead_in = following(recording, np.linspace(20, low_deg, RATE_HZ))
    return np.concatenate([lead_in, swinging(recording, low_deg, high_deg, 60), lead_in[::-1]])


def drifting(rows, counts):
    return rows + np.linspace(0, 1, len(rows))[:, None] * counts


@pytest.mark.parametrize(("name", "channels"), [("c2", TWO_CHANNELS), ("a2", SIX_CHANNELS)])
def test_blocks_make_no_difference_through_real_drift_and_faults(elbow, sports, name, channels):
    worn = Worn(elbow, sports[name], channels, rows=sports[name].select(channels).rows[:1000])
    whole, tracker = worn.estimate(), worn.tracker()
    cuts = np.sort(np.random.default_rng(0).integers(len(worn.rows), size=700))
    parts = [tracker.estimate(part) for part in np.split(worn.rows, cuts)]
    np.testing.assert_allclose(np.vstack([each.values for each in parts]), whole.values, atol=0.01)
    assert [(each.kind, each.row) for each in whole.occurrences] == [
        (each.kind, start + each.row)
        for start, part in zip([0, *cuts], parts, strict=True)
        for each in part.occurrences
    ]


@pytest.mark.parametrize("channels", [TWO_CHANNELS, SIX_CHANNELS])
def test_without_drift_it_does_not_matter_where_tracking_began(elbow, flexion, channels):
    for recording in flexion.values():
        stream = looped(recording.select(channels).rows, 50)
        worn = Worn(elbow, recording, channels, rows=stream[130:530])
        from_the_start, from_later = worn.estimate(stream), worn.estimate(stream[337:])
        assert not of_kind(from_the_start, "moved", "removed", "channel"), recording.name
        np.testing.assert_allclose(
            from_later.values[50:, 0], from_the_start.values[387:, 0], atol=0.01, equal_nan=False
        )


@pytest.mark.parametrize(
    "ends_deg", [(22, 22), (90, 90), (25, 45), (50, 70), (60, 100), (100, 120)]
)
@pytest.mark.parametrize("calibrated_to_deg", [None, 60])
def test_ten_quiet_minutes_change_nothing(elbow, worn, ends_deg, calibrated_to_deg):
    recording = worn.recording
    if calibrated_to_deg:
        worn = Worn(elbow, stiffened(recording, None, calibrated_to_deg))
    estimates = worn.estimate(worn.rows, swinging(recording, *ends_deg, TEN_MINUTES_S), worn.rows)
    assert not of_kind(estimates, "moved", "removed", "channel")
    before, quiet, after = np.split(estimates.values[:, 0], [len(worn.rows), -len(worn.rows)])
    assert abs(quiet[-200:].mean() - quiet[100:300].mean()) < 3
    assert np.abs(after - before)[50:].max() < 3


@pytest.mark.parametrize("ends_deg", [(25, 45), (35, 60), (60, 100), (100, 120)])
@pytest.mark.parametrize("calibrated_to_deg", [None, 60])
def test_narrow_movements_pass_for_drift_in_no_wearing(elbow, flexion, ends_deg, calibrated_to_deg):
    for recording in flexion.values():
        given = stiffened(recording, None, calibrated_to_deg) if calibrated_to_deg else recording
        worn = Worn(elbow, given)
        narrow = reaching(recording.select(TWO_CHANNELS), *ends_deg)
        estimated_deg = worn.flexion_deg(worn.rows, narrow, worn.rows)
        before, _, after = np.split(estimated_deg, [len(worn.rows), -len(worn.rows)])
        assert np.abs(after - before)[50:].max() < 3, recording.name


def test_a_limited_range_is_not_stretched_later(elbow, flexion):
    peaks_deg = []
    for recording in flexion.values():
        worn = Worn(elbow, recording)
        limited = stiffened(worn.recording, None, 60).rows
        later = worn.flexion_deg(worn.rows, np.tile(limited, (20, 1)))[-len(limited) :]
        peaks_deg.append(np.percentile(later, 98))
        assert peaks_deg[-1] == pytest.approx(np.percentile(worn.flexion_deg(limited), 98), abs=3)
    assert np.abs(np.array(peaks_deg) - 60).mean() < 10


def test_a_range_that_grows_after_calibration_is_not_hidden(elbow, worn):
    stiff = Worn(elbow, stiffened(worn.recording, 40, 90), range_deg=(40, 90))
    estimates = stiff.estimate(stiff.rows, looped(worn.rows, 120))
    low_deg, high_deg = np.percentile(estimates.values[-1000:, 0], [2, 98])
    assert low_deg < 33
    assert high_deg > 115


@pytest.mark.parametrize("counts", [(60, 100), (-40, -60)])
def test_drift_is_followed_while_the_arm_bends(worn, counts):
    stream = looped(worn.rows, 300)
    estimates = worn.estimate(drifting(stream, counts))
    assert not of_kind(estimates, "moved", "removed")
    assert np.abs(estimates.values[:, 0] - worn.flexion_deg(stream))[-2000:].mean() < 4


@pytest.mark.parametrize("period_s", [4, 7])
def test_drift_is_followed_through_slow_bends(worn, period_s):
    slow = swinging(worn.recording, 22, 135, 300, period_s)
    errors_deg = worn.flexion_deg(drifting(slow, (60, 100))) - worn.flexion_deg(slow)
    assert np.abs(errors_deg[-2000:]).mean() < 5


def test_a_snapshot_carries_drift_over_a_restart(worn):
    stream, tracker = drifting(looped(worn.rows, 200), (40, 60)), worn.tracker()
    tracker.estimate(stream[:-200])
    resumed = worn.estimator.track(worn.calibration, json.loads(json.dumps(tracker.snapshot())))
    expected = tracker.estimate(stream[-200:]).values[30:, 0]
    assert np.abs(resumed.estimate(stream[-200:]).values[30:, 0] - expected).mean() < 2
    assert np.nanmean(np.abs(worn.flexion_deg(stream[-200:])[30:] - expected)) > 20


def test_a_snapshot_of_the_first_release_still_gives_its_drift(worn):
    snapshot = {"drift": [30.0, 45.0], "creep": [2.0, 3.0], "unanchored_s": 12.0}
    resumed = worn.estimator.track(worn.calibration, snapshot).estimate(
        worn.rows + np.array([32, 48])
    )
    np.testing.assert_allclose(resumed.values[:, 0], worn.flexion_deg(), atol=1)


def test_drift_off_the_curve_is_followed_at_rest_and_widens_the_uncertainty(worn):
    bend = held(worn.recording, 90, TEN_MINUTES_S)
    values = worn.estimate(worn.rows, drifting(bend, (40, 40))).values[len(worn.rows) + 100 :]
    (first_deg, first_bound, _), (last_deg, last_bound, _) = (
        values[:100].mean(0),
        values[-100:].mean(0),
    )
    assert abs(last_deg - first_deg) < last_bound
    assert last_bound > first_bound + 5


@pytest.mark.parametrize(("name", "spiky"), [("a2", slice(3290, 3900)), ("c1", slice(110, 170))])
def test_real_spikes_never_reach_the_output_as_movement(elbow, sports, name, spiky):
    worn = Worn(elbow, sports[name])
    assert worn.rows[spiky].max() > 3400
    estimates = worn.estimate()
    bridged_in_hindsight, _ = mend(worn.rows, 30, typical_span=90)
    excess_deg = (estimates.values[:, 0] - worn.flexion_deg(bridged_in_hindsight))[spiky]
    assert (excess_deg > 10).mean() < 0.01
    assert np.nanmax(estimates.values[spiky, 0]) < 135
    assert not of_kind(estimates, "moved", "removed")


def test_spikes_on_a_resting_arm_leave_the_angle_alone(worn):
    rest = held(worn.recording, 22, 20)
    spiky = rest.copy()
    spiky[100::97] += 2500
    spiky[101::97] += 300
    estimates = worn.estimate(spiky)
    assert np.abs(estimates.values[:, 0] - worn.flexion_deg(rest)).max() < 3
    assert not estimates.occurrences


@pytest.mark.parametrize("broken", [np.nan, 100.0, 705.0])
def test_a_channel_that_fails_later_is_left_out_until_it_works(elbow, flexion, broken):
    worn = Worn(elbow, flexion["c0_l-1"], SIX_CHANNELS)
    failing = looped(worn.rows, 20)
    failing[:, 1] = broken
    estimates = worn.estimate(worn.rows, failing, worn.rows)
    reports = [each.details for each in of_kind(estimates, "channel", "moved", "removed")]
    assert [(each["channel"], each["usable"]) for each in reports] == [("r2", False), ("r2", True)]
    errors = estimates.values[len(worn.rows) :, 0][:1000] - looped(worn.true_deg, 20)
    assert np.abs(errors[300:]).mean() < 10


def test_without_its_strongest_channel_a_pad_gives_no_angle(worn):
    failing = worn.rows.copy()
    failing[200:, 1] = np.nan
    assert np.isnan(worn.estimate(failing).values[215:]).all()


@pytest.mark.parametrize("slack", [(640.0, 630.0), (0.0, 0.0)])
def test_a_pad_that_goes_slack_is_reported_as_removed(worn, slack):
    estimates = worn.estimate(worn.rows, np.full((200, 2), slack), worn.rows)
    [removed] = of_kind(estimates, "removed", "moved")
    assert removed.kind == "removed"
    assert np.isnan(estimates.values[len(worn.rows) + 15 :]).all()


@pytest.mark.parametrize("channels", [TWO_CHANNELS, SIX_CHANNELS])
def test_a_pad_turned_round_the_arm_is_reported_as_moved(elbow, flexion, channels):
    worn, turned = (Worn(elbow, flexion[name], channels) for name in ("c5_l0", "c-5_l0"))
    estimates = worn.estimate(worn.rows, looped(turned.rows, 30))
    [moved] = of_kind(estimates, "moved", "removed")
    assert 0 < moved.row - len(worn.rows) < 12 * RATE_HZ
    assert np.isnan(estimates.values[moved.row + 1 :]).all()
    assert worn.estimator.has_moved(worn.calibration, turned.calibration)
    for again in (worn.rows[:300], stiffened(worn.recording, None, 60).rows):
        recalibrated = Worn(elbow, worn.recording, channels, rows=again).calibration
        assert not worn.estimator.has_moved(worn.calibration, recalibrated)


def test_a_turn_is_noticed_though_it_doubles_the_stretch(elbow, flexion):
    worn, turned = (Worn(elbow, flexion[name]) for name in ("c-5_l2", "c5_l-2"))
    assert of_kind(worn.estimate(worn.rows, looped(turned.rows, 30)), "moved")


def test_a_still_pad_far_above_its_calibration_gives_no_angle(worn):
    estimates = worn.estimate(np.tile(worn.rows.max(axis=0) + 200, (200, 1)))
    assert np.isnan(estimates.values[:, 0]).all()


@pytest.mark.parametrize("wild", [np.inf, 1e300, -1e300])
def test_absurd_readings_give_no_angle_and_a_reason(worn, wild):
    estimates = worn.estimate(worn.rows, np.full((300, 2), wild))
    assert np.isnan(estimates.values[len(worn.rows) + 15 :]).all()
    assert estimates.reason


def test_a_dropout_of_the_link_ends_nothing(worn):
    tracker = worn.tracker()
    tracker.estimate(worn.rows[:240])
    tracker.skip(30.0)
    after = tracker.estimate(worn.rows[330:])
    assert not of_kind(after, "moved", "removed")
    np.testing.assert_allclose(after.values[30:, 0], worn.flexion_deg()[360:], atol=0.01)


def test_velocity_follows_the_motion_capture(worn):
    true_deg_s = np.gradient(worn.true_deg) * RATE_HZ
    velocity_deg_s = worn.estimate().values[:, 2]
    assert np.corrcoef(velocity_deg_s, true_deg_s)[0, 1] > 0.9
    assert velocity_deg_s.std() == pytest.approx(true_deg_s.std(), rel=0.15)


@pytest.mark.parametrize("channels", [TWO_CHANNELS, SIX_CHANNELS])
def test_the_shipped_model_follows_the_simulated_pad(elbow, channels):
    rows, true_deg = SimulatedPad(RATE_HZ).take(1000)
    worn = Worn(elbow, Recording("simulated", rows, true_deg, Signal(SIX_CHANNELS, 50)), channels)
    assert np.abs(worn.flexion_deg() - true_deg).mean() < 10
