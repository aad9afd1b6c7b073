"""The protocols with examples: a reference in this wearing, or in earlier ones.

Rows that have a reference are never scored, and a pre-trained model has never seen the wearer.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from edgeadapt.angle.estimator import AngleEstimator
from edgeadapt.evaluation.angle.derived import stiff_elbows, stiffened
from edgeadapt.evaluation.angle.folds import Bench, Protocol, sports_wearer_folds
from edgeadapt.evaluation.angle.scoring import Score, estimate_as_served, score_recording
from edgeadapt.formats.model_file import ModelFile, read_model
from edgeadapt.kinds import Request
from edgeadapt.offline import align
from edgeadapt.tracking.estimator import Estimates, Example
from edgeadapt.tracking.samples import Rows
from edgeadapt.training.angle.public_set import SIX_CHANNELS, read_collection, read_knee
from edgeadapt.training.angle.recordings import Recording

MEASURED_STIFF_RANGES_DEG = ((None, 45.0), (None, 60.0), (None, 80.0), (40.0, 90.0))
SPORTS_REFERENCE_ROWS = 1000
KNEE_REFERENCE_S = 30.0
_OFFSET_DEG, _GAIN, _SWAY_DEG, _SWAY_PERIOD_S = 2.0, 0.03, 3.0, 4.0


def noisy_reference(
    recording: Recording, rng: np.random.Generator, rows: int | None = None
) -> Example:
    """The first rows, labelled as a hand-held phone might: with an offset, a gain and a sway."""
    true_deg = recording.flexion_deg[:rows]
    cycles = np.arange(len(true_deg)) / recording.signal.rate_hz / _SWAY_PERIOD_S + rng.random()
    errors_deg = rng.normal(0, _OFFSET_DEG) + _SWAY_DEG * np.sin(2 * np.pi * cycles)
    errors_deg += rng.normal(0, _GAIN) * (true_deg - np.nanmean(true_deg))
    return Example("", recording.rows[:rows], recording.signal, true_deg + errors_deg)


def _score(
    model: ModelFile, recording: Recording, examples: Sequence[Example], rows: int | None = None
) -> Score:
    estimate = partial(estimate_as_served, examples=examples)
    return score_recording(model, recording, calibration_rows=rows, estimate=estimate)


def _measure(model: ModelFile, recording: Recording, rng: np.random.Generator, rows: int) -> Score:
    example = replace(noisy_reference(recording, rng, rows), fresh=True)
    return _score(model, recording, [example], rows)


def _flexion_wearer(bench: Bench, channels: Sequence[str]) -> tuple[list[Recording], ModelFile]:
    """The wearings of plain bends, and a model that has seen only the other wearers."""
    bends, sports = (
        [each.select(channels) for each in read_collection(bench.data, name).values()]
        for name in ("flexion", "sports")
    )
    return bends, bench.model(sports)


def measured(bench: Bench) -> Iterator[Score]:
    rng, (wearings, model) = np.random.default_rng(bench.seed), _flexion_wearer(bench, SIX_CHANNELS)
    for each in wearings * 4:  # Each with several draws of the reference's errors.
        yield _measure(model, each, rng, len(each.rows) // 2)


def measured_stiff(bench: Bench) -> Iterator[Score]:
    rng, (wearings, model) = np.random.default_rng(bench.seed), _flexion_wearer(bench, SIX_CHANNELS)
    for each in wearings:
        for limits in MEASURED_STIFF_RANGES_DEG:
            yield _measure(model, stiffened(each, *limits), rng, len(each.rows) // 2)


def measured_sports(bench: Bench) -> Iterator[Score]:
    rng = np.random.default_rng(bench.seed)
    for fold, model in bench.folds(sports_wearer_folds, SIX_CHANNELS):
        for each in fold.scored:
            yield _measure(model, each, rng, SPORTS_REFERENCE_ROWS)


def _as_it_is(recording: Recording) -> list[Recording]:
    return [recording]


def remembered(
    bench: Bench,
    count: int = 1,
    taught_as: Callable[[Recording], list[Recording]] = _as_it_is,
    scored_as: Callable[[Recording], list[Recording]] = _as_it_is,
) -> Iterator[Score]:
    """Each wearing in turn teaches, with others at random; every other wearing is scored.

    Where a wearing has several derived forms, each pair takes the next.
    """
    rng, (wearings, model) = (
        np.random.default_rng(bench.seed),
        _flexion_wearer(bench, bench.channels),
    )
    taught, scored = ([form(each) for each in wearings] for form in (taught_as, scored_as))
    for first in range(len(wearings))[: bench.max_folds]:
        others = rng.permutation([each for each in range(len(wearings)) if each != first])
        for turn, later in enumerate(others[count - 1 :], first):
            forms = [taught[each] for each in (first, *others[: count - 1])]
            examples = [noisy_reference(each[turn % len(each)], rng) for each in forms]
            yield _score(model, scored[later][turn % len(scored[later])], examples)


def remembered_sports(bench: Bench) -> Iterator[Score]:
    rng = np.random.default_rng(bench.seed)
    for fold, model in bench.folds(sports_wearer_folds):
        for earlier in fold.scored:
            example = noisy_reference(earlier, rng, SPORTS_REFERENCE_ROWS)
            for later in fold.scored:
                if later is not earlier:
                    yield _score(model, later, [example], SPORTS_REFERENCE_ROWS)


def _knee_rows(recording: Recording) -> int:
    return round(KNEE_REFERENCE_S * recording.signal.rate_hz)


def knee_measured(bench: Bench) -> Iterator[Score]:
    rng, model = np.random.default_rng(bench.seed), read_model("stretch")
    for each in read_knee(bench.data).values():
        yield _measure(model, each, rng, _knee_rows(each))


def knee_by_imu(bench: Bench) -> Iterator[Score]:
    """The curls, in which the thigh is still, with the sleeve's own IMU on the shin."""
    model = read_model("stretch")
    for each in read_knee(bench.data).values():
        if "curl" in each.name:
            rows = _knee_rows(each)
            with np.load(bench.data / "knee" / f"{each.name}.npz") as recorded:
                motion = np.hstack([recorded["acc"], recorded["gyro"]])[:rows]
            yield score_recording(
                model, each, calibration_rows=rows, estimate=partial(_estimate_by_imu, motion)
            )


