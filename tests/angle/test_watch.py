"""Faults injected into real recordings. Each must give the right angle, or null and a reason."""

from dataclasses import replace
from itertools import pairwise, permutations

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from edgeadapt.errors import CalibrationRefused
from edgeadapt.evaluation.angle import faults
from edgeadapt.evaluation.angle.derived import stiffened
from edgeadapt.evaluation.angle.faults import FAULTS, Wearing, ending, following
from edgeadapt.kinds import Request
from edgeadapt.training.angle.public_set import SIX_CHANNELS, TWO_CHANNELS, read_knee
from tests.angle.wearings import RATE_HZ, of_kind

GRACE_ROWS = 10 * RATE_HZ
UNWORN_COUNTS = 600


def stated(recording):
    return Wearing(recording, range_deg=tuple(np.percentile(recording.flexion_deg, [1, 99])))


@pytest.fixture(scope="module", params=["c-5_l0", "c0_l-1", "c5_l0"])
def whole(request, flexion):
    return flexion[request.param].select(TWO_CHANNELS)


@pytest.fixture(scope="module", params=["full", "stiff"])
def wearing(request, whole):
    return stated(whole if request.param == "full" else stiffened(whole, None, 60))


@pytest.mark.parametrize("kind", [kind for kind in FAULTS if "drift" not in kind])
def test_a_fault_gives_the_right_angle_or_a_reason(wearing, kind):
    error_deg, estimates = faults.wrong_by_deg(wearing, FAULTS[kind])
    assert error_deg < faults.RIGHT_WITHIN_DEG
    assert bool(estimates.reason) == np.isnan(estimates.values[-1, 0])


def test_no_angle_is_given_after_a_reboot_at_another_level(wearing):
    estimates = wearing.then(wearing.looped(20) + 30, gap_s=2.0)
    assert np.isnan(estimates.values).all()
    assert not of_kind(estimates, "repetition")
    assert ending(estimates).row < GRACE_ROWS
    assert "jumped to another level" in estimates.reason


def test_a_reboot_at_the_same_level_ends_nothing(wearing):
    rows = wearing.looped(30)[130:]
    estimates = wearing.then(rows, gap_s=2.0)
    assert not ending(estimates)
    np.testing.assert_allclose(
        estimates.values[200:, 0], wearing.then(rows).values[200:, 0], atol=0.5
    )


def test_a_joint_that_comes_to_rest_past_the_range_in_a_gap_is_read_again_once_it_bends(flexion):
    whole = flexion["c5_l0"].select(TWO_CHANNELS)
    rest = following(whole, np.full(30 * RATE_HZ, 90.0))
    back = following(whole, faults.bends_deg(90, 20, 5, RATE_HZ))
    estimates = stated(stiffened(whole, None, 60)).then(np.concatenate([rest, back]), gap_s=2.0)
    assert not ending(estimates)
    assert np.isnan(estimates.values[: len(rest)]).all()
    assert np.isfinite(estimates.values[-300:]).all()


def test_a_lone_channel_shows_a_reboot_by_the_ends_of_its_bends(flexion):
    lone = Wearing(flexion["c5_l0"].select(["r6"]), "stretch")
    assert not ending(lone.then(lone.looped(20)[130:], gap_s=2.0))
    assert ending(lone.then(lone.looped(20) + 30, gap_s=2.0)).row < GRACE_ROWS


def test_slow_movement_is_not_erased_as_drift(wearing, whole):
    top_deg = wearing.calibration.summary["high_deg"]
    for kind, path_deg in faults.slow_movements_deg(top_deg, RATE_HZ).items():
        assert faults.erased_deg(wearing, whole, path_deg) < 2, kind


def test_fading_extension_is_not_erased_once_an_earlier_drift_has_stopped(flexion):
    whole = flexion["c0_l-1"].select(TWO_CHANNELS)
    wearing, low_deg = stated(whole), np.linspace(22, 50, 180 * RATE_HZ)
    fading = following(whole, faults.bends_deg(low_deg, 135, 90, RATE_HZ))
    rows = np.concatenate([np.tile(whole.rows, (14, 1)), fading])
    drift = np.interp(np.arange(len(rows)), [0, 100 * RATE_HZ], [0, 30])[:, None]
    troughs_deg = [wearing.then(each).values[-200:, 0].min() for each in (rows, rows + drift)]
    assert troughs_deg[1] == pytest.approx(troughs_deg[0], abs=6)


