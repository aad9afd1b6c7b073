"""Joint angles behind the interface that the daemon, `predict` and `evaluate` share."""

from collections.abc import Sequence

import numpy as np

from edgeadapt.angle.calibration import Outcome, calibrate
from edgeadapt.angle.frozen import Fit, FrozenModel
from edgeadapt.angle.joints import joint_named
from edgeadapt.angle.placement import sat_differently
from edgeadapt.angle.prompts import calibration_steps
from edgeadapt.angle.settings import MAX_RATE_HZ, MIN_RATE_HZ
from edgeadapt.angle.survey import MIN_DURATION_S, Survey, mend, objection, survey
from edgeadapt.angle.tracker import AngleTracker
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.kinds import Json, Request
from edgeadapt.tracking.estimator import Calibration, Evidence, Example, Refiner, Shown, Step
from edgeadapt.tracking.samples import Rows, Signal

MIN_BENDS = 2
PROMPTED_BENDS = 5
UNPROMPTED_BENDS = 6
# Fidgeting is not worth a calibration that nobody asked for. In typical spans.
UNPROMPTED_MOVEMENT_SPANS = 0.25
_SURPRISING_POSE_DEG = 30.0


class ChannelSet:
    """Some of a signal's channels, with the networks that read them."""

    def __init__(self, model: ModelFile, signal: Signal, columns: Sequence[int]) -> None:
        self.columns = list(columns)
        self.names = [signal.channels[column] for column in columns]
        self.frozen = FrozenModel(model, len(columns), signal.rate_hz)
        self.typical_span = self.frozen.settings.typical_span

    def survey(self, rows: Rows) -> Survey:
        return survey(rows[:, self.columns], self.frozen.rate_hz, self.typical_span)

    def pose(self, example: Example, surveyed: Survey) -> tuple[float, Rows]:
        rows = example.rows[:, self.columns]
        readings, faults = mend(rows, self.frozen.rate_hz, self.typical_span)
        if faults.keys() - surveyed.faults.keys():
            raise CalibrationRefused(
                f"A channel failed during the pose at {example.label} degrees. Try again."
            )
        return float(example.label), readings

    def snr_db(self, surveyed: Survey) -> dict[str, float]:
        return dict(zip(self.names, np.round(surveyed.snr_db, 1).tolist(), strict=True))


def channel_sets(model: ModelFile, signal: Signal) -> list[ChannelSet]:
    """The preferred set, then any larger ones that the signal has, as spares."""
    preferred = signal.columns_for(model.name, model.header.channel_sets)
    present = {name.casefold() for name in signal.channels}
    spares = [
        signal.columns_for(model.name, [names])
        for names in model.header.channel_sets
        if len(names) > len(preferred) and present >= {name.casefold() for name in names}
    ]
    return [ChannelSet(model, signal, columns) for columns in (preferred, *spares)]


