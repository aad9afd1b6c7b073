"""Scoring a model on recordings, through the estimator that the daemon runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from edgeadapt.angle.estimator import AngleEstimator
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.evaluation.angle.derived import held_still
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.kinds import Json, Request
from edgeadapt.tracking.estimator import Estimates, Example
from edgeadapt.tracking.samples import Rows
from edgeadapt.training.angle.recordings import Recording, fingerprint, holds_any

FIRST_SCORED_ROW = 9
FALLBACK_FLEXION_DEG = 75.0
"""Stands in for a missing estimate, so that refusing never improves a score for free."""
PEAK_PERCENTILE = 98
_AGREEMENT_DEVIATIONS = 1.96

Estimate = Callable[[AngleEstimator, Recording, slice, Request], Estimates]
"""Calibrates on a slice of a recording, and estimates all of it."""


@dataclass(frozen=True, slots=True)
class Score:
    """Of one recording. The arrays hold its scored rows."""

    name: str
    rate_hz: float
    true_deg: Rows
    estimated_deg: Rows
    """NaN where there is no estimate."""
    uncertainty_deg: Rows
    refusal: str | None

    def figures(self) -> Json:
        known = np.isfinite(self.true_deg)
        true_deg, given_deg = self.true_deg[known], self.estimated_deg[known]
        is_given = np.isfinite(given_deg)
        estimated_deg = np.where(is_given, given_deg, FALLBACK_FLEXION_DEG)
        errors_deg, bounds_deg = np.abs(estimated_deg - true_deg), self.uncertainty_deg[known]
        true_peak, peak = np.percentile([true_deg, estimated_deg], PEAK_PERCENTILE, axis=1).tolist()
        return {
            "name": self.name,
            "error_deg": float(errors_deg.mean()),
            **_agreement((estimated_deg - true_deg).mean(), (errors_deg**2).mean()),
            "true_peak_deg": true_peak,
            "peak_deg": peak,
            "peak_error_deg": abs(peak - true_peak),
            "covered": float((errors_deg <= bounds_deg).mean()),
            "uncertainty_deg": float(bounds_deg[is_given].mean()) if is_given.any() else None,
            "empty": float(1 - is_given.mean()),
            "refusal": self.refusal,
        }


def estimate_as_served(
    estimator: AngleEstimator,
    recording: Recording,
    calibration_rows: slice,
    request: Request,
    examples: Sequence[Example] = (),
) -> Estimates:
    poses = [
        Example(
            step.label, held_still(recording, float(step.label), step.duration_s), recording.signal
        )
        for step in estimator.steps(request)
        if step.label
    ]
    calibration = estimator.calibrate(
        recording.rows[calibration_rows], request, [*examples, *poses]
    )
    return estimator.track(calibration).estimate(recording.rows)


def examples_for(scored: Sequence[Recording], taught: Sequence[Recording]) -> list[Example]:
    """Refuses examples that hold rows which are to be scored."""
    for example, recording in product(taught, scored):
        if holds_any(recording, fingerprint(example)) or holds_any(example, fingerprint(recording)):
            raise EdgeAdaptError(
                f"The examples in {example.name} share rows with {recording.name}, whose labels "
                "would then reach its calibration. Score other rows."
            )
    return [Example("", each.rows, each.signal, each.flexion_deg) for each in taught]


def score_recording(
    model: ModelFile,
    recording: Recording,
    *,
    calibration_rows: int | None = None,
    range_deg: tuple[float, float] | None = None,
    poses_deg: tuple[float, ...] = (),
    estimate: Estimate = estimate_as_served,
) -> Score:
    """Calibrates on all rows and scores them, or on the first few and scores the rest."""
    estimator, rate_hz = AngleEstimator(model, recording.signal), recording.signal.rate_hz
    values, refusal = np.full((len(recording.rows), 2), np.nan), None
    try:
        request = Request(range_deg=range_deg, poses_deg=poses_deg)
        values = estimate(estimator, recording, slice(calibration_rows), request).values
    except CalibrationRefused as refused:
        refusal = str(refused)
    first = max(calibration_rows or 0, FIRST_SCORED_ROW)
    delay_s = model.header.settings.get("network", {}).get("delay_s", 0.0)
    values = values[first + round(delay_s * rate_hz) :]
    true_deg = recording.flexion_deg[first : first + len(values)]
    if not np.isfinite(true_deg).any():
        raise EdgeAdaptError(
            f"{recording.name} has no true angles after row {first:,}, so there is nothing to "
            "score. Give a longer recording, or calibrate on fewer rows."
        )
    return Score(recording.name, rate_hz, true_deg, values[:, 0], values[:, 1], refusal)


def summarise(scores: Sequence[Score]) -> Json:
    """Means over recordings, each of which counts alike."""
    each = [score.figures() for score in scores]

    def mean(key: str) -> float | None:
        values = [figures[key] for figures in each if figures[key] is not None]
        return float(np.mean(values)) if values else None

    true_peaks, peaks = (
        [figures[key] for figures in each] for key in ("true_peak_deg", "peak_deg")
    )
    # A slope means something only across clearly different ranges.
    slope = float(np.polyfit(true_peaks, peaks, 1)[0]) if np.ptp(true_peaks) > 45 else None
    averaged = ("error_deg", "peak_error_deg", "covered", "uncertainty_deg", "empty")
    return {
        **{key: mean(key) for key in averaged},
        **_agreement(
            np.mean([figures["bias_deg"] for figures in each]),
            np.mean([figures["rmse_deg"] ** 2 for figures in each]),
        ),
        "peak_slope": slope,
        "refused": sum(score.refusal is not None for score in scores),
        "recordings": each,
    }


def _agreement(bias_deg: float, mean_square: float) -> Json:
    """Bland and Altman's limits. Over recordings, they include the spread of their biases."""
    reach_deg = _AGREEMENT_DEVIATIONS * max(0.0, mean_square - bias_deg**2) ** 0.5
    return {
        "bias_deg": float(bias_deg),
        "rmse_deg": float(mean_square**0.5),
        "agreement_low_deg": float(bias_deg - reach_deg),
        "agreement_high_deg": float(bias_deg + reach_deg),
    }