def test_a_slow_stretch_reads_as_its_true_size(flexion):
    whole = flexion["c0_l-1"].select(TWO_CHANNELS)
    flexion_deg = (
        stated(whole).then(following(whole, np.linspace(80, 100, 90 * RATE_HZ))).values[:, 0]
    )
    assert flexion_deg[-50:].mean() - flexion_deg[50:100].mean() == pytest.approx(20, abs=4)


def test_stuck_values_give_no_angle_until_they_change(wearing):
    tracker, stuck = (
        wearing.estimator.track(wearing.calibration),
        wearing.rows[[200] * 60 * RATE_HZ],
    )
    estimates = tracker.estimate(np.concatenate([wearing.rows[:200], stuck]))
    assert np.isnan(estimates.values[200 + GRACE_ROWS :]).all()
    assert "repeats one value" in estimates.reason
    after = tracker.estimate(np.concatenate([wearing.rows[200:], wearing.looped(10)]))
    assert [each.details["usable"] for each in of_kind(after, "channel", "moved")] == [True, True]
    assert np.isfinite(after.values[150:]).all()


def test_saturation_is_reported_and_its_peaks_are_withheld(wearing):
    sound = wearing.looped(30)
    clipped = FAULTS["the strongest channel saturates"].inject(sound)
    estimates = wearing.then(clipped)
    [report] = of_kind(estimates, "channel", "moved", "removed")
    assert (report.details["reason"], report.row < GRACE_ROWS) == ("it saturates", True)
    flexion_deg = estimates.values[GRACE_ROWS:, 0]
    assert np.isnan(flexion_deg[(clipped != sound).any(axis=1)[GRACE_ROWS:]]).all()
    assert np.isfinite(flexion_deg).any()


@pytest.mark.parametrize("top_deg", [None, 60])
@pytest.mark.parametrize(
    ("before", "after"), [("c0_l0", "c-5_l0"), ("c-5_l1", "c0_l1"), ("c0_l-2", "c-5_l1")]
)
def test_a_pad_turned_by_five_ends_the_wearing(flexion, before, after, top_deg):
    named = (flexion[name].select(TWO_CHANNELS) for name in (before, after))
    earlier, later = (
        Wearing(stiffened(each, None, top_deg) if top_deg else each) for each in named
    )
    estimates = earlier.then(later.looped(30))
    assert ending(estimates).row < GRACE_ROWS
    assert "moved" in estimates.reason


@pytest.mark.parametrize("top_deg", [None, 60])
def test_another_wearer_ends_the_wearing(sports, top_deg):
    named = (sports[name].select(TWO_CHANNELS) for name in ("c2", "b1", "a1", "c3", "a3"))
    worn = [Wearing(stiffened(each, None, top_deg) if top_deg else each) for each in named]
    for earlier, later in pairwise(worn):
        # Each recording begins with up to five seconds of rest.
        assert ending(earlier.then(later.looped(30))).row < 15 * earlier.rate_hz


def stiff_wearings(flexion, channels):
    return [Wearing(stiffened(each.select(channels), None, 60)) for each in flexion.values()]


def test_spare_channels_notice_more_moves_of_a_stiff_elbow_s_pad(flexion):
    two, six = (
        {
            index
            for index, (earlier, later) in enumerate(permutations(worn, 2))
            if ending(earlier.then(later.looped(20)))
        }
        for worn in (stiff_wearings(flexion, each) for each in (TWO_CHANNELS, SIX_CHANNELS))
    )
    assert two <= six
    assert len(six - two) >= 10


@pytest.mark.parametrize("fault", ["none", "empty", "dead", "stuck", "spikes", "gap"])
def test_a_spare_channel_that_fails_changes_no_angle(flexion, fault):
    rng = np.random.default_rng(0)
    for name in ("c-5_l0", "c0_l-1", "c5_l0"):
        two, six = (Wearing(flexion[name].select(each)) for each in (TWO_CHANNELS, SIX_CHANNELS))
        rows, gap_s = six.looped(30)[130:], 2.0 * (fault == "gap")
        spare = rows[:, 2]
        faulty = {"empty": np.nan, "dead": 0, "stuck": spare[0]}
        faulty["spikes"] = np.where(rng.random(len(spare)) < 0.2, 3000, spare)
        rows[:, 2] = faulty.get(fault, spare)
        expected = two.then(rows[:, [0, 5]], gap_s)
        np.testing.assert_allclose(six.then(rows, gap_s).values, expected.values)