class AngleEstimator:
    buffer_s = 40.0
    needs_examples = False
    refiner: Refiner | None = None

    def __init__(self, model: ModelFile, signal: Signal) -> None:
        check_rate(signal.rate_hz)
        if (signal.units or model.header.units).casefold() != model.header.units.casefold():
            raise EdgeAdaptError(
                f"The model {model.name} reads {model.header.units}, not {signal.units}. "
                "Correct the units, or train a model for this sensor."
            )
        self.model = model
        self.signal = signal
        self.joint = joint_named(signal.joint)
        self.preferred, *self._spares = channel_sets(model, signal)
        self._typical_span = self.preferred.typical_span

    def steps(self, request: Request) -> Sequence[Step]:
        return calibration_steps(request, self.joint)

    def assess(self, rows: Rows, *, prompted: bool) -> Evidence:
        if len(rows) < MIN_DURATION_S * self.signal.rate_hz:
            return Evidence(enough=False, progress=0.0, movements=0)
        channels, surveyed = self._survey(rows)
        wanted = PROMPTED_BENDS if prompted else UNPROMPTED_BENDS
        advice = objection(surveyed, channels.names, self._typical_span, self.joint)
        bends = 0 if advice else surveyed.bends
        if not prompted and surveyed.span < UNPROMPTED_MOVEMENT_SPANS * self._typical_span:
            advice, bends = advice or "Bend further, or calibrate with the prompts.", 0
        if not advice and bends < wanted:
            advice = f"Keep bending and straightening: {wanted - bends} more."
        return Evidence(
            not advice, min(1.0, bends / wanted), advice, bends, channels.snr_db(surveyed)
        )

    def examples_in(self, shown: Shown, request: Request) -> Sequence[Example]:
        return shown.labelled(self.signal)

    def calibrate(self, rows: Rows, request: Request, examples: Sequence[Example]) -> Calibration:
        self.steps(request)
        if len(rows) < MIN_DURATION_S * self.signal.rate_hz:
            raise CalibrationRefused(
                f"{len(rows)} rows are too few. Record at least {MIN_BENDS} bends."
            )
        channels, surveyed = self._survey(rows)
        if reason := objection(surveyed, channels.names, self._typical_span, self.joint):
            raise CalibrationRefused(reason)
        if surveyed.bends < MIN_BENDS:
            raise CalibrationRefused(
                f"Too little movement: a calibration needs {MIN_BENDS} bends, and this has "
                f"{surveyed.bends}. Bend and straighten the {self.joint.name} a few more times."
            )
        poses = [channels.pose(each, surveyed) for each in examples] if request.poses_deg else []
        outcome = calibrate(channels.frozen, surveyed, request.range_deg, poses)
        summary = _summary(channels, surveyed, outcome)
        return Calibration(outcome.fit.as_arrays(), _verdict(summary, outcome.fit), summary)

    def has_moved(self, earlier: Calibration, later: Calibration) -> bool:
        return sat_differently(Fit(**earlier.arrays), Fit(**later.arrays), self._typical_span)

    def track(self, calibration: Calibration, snapshot: Json | None = None) -> AngleTracker:
        fit, left_out = Fit(**calibration.arrays), calibration.summary["left_out"]
        [used] = (
            each for each in (self.preferred, *self._spares) if len(each.names) == len(fit.gain)
        )
        return AngleTracker(used.frozen, fit, used.columns, used.names, left_out, snapshot)

    def _survey(self, rows: Rows) -> tuple[ChannelSet, Survey]:
        """With the preferred channels or, if one of them has failed, with spares that work."""
        chosen, surveyed = self.preferred, self.preferred.survey(rows)
        is_at_rest = not surveyed.bends and not surveyed.broken
        for spare in self._spares if surveyed.faults and not is_at_rest else ():
            with_spares = spare.survey(rows)
            if with_spares.usable.sum() > surveyed.usable.sum():
                chosen, surveyed = spare, with_spares
        return chosen, surveyed


def check_rate(rate_hz: float) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise EdgeAdaptError(
            f"Angles need a rate from {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} Hz, not {rate_hz:g}. "
            "Correct the rate, or change the sensor's."
        )


def _verdict(summary: Json, fit: Fit) -> str:
    sentences = [
        f"Calibrated on {summary['bends']} bends, from {summary['low_deg']:.0f} to "
        f"{summary['high_deg']:.0f} degrees of flexion ({summary['scale_source']})."
    ]
    sentences += [f"{name} is left out: {why}." for name, why in summary["left_out"].items()]
    sentences += [
        f"The pose at {posed_deg:g} degrees looked like {read_deg:.0f}: if it was not held as "
        "prompted, calibrate again."
        for read_deg, posed_deg in fit.knots_deg.T[1:-1]
        if abs(posed_deg - read_deg) > _SURPRISING_POSE_DEG
    ]
    return " ".join(sentences)


def _summary(channels: ChannelSet, surveyed: Survey, outcome: Outcome) -> Json:
    low_deg, high_deg = outcome.reached_deg
    return {
        "scale_source": outcome.scale_source,
        "low_deg": round(low_deg, 1),
        "high_deg": round(high_deg, 1),
        "low_error_deg": round(outcome.end_errors_deg[0], 1),
        "high_error_deg": round(outcome.end_errors_deg[1], 1),
        "bends": surveyed.bends,
        "snr_db": channels.snr_db(surveyed),
        "left_out": {channels.names[each]: why for each, why in sorted(surveyed.faults.items())},
        "tuned_by_discrepancy": outcome.tuned,
    }
