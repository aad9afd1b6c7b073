"""Replayed and simulated sensors."""

import subprocess
import sys
import time

import numpy as np
import pytest

from edgeadapt.errors import EdgeAdaptError
from edgeadapt.estimators import bind_estimator
from edgeadapt.formats.model_file import read_model
from edgeadapt.kinds import Request
from edgeadapt.sensors.config import SensorConfig
from edgeadapt.sensors.simulated.imu import ACTIVITIES, SimulatedImu
from edgeadapt.sensors.simulated.pad import OFF_THE_ARM_S, SimulatedPad
from edgeadapt.sensors.source import open_source
from edgeadapt.tracking.estimator import ReferenceMotion, Shown
from edgeadapt.tracking.samples import Signal
from tests.sensors.running import in_event_loop, running


@in_event_loop
async def test_a_replay_goes_round_and_never_runs_ahead(tmp_path):
    table = tmp_path / "pad.csv"
    table.write_text("note;R6;R1\n" + "".join(f"x;{n},5;{n}\n" for n in range(70)))
    started_s = time.monotonic()
    async with running(first_seq=5, replay={"file": table, "speed": 20}, rate_hz=50) as run:
        await run.has_samples(200)
    assert run.status.samples <= 1 + 1000 * (time.monotonic() - started_s)
    np.testing.assert_array_equal(run.rows, np.arange(len(run.rows))[:, None] % 70 + [0, 0.5])
    assert run.links == [("streaming", "")]


@in_event_loop
async def test_a_gap_in_a_replay_is_a_gap(tmp_path):
    table = tmp_path / "knee.csv"
    table.write_text(
        "time_s,a\n" + "".join(f"{n / 50 + 9 * (n > 99):.2f},{n}\n" for n in range(200))
    )
    async with running(replay={"file": table, "speed": 30}, models="stretch", channels="a") as run:
        await run.has_samples(200)
    after = next(block for block in run.blocks if block.gap_s)
    assert (after.values[0, 0], after.gap_s) == (100, pytest.approx(9))
    assert ("silent", "The recording has a gap of 9 s here.") in run.links


@in_event_loop
async def test_the_speed_can_change_in_mid_run():
    async with running(simulated="imu") as run:
        for speed in (100, 1):
            run.source.speed = speed
            await run.until(lambda s=speed: run.blocks and run.blocks[-1].period_s == 1 / (50 * s))
    assert run.status.measured_rate_hz == 50
    np.testing.assert_allclose(run.rows, SimulatedImu().take(len(run.rows))[0])


def test_a_bad_row_late_in_a_replay_is_refused_at_once(tmp_path):
    table = tmp_path / "pad.csv"
    table.write_text("r1,r6\n" + "1,2\n" * 5000 + "1,oops\n")
    with pytest.raises(EdgeAdaptError, match="line 5002"):
        open_source(SensorConfig(name="test", replay=table, rate_hz=50))


@pytest.mark.parametrize("body", [SimulatedPad, SimulatedImu])
def test_a_simulation_is_seeded_and_does_not_depend_on_block_size(body):
    in_pieces = body(seed=3)
    pieces = np.concatenate([in_pieces.take(7)[0] for _ in range(100)])
    np.testing.assert_allclose(pieces, body(seed=3).take(700)[0])
    assert not np.allclose(pieces, body(seed=4).take(700)[0])


def test_the_pad_holds_an_angle_and_reads_differently_after_a_shift():
    pad = SimulatedPad()
    pad.perform("90")
    before = pad.take(100)[0][-1]
    assert pad.truth == {"flexion_deg": 90}
    pad.shift()
    pad.take(10)
    assert pad.truth == {"flexion_deg": None}
    after, flexion_deg = pad.take(300)
    assert flexion_deg[-1] == 90
    assert np.abs(after[-1] - before).max() > 20


def test_the_shipped_model_follows_each_wearing_and_sees_the_pad_come_off():
    signal = SensorConfig(name="test", simulated="pad").signal
    estimator, pad = bind_estimator(read_model("elbow"), signal), SimulatedPad()
    for _ in range(4):
        tracker = estimator.track(estimator.calibrate(pad.take(700)[0], Request(), ()))
        rows, flexion_deg = pad.take(1000)
        assert np.abs(tracker.estimate(rows).values[:, 0] - flexion_deg)[50:].mean() < 9
        pad.shift()
        while_off = tracker.estimate(pad.take(round(OFF_THE_ARM_S * signal.rate_hz))[0])
        assert "removed" in [occurrence.kind for occurrence in while_off.occurrences]


def test_the_imu_acts_out_what_it_is_asked():
    imu = SimulatedImu()
    assert set(imu.take(3000)[1]) == set(ACTIVITIES)
    spreads = {}
    for name in ("sit", "Walk", "run"):
        imu.perform(name)
        rows, truth = imu.take(200)
        assert set(truth) == {name.lower()}
        spreads[name] = rows.std(axis=0).sum()
    assert spreads["sit"] < spreads["Walk"] / 2 < spreads["run"] / 4


@pytest.mark.parametrize("body", [SimulatedPad, SimulatedImu])
def test_what_cannot_be_acted_out_is_refused(body):
    with pytest.raises(EdgeAdaptError, match="juggle"):
        body().perform("juggle")


def test_the_imus_gyroscope_agrees_with_its_tilt():
    imu = SimulatedImu(gyroscope=True)
    imu.shift()
    imu.perform("walk")
    rows = imu.take(1000)[0][200:]
    gravity = rows[:, :3] / np.linalg.norm(rows[:, :3], axis=1, keepdims=True)
    seen = np.gradient(gravity, 0.02, axis=0)[:, 2]
    sensed = np.cross(gravity, np.radians(rows[:, 3:]))[:, 2]
    assert np.polyfit(sensed, seen, 1)[0] == pytest.approx(1, abs=0.05)


def test_a_phone_on_the_simulated_arm_measures_its_flexion():
    config = SensorConfig(name="test", simulated="pad")
    estimator, request = (
        bind_estimator(read_model("elbow"), config.signal),
        Request(reference=("phone",)),
    )
    source, blocks, truth_deg, steps = open_source(config), [], [], []
    for step in estimator.steps(request):
        source.perform(step.label, step.cue)
        first = len(blocks) + round(50 * step.countdown_s)
        for _ in range(round(50 * (step.countdown_s + min(step.duration_s, 10)))):
            blocks.append(source._take(1).values)
            truth_deg.append(source.truth["flexion_deg"])
        steps.append((step, slice(first, len(blocks))))
    motion = np.array(source.take_phone_motion())
    phone = ReferenceMotion(
        "phone", motion[:, 0], motion[:, 1:], Signal(tuple("abcdef"), 50, "m/s^2,deg/s")
    )
    shown = Shown(np.concatenate(blocks), np.arange(len(blocks)) / 50, steps, [phone])
    [example] = estimator.examples_in(shown, request)
    assert np.nanmean(np.abs(example.truth - truth_deg[-len(example.truth) :])) < 2


def test_a_source_is_imported_only_when_chosen():
    unused = {
        "bleak",
        "serialx",
        "edgeadapt.sensors.links.replay",
        "edgeadapt.sensors.simulated.source",
    }
    check = f"import sys, edgeadapt.sensors.source; assert not {unused} & {{*sys.modules}}"
    subprocess.run([sys.executable, "-c", check], check=True)