def test_blocks_make_no_difference_to_when_spare_channels_end_a_wearing(flexion):
    wearing = Wearing(flexion["c5_l0"])
    rows = wearing.looped(30)
    rows[500:, 1:5] += 40
    ended = ending(wearing.estimator.track(wearing.calibration).estimate(rows))
    tracker = wearing.estimator.track(wearing.calibration)
    blocks = {start: tracker.estimate(rows[start : start + 7]) for start in range(0, len(rows), 7)}
    assert [at + ending(each).row for at, each in blocks.items() if ending(each)] == [ended.row]


@pytest.mark.parametrize("channels", [TWO_CHANNELS, SIX_CHANNELS])
def test_no_real_sports_wearing_is_ended(sports, channels):
    for recording in sports.values():
        estimates = Wearing(recording.select(channels)).then(recording.select(channels).rows[1000:])
        assert not ending(estimates), recording.name
        assert np.isnan(estimates.values[:, 0]).mean() < 0.01


def test_the_knee_s_relaxing_fabric_and_its_rests_end_nothing(recordings):
    knees = read_knee(recordings)
    for name in ("g3_seated_extension_1", "g1_curl90_1", "g5_curl90_2", "g6_leg_lift_2"):
        knee = Wearing(knees[name], "stretch")
        estimates = knee.then(knee.recording.rows[len(knee.rows) :])
        assert not of_kind(estimates, "moved", "removed", "channel"), name
        assert np.isfinite(estimates.values).all()


@pytest.mark.parametrize(
    ("model", "ends_deg"), [("elbow", (None, 45)), ("elbow", (40, 90)), ("stretch", (None, 45))]
)
def test_a_range_that_grows_is_movement(whole, ends_deg, model):
    stiff = Wearing(stiffened(whole, *ends_deg), model)
    assert not ending(stiff.then(np.tile(whole.rows, (4, 1))))


def tugged(channels, shared=0.0, counts=25):
    """No recording holds this: smooth random pulls, well below the worn level."""
    rng = np.random.default_rng(0)
    pulls = gaussian_filter1d(rng.normal(size=(1500, channels + 1)), 15, axis=0)
    mixed = (1 - shared) * pulls[:, 1:] + shared * pulls[:, :1]
    return np.round(UNWORN_COUNTS + counts * mixed / mixed.std() + rng.normal(0, 0.7, mixed.shape))


def test_a_pad_that_is_tugged_about_does_not_calibrate(wearing):
    assert wearing.estimator.assess(wearing.looped(30), prompted=False).enough
    evidence = wearing.estimator.assess(tugged(2), prompted=False)
    assert not evidence.enough
    assert "Put the pad on" in evidence.advice


def test_a_calibration_is_refused_if_the_pad_was_put_on_during_it(wearing):
    rows = np.concatenate([tugged(2, shared=0.9)[:600], wearing.looped(20)])
    assert not wearing.estimator.assess(rows, prompted=False).enough
    with pytest.raises(CalibrationRefused):
        wearing.estimator.calibrate(rows, Request(), ())


@pytest.mark.parametrize("counts", [10, 20])
def test_tugs_that_pass_for_bends_give_no_angle_once_the_pad_is_on(wearing, counts):
    rows, worn = tugged(2, shared=0.9, counts=counts), wearing.looped(30)
    fooled = Wearing(replace(wearing.recording, rows=rows))
    estimates = fooled.then(np.concatenate([np.linspace(rows[-1], worn[0], 150), worn]))
    assert ending(estimates).row < GRACE_ROWS
    assert "moved" in estimates.reason


@pytest.mark.parametrize("seed", range(4))
def test_blocks_make_no_difference_through_faults(whole, seed):
    wearing, rng = stated(whole), np.random.default_rng(seed)
    kinds = [kind for kind in FAULTS if not FAULTS[kind].gap_s]
    parts = [FAULTS[kind].inject(wearing.looped(15)) for kind in rng.permutation(kinds)]
    rows = np.concatenate([*parts, np.full((200, 2), float(UNWORN_COUNTS))])
    rows[rng.integers(len(rows), size=20), rng.integers(2, size=20)] = np.nan

    def tracked(cuts):
        tracker = wearing.estimator.track(wearing.calibration)
        blocks = [tracker.estimate(each) for each in np.split(rows, cuts)]
        starts = zip([0, *cuts], blocks, strict=True)
        events = [(each.kind, at + each.row) for at, block in starts for each in block.occurrences]
        return np.vstack([each.values for each in blocks]), events, blocks[-1].reason

    whole_values, *whole_rest = tracked([])
    values, *rest = tracked(np.sort(rng.integers(len(rows), size=300)))
    np.testing.assert_allclose(values, whole_values, atol=0.01)
    assert rest == whole_rest
