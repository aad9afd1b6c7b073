"""Joint angles behind the interface that the daemon, `predict` and `evaluate` share."""

from collections.abc import Sequence

import numpy as np

from edgeadapt.angle import quality
from edgeadapt.angle.calibration import Outcome, calibrate
from edgeadapt.angle.frozen import Fit, FrozenModel
from edgeadapt.angle.placement import sat_differently
from edgeadapt.angle.prompts import calibration_steps
from edgeadapt.angle.quality import Survey
from edgeadapt.angle.settings import MAX_RATE_HZ, MIN_RATE_HZ
from edgeadapt.angle.tracker import AngleTracker
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.tracking.estimator import Calibration, Evidence, Example, Json, Request, Step
from edgeadapt.tracking.samples import Rows, Signal

MIN_BENDS = 2
PROMPTED_BENDS = 5
UNPROMPTED_BENDS = 6
# Fidgeting is not worth a calibration that nobody asked for. In typical spans.
UNPROMPTED_MOVEMENT_SPANS = 0.25

_NO_MOVEMENT = "No movement was seen. Put the pad on, and bend and straighten the elbow."


class AngleEstimator:
    buffer_s = 40.0
    needs_examples = False

    def __init__(self, model: ModelFile, signal: Signal) -> None:
        check_rate(signal.rate_hz)
        if (signal.units or model.header.units).casefold() != model.header.units.casefold():
            raise EdgeAdaptError(
                f"The model {model.name} reads {model.header.units}, not {signal.units}. "
                "Correct the units, or train a model for this sensor."
            )
        self.model = model
        self.signal = signal
        self.columns = signal.columns_for(model.name, model.header.channel_sets)
        self.frozen = FrozenModel(model, len(self.columns), signal.rate_hz)
        self._names = [signal.channels[column] for column in self.columns]
        self._typical_span = self.frozen.settings.typical_span

    def steps(self, request: Request) -> Sequence[Step]:
        return calibration_steps(request)

    def assess(self, rows: Rows, *, prompted: bool) -> Evidence:
        if len(rows) < quality.MIN_DURATION_S * self.signal.rate_hz:
            return Evidence(enough=False, progress=0.0, bends=0)
        surveyed = self.survey(rows)
        wanted = PROMPTED_BENDS if prompted else UNPROMPTED_BENDS
        advice = self._objection(surveyed)
        bends = 0 if advice else surveyed.bends
        if not prompted and surveyed.span < UNPROMPTED_MOVEMENT_SPANS * self._typical_span:
            advice, bends = advice or "Bend further, or calibrate with the prompts.", 0
        if not advice and bends < wanted:
            advice = f"Keep bending and straightening: {wanted - bends} more."
        return Evidence(not advice, min(1.0, bends / wanted), advice, bends, self._snr_db(surveyed))

    def calibrate(self, rows: Rows, request: Request, examples: Sequence[Example]) -> Calibration:
        self.steps(request)
        if len(rows) < quality.MIN_DURATION_S * self.signal.rate_hz:
            raise CalibrationRefused(
                f"{len(rows)} rows are too few. Record at least {MIN_BENDS} bends of the elbow."
            )
        surveyed = self.survey(rows)
        if objection := self._objection(surveyed):
            raise CalibrationRefused(objection)
        if surveyed.bends < MIN_BENDS:
            raise CalibrationRefused(
                f"Too little movement: a calibration needs {MIN_BENDS} bends, and this has "
                f"{surveyed.bends}. Bend and straighten the elbow a few more times."
            )
        poses = [self._pose(each, surveyed) for each in examples] if request.poses_deg else []
        outcome = calibrate(self.frozen, surveyed, request.range_deg, poses)
        summary = self._summary(surveyed, outcome)
        return Calibration(outcome.fit.as_arrays(), _verdict(summary), summary)

    def has_moved(self, earlier: Calibration, later: Calibration) -> bool:
        return sat_differently(Fit(**earlier.arrays), Fit(**later.arrays), self._typical_span)

    def track(self, calibration: Calibration, snapshot: Json | None = None) -> AngleTracker:
        fit, left_out = Fit(**calibration.arrays), calibration.summary["left_out"]
        return AngleTracker(self.frozen, fit, self.columns, self._names, left_out, snapshot)

    def survey(self, rows: Rows) -> Survey:
        return quality.survey(rows[:, self.columns], self.signal.rate_hz, self._typical_span)

    def _objection(self, surveyed: Survey) -> str:
        """Why these readings are of no use, however many bends they hold; empty if they are."""
        broken = {
            channel: fault
            for channel, fault in surveyed.faults.items()
            if fault != quality.UNRESPONSIVE
        }
        if len(broken) == len(self.columns):
            faults = "; ".join(f"{self._names[each]}: {broken[each]}" for each in sorted(broken))
            return f"No channel works ({faults}). Check the pad's wiring and battery."
        swing = np.ptp(surveyed.smooth, axis=0).sum()
        if swing == 0:
            return "No movement was seen: the readings never change. Check the pad's wiring."
        is_noisy = surveyed.snr_db.max() < surveyed.needed_snr_db or not surveyed.usable.any()
        if is_noisy and swing > quality.NOISY_SWING_SPANS * self._typical_span:
            return (
                f"The signal is too noisy: the best channel has {surveyed.snr_db.max():.0f} dB, "
                f"and {surveyed.needed_snr_db:.0f} dB is needed. Check the pad's fit and wiring."
            )
        too_small = surveyed.span < quality.MIN_MOVEMENT_SPANS * self._typical_span
        return _NO_MOVEMENT if is_noisy or too_small else ""

    def _pose(self, example: Example, surveyed: Survey) -> tuple[float, Rows]:
        rows = example.rows[:, self.columns]
        readings, faults = quality.mend(rows, self.signal.rate_hz, self._typical_span)
        if faults.keys() - surveyed.faults.keys():
            raise CalibrationRefused(
                f"A channel failed during the pose at {example.label} degrees. Try again."
            )
        return float(example.label), readings

    def _snr_db(self, surveyed: Survey) -> dict[str, float]:
        return dict(zip(self._names, np.round(surveyed.snr_db, 1).tolist(), strict=True))

    def _summary(self, surveyed: Survey, outcome: Outcome) -> Json:
        low_deg, high_deg = outcome.reached_deg
        return {
            "scale_source": outcome.scale_source,
            "low_deg": round(max(low_deg, min(0.0, float(outcome.fit.range_deg.min()))), 1),
            "high_deg": round(high_deg, 1),
            "bends": surveyed.bends,
            "snr_db": self._snr_db(surveyed),
            "left_out": {self._names[each]: why for each, why in sorted(surveyed.faults.items())},
            "adaptation_applied": outcome.adapted,
        }


def check_rate(rate_hz: float) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise EdgeAdaptError(
            f"Angles need a rate from {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} Hz, not {rate_hz:g}. "
            "Correct the rate, or change the sensor's."
        )


def _verdict(summary: Json) -> str:
    sentences = [
        f"Calibrated on {summary['bends']} bends, from {summary['low_deg']:.0f} to "
        f"{summary['high_deg']:.0f} degrees of flexion ({summary['scale_source']})."
    ]
    sentences += [f"{name} is left out: {why}." for name, why in summary["left_out"].items()]
    return " ".join(sentences)
