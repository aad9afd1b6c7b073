"""Joint angles behind the interface that the daemon, `predict` and `evaluate` share."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeadapt.angle import gauge, signs
from edgeadapt.angle.calibration import Calibrator, Outcome
from edgeadapt.angle.channels import Channels, ChannelSet, channel_sets
from edgeadapt.angle.examples.stated import Pose
from edgeadapt.angle.examples.taught import Taught
from edgeadapt.angle.joints import Joint, joint_named
from edgeadapt.angle.live import watch
from edgeadapt.angle.live.curve import Curve
from edgeadapt.angle.live.spare_watch import SpareWatch
from edgeadapt.angle.live.tracker import AngleTracker
from edgeadapt.angle.prompts import calibration_steps
from edgeadapt.angle.references.prompted import measure_flexion
from edgeadapt.angle.settings import MAX_RATE_HZ, MIN_RATE_HZ, read_angle_settings
from edgeadapt.angle.survey import MIN_DURATION_S, Survey, mend, objection
from edgeadapt.angle.untrained import is_untrained
from edgeadapt.errors import CalibrationRefused, EdgeAdaptError
from edgeadapt.formats.model_file import ModelFile
from edgeadapt.kinds import Json, Request
from edgeadapt.tracking.attempt import CAME_OFF
from edgeadapt.tracking.cleaning import saturated
from edgeadapt.tracking.estimator import Calibration, Evidence, Example, Refiner, Shown, Step
from edgeadapt.tracking.samples import Rows, Signal

MIN_BENDS = 2
PROMPTED_BENDS = 5
UNPROMPTED_BENDS = 6
# Fidgeting is not worth a calibration that nobody asked for. In typical spans.
UNPROMPTED_MOVEMENT_SPANS = 0.25
_FULL_BEND_DEG = 120.0
_LEAST_HEADROOM = 0.3
"""A range's top may be overestimated, and fabric creeps in a deep bend."""
_SPARES = "spares."
MAX_EXAMPLES = 6
"""Only the latest are read, so that a calibration's time does not grow over a study."""