def _estimate_by_imu(
    motion: Rows, estimator: AngleEstimator, recording: Recording, rows: slice, request: Request
) -> Estimates:
    readings, rate_hz = recording.rows[rows], recording.signal.rate_hz
    aligned = align(
        readings,
        motion,
        rate_hz=rate_hz,
        reference_rate_hz=rate_hz,
        units="m/s^2,rad/s",
        start_deg=round(recording.flexion_deg[0]),
        joint=recording.signal.joint,
    )
    example = Example("", readings, recording.signal, aligned.flexion_deg, fresh=True)
    return estimate_as_served(estimator, recording, rows, request, examples=[example])


def knee_remembered(bench: Bench) -> Iterator[Score]:
    rng, model, knees = (
        np.random.default_rng(bench.seed),
        read_model("stretch"),
        read_knee(bench.data),
    )
    for each in knees.values():
        if (first := knees[f"{each.wearer}_curl90_1"]) is not each:
            example = noisy_reference(first, rng, _knee_rows(first))
            yield _score(model, each, [example], _knee_rows(each))


PROTOCOLS = {
    "measured": Protocol(measured),
    "measured-stiff": Protocol(measured_stiff),
    "measured-sports": Protocol(measured_sports),
    "remembered": Protocol(remembered),
    "remembered-three": Protocol(partial(remembered, count=3)),
    "remembered-stiff": Protocol(partial(remembered, scored_as=stiff_elbows)),
    "remembered-recovered": Protocol(partial(remembered, taught_as=stiff_elbows)),
    "remembered-sports": Protocol(remembered_sports),
    "knee-measured": Protocol(knee_measured),
    "knee-imu": Protocol(knee_by_imu),
    "knee-remembered": Protocol(knee_remembered),
}