class AngleEstimator:
    buffer_s = 40.0
    refiner: Refiner | None = None

    def __init__(self, model: ModelFile, signal: Signal) -> None:
        check_rate(signal.rate_hz)
        self.model, self.signal = model, signal
        self.needs_examples = is_untrained(model)
        self.joint = joint_named(signal.joint) if self.needs_examples else _joint_of(model, signal)
        if self.joint != joint_named(signal.joint):
            self.signal = replace(signal, joint=self.joint.name)
        self.preferred, *self._spares = channel_sets(model, signal)
        self._typical_span = self.preferred.method.typical_span

    def steps(self, request: Request) -> Sequence[Step]:
        if self.needs_examples and len(request.poses_deg) == 1:
            raise EdgeAdaptError(f"The model {self.model.name} needs at least two poses.")
        return calibration_steps(request, self.joint)

    def assess(self, rows: Rows, *, prompted: bool) -> Evidence:
        if len(rows) < MIN_DURATION_S * self.signal.rate_hz:
            return Evidence(enough=False, progress=0.0, movements=0)
        channels, _, surveyed = self._survey(rows)
        wanted = PROMPTED_BENDS if prompted else UNPROMPTED_BENDS
        advice = objection(surveyed, channels.names, self._typical_span, self.joint)
        if not advice and surveyed.bends >= wanted:
            every = self._survey(rows, widest=True)[2] if self._spares else surveyed
            advice = self._trace(every).objection(every, self.signal.rate_hz, prompted=prompted)
        bends = 0 if advice else surveyed.bends
        if not prompted and surveyed.span < UNPROMPTED_MOVEMENT_SPANS * self._typical_span:
            advice, bends = advice or "Bend further, or calibrate with the prompts.", 0
        if not advice and bends < wanted:
            advice = f"Keep bending and straightening: {wanted - bends} more."
        progress = min(1.0, bends / wanted)
        return Evidence(not advice, progress, advice, bends, _snr_db(channels, surveyed))

    def examples_in(self, shown: Shown, request: Request) -> Sequence[Example]:
        if not request.reference:
            return shown.labelled(self.signal)
        columns = (self._spares or [self.preferred])[-1].columns
        aligned = measure_flexion(replace(shown, rows=shown.rows[:, columns]), self.joint, request)
        return [Example("", shown.rows, self.signal, aligned.flexion_deg, fresh=True)]

    def calibrate(self, rows: Rows, request: Request, examples: Sequence[Example]) -> Calibration:
        self.steps(request)
        if len(rows) < MIN_DURATION_S * self.signal.rate_hz:
            raise CalibrationRefused(
                f"{len(rows)} rows are too few. Record at least {MIN_BENDS} bends."
            )
        with_truth = [each for each in examples if each.truth is not None][-MAX_EXAMPLES:]
        channels, scale, surveyed = self._survey(rows, widest=bool(with_truth))
        self._check_bends(channels, surveyed)
        taught, remarks = self._read_examples(with_truth, channels, scale, surveyed)
        flips, facts = self._flips(channels, scale, surveyed, request, taught)
        scale, surveyed = scale * flips, self._steadied(surveyed.scaled(flips))
        taught = [
            replace(each, survey=self._steadied(each.survey.scaled(flips))) for each in taught
        ]
        curve = self._trace(surveyed)
        self._check_worn(
            channels, surveyed, curve, has_reference=any(each.fresh for each in taught)
        )

        calibrator = Calibrator(channels.method, surveyed, self.joint)
        if request.range_deg:
            outcome = calibrator.stated(np.array(request.range_deg, dtype=np.float64), taught)
        elif request.poses_deg:
            held = [_pose(each, channels, scale, curve) for each in examples if each.label]
            outcome = calibrator.posed(held)
        elif alike := [each for each in taught if each.sat_like(surveyed, self._trace)]:
            # Readings cannot prove that a pad has stayed put, so a likeness is no measurement.
            is_own = any(
                each.fresh or (not request.live and each.shares_rows_with(surveyed))
                for each in alike
            )
            outcome = calibrator.measured(alike) if is_own else calibrator.recognised(alike)
        elif taught:
            outcome = calibrator.remembered(taught)
            if not outcome.scale.correction and channels is not self.preferred:
                return self._as_if_untaught(rows, request, facts, remarks)
        elif self.needs_examples:
            needed = (
                f"The model {self.model.name} has no examples of this wearer's {self.joint.name}. "
                "Teach it with `edgeadapt calibrate --reference phone`, or with an IMU. "
                "For a recording, give `--examples` from `edgeadapt align`."
            )
            raise CalibrationRefused(" ".join([*remarks, needed]))
        else:
            outcome = calibrator.inferred()
        summary = _summary(channels, surveyed, outcome) | facts
        summary["tuned_by_discrepancy"] = calibrator.tuned
        arrays = outcome.scale.as_arrays() | curve.as_arrays() | {"channel_scale": scale}
        arrays |= self._spare_arrays(rows, channels, surveyed, flips)
        verdict = _verdict(summary, [*remarks, *outcome.remarks])
        return Calibration(arrays, verdict, summary, version=gauge.VERSION)

    def has_moved(self, earlier: Calibration, later: Calibration) -> bool:
        (was, was_scale, before), (now, scale, after) = map(self._stored, (earlier, later))
        points = np.full((len(after.points), len(self.signal.channels)), np.nan)
        points[:, now.columns] = np.where(after.usable, after.points / scale, np.nan)
        return watch.has_moved(before, points[:, was.columns] * was_scale)

    def track(self, calibration: Calibration, snapshot: Json | None = None) -> AngleTracker:
        used, scale, curve = self._stored(calibration)
        left_out = calibration.summary["left_out"]
        channels = Channels(used.columns, used.names, scale, self._typical_span, left_out)
        degrees = gauge.Scale.from_arrays(calibration.arrays, used.method)
        spare_watch = self._spare_watch(calibration, (snapshot or {}).get("spares"))
        return AngleTracker(
            gauge.Gauge(used.method, degrees, self.joint), channels, curve, snapshot, spare_watch
        )

    def _spare_arrays(
        self, rows: Rows, used: ChannelSet, surveyed: Survey, flips: Rows
    ) -> dict[str, Rows]:
        """The curve through every channel, if the angle is read from fewer."""
        if not self._spares or used is self._spares[-1]:
            return {}
        scale, every = self._spares[-1].survey(rows)
        if every.usable.sum() <= surveyed.usable.sum():
            return {}
        if (flips < 0).all():
            scale, every = -scale, every.scaled(-np.ones(len(scale)))
        arrays = self._trace(self._steadied(every)).as_arrays() | {"channel_scale": scale}
        return {_SPARES + name: each for name, each in arrays.items()}

    def _spare_watch(self, calibration: Calibration, snapshot: Json | None) -> SpareWatch | None:
        arrays = {
            name.removeprefix(_SPARES): each
            for name, each in calibration.arrays.items()
            if name.startswith(_SPARES)
        }
        if not (arrays and self._spares):
            return None
        every, span = self._spares[-1], self._typical_span
        channels = Channels(every.columns, every.names, arrays["channel_scale"], span, {})
        curve = replace(Curve.from_arrays(arrays, span), headroom=self._headroom(calibration))
        return SpareWatch(channels, curve, self.signal.rate_hz, snapshot)

    def _survey(self, rows: Rows, *, widest: bool = False) -> tuple[ChannelSet, Rows, Survey]:
        """With the preferred channels or, if one of them has failed, with spares that work.

        Examples can teach what every channel means, so with them the `widest` set is read.
        """
        chosen, *spares = [self.preferred, *self._spares][-1 if widest else 0 :]
        scale, surveyed = chosen.survey(rows)
        is_at_rest = not surveyed.bends and not surveyed.broken
        for spare in spares if surveyed.faults and not is_at_rest else ():
            spare_scale, with_spares = spare.survey(rows)
            if with_spares.usable.sum() > surveyed.usable.sum():
                chosen, scale, surveyed = spare, spare_scale, with_spares
        return chosen, scale, surveyed

    def _as_if_untaught(
        self, rows: Rows, request: Request, facts: Json, remarks: Sequence[str]
    ) -> Calibration:
        """For a method that the examples vouch for. It does best on its preferred channels."""
        plain = self.calibrate(
            rows, Request(sensor_facts=facts.get("sensor_facts", request.sensor_facts)), ()
        )
        summary = plain.summary | facts | {"scale_source": "remembered"}
        return replace(plain, summary=summary, verdict=_verdict(summary, remarks))

    def _check_bends(self, channels: ChannelSet, surveyed: Survey) -> None:
        if reason := objection(surveyed, channels.names, self._typical_span, self.joint):
            raise CalibrationRefused(reason)
        if surveyed.bends < MIN_BENDS:
            raise CalibrationRefused(
                f"Too little movement: a calibration needs {MIN_BENDS} bends, and this has "
                f"{surveyed.bends}. Bend and straighten the {self.joint.name} a few more times."
            )

    def _check_worn(
        self, channels: ChannelSet, surveyed: Survey, curve: Curve, *, has_reference: bool
    ) -> None:
        # Readings that match a reference are those of a bending joint, however they scatter.
        if not has_reference and (reason := curve.objection(surveyed, self.signal.rate_hz)):
            raise CalibrationRefused(reason)
        is_clipped = saturated(surveyed.readings.T, self.signal.rate_hz, self._typical_span)
        if clipped := np.array(channels.names)[is_clipped & curve.is_strong].tolist():
            raise CalibrationRefused(
                f"The readings of {' and '.join(clipped)} stop at a limit before the bends do. "
                "Widen the board's input range, or loosen the pad."
            )

    def _read_examples(
        self, examples: Sequence[Example], channels: ChannelSet, scale: Rows, surveyed: Survey
    ) -> tuple[list[Taught], list[str]]:
        """Those that can teach this wearing, and why the others cannot."""
        taught, remarks = [], []
        for example in examples:
            try:
                found = Taught.read(example, self.signal, channels, scale)
                if not (found.survey.usable & surveyed.usable).any():
                    raise CalibrationRefused("none of the channels that work now works in it")
                taught.append(found)
            except CalibrationRefused as why:
                if example.fresh:
                    raise CalibrationRefused(f"The reference cannot be used: {why}.") from None
                remarks.append(f"An example is left out: {why}.")
        return taught, list(dict.fromkeys(remarks))

    def _flips(
        self,
        channels: ChannelSet,
        scale: Rows,
        surveyed: Survey,
        request: Request,
        taught: Sequence[Taught],
    ) -> tuple[Rows, Json]:
        """Which channels to turn over, and what is to be remembered of that for the sensor."""
        known = request.sensor_facts.get("signs", {})
        usual, flips = signs.usual_flips(channels.names, scale, known), None
        if taught:
            flips = signs.flips_by_example(taught[-1], self._typical_span)
        elif request.prompted:
            flips = signs.flips_by_start(channels.method, surveyed, usual)
        if flips is not None:
            found = zip(channels.names, np.sign(scale * flips).astype(int).tolist(), strict=True)
            return flips, {"sensor_facts": {"signs": known | dict(found)}}
        if self.needs_examples and (request.range_deg or request.poses_deg) and not known:
            raise CalibrationRefused(
                "Nothing shows which way the readings go on bending. Calibrate with the prompts, "
                f"and start with the {self.joint.limb} still, and as straight as it goes. "
                "For a recording, give `--examples` from `edgeadapt align`."
            )
        return usual, {}

    def _steadied(self, surveyed: Survey) -> Survey:
        return watch.without_drift(surveyed, self.signal.rate_hz, self._typical_span)

    def _trace(self, surveyed: Survey) -> Curve:
        return Curve.trace(surveyed, self.signal.rate_hz, self._typical_span)

    def _stored(self, calibration: Calibration) -> tuple[ChannelSet, Rows, Curve]:
        """The channels that a calibration reads, their scale, and its curve."""
        count = len(calibration.arrays["gain"])
        [used] = (each for each in (self.preferred, *self._spares) if len(each.names) == count)
        scale = calibration.arrays.get("channel_scale", np.ones(count))
        typical_span, summary = self._typical_span, calibration.summary
        if self.needs_examples:  # Its unit is the span of these bends, however small they were.
            typical_span *= max(
                1.0, _FULL_BEND_DEG / max(summary["high_deg"] - summary["low_deg"], 1)
            )
        curve = Curve.from_arrays(calibration.arrays, typical_span)
        return used, scale, replace(curve, headroom=self._headroom(calibration))

    def _headroom(self, calibration: Calibration) -> float:
        if self.needs_examples:  # Its typical span is only a guess at a full bend.
            return 1.0
        used_share = calibration.summary["high_deg"] / self.joint.max_flexion_deg
        return float(np.clip(1 - used_share, _LEAST_HEADROOM, 1))


def check_rate(rate_hz: float) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise EdgeAdaptError(
            f"Angles need a rate from {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} Hz, not {rate_hz:g}. "
            "Correct the rate, or change the sensor's."
        )


def _joint_of(model: ModelFile, signal: Signal) -> Joint:
    """That of a pre-trained model, once it is seen to suit the signal."""
    if (signal.units or model.header.units).casefold() != model.header.units.casefold():
        raise EdgeAdaptError(
            f"The model {model.name} reads {model.header.units}, not {signal.units}. "
            "Correct the units, or use the model stretch, which reads any."
        )
    trained_on = joint_named(read_angle_settings(model).joint)
    if signal.joint and joint_named(signal.joint) != trained_on:
        raise EdgeAdaptError(
            f"The model {model.name} was trained on the {trained_on.name}, and this sensor is on "
            f"the {signal.joint}. Use the model stretch, or train one for the {signal.joint}."
        )
    return trained_on


def _pose(example: Example, channels: ChannelSet, scale: Rows, curve: Curve) -> Pose:
    method = channels.method
    rows = example.rows[:, channels.columns] * scale
    readings, faults = mend(rows, method.rate_hz, method.typical_span)
    if curve.usable[list(faults)].any():
        raise CalibrationRefused(
            f"A channel failed during the pose at {example.label} degrees. Try again."
        )
    if curve.slack_rows(readings).mean() > 0.5:
        raise CalibrationRefused(CAME_OFF)
    return float(example.label), readings


def _snr_db(channels: ChannelSet, surveyed: Survey) -> dict[str, float]:
    return dict(zip(channels.names, np.round(surveyed.snr_db, 1).tolist(), strict=True))


def _summary(channels: ChannelSet, surveyed: Survey, outcome: Outcome) -> Json:
    ends = np.concatenate([outcome.reached_deg, outcome.end_bounds_deg]).round(1).tolist()
    return {
        "scale_source": outcome.source,
        **dict(zip(("low_deg", "high_deg", "low_error_deg", "high_error_deg"), ends, strict=True)),
        "bends": surveyed.bends,
        "snr_db": _snr_db(channels, surveyed),
        "left_out": {channels.names[each]: why for each, why in sorted(surveyed.faults.items())},
    }


def _verdict(summary: Json, remarks: Sequence[str]) -> str:
    sentences = [
        f"Calibrated on {summary['bends']} bends, from {summary['low_deg']:.0f} to "
        f"{summary['high_deg']:.0f} degrees of flexion ({summary['scale_source']})."
    ]
    sentences += [f"{name} is left out: {why}." for name, why in summary["left_out"].items()]
    return " ".join([*sentences, *remarks])
